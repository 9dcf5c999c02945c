"""The joint model's own trainable layers. `head.py` and `details.py` compute with them."""

from torch import nn
from torchcrf import CRF

from eco_llm.extractors.joint.details import HOLDER_REACH, STANCES, TYPES
from eco_llm.extractors.joint.features import COVERAGE_FEATURES, MENTION_FEATURES, SHAPE_FEATURES

SENTENCE_SIZE, UNIT_SIZE, VOICE_SIZE = 192, 128, 128


class ArgumentLayers(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.1)
        self.query = nn.Linear(width, UNIT_SIZE)
        self.token = nn.Linear(width, UNIT_SIZE)
        self.unit = nn.Linear(2 * UNIT_SIZE, UNIT_SIZE)
        self.clues = nn.Linear(SHAPE_FEATURES + MENTION_FEATURES + COVERAGE_FEATURES, UNIT_SIZE)
        self.match = nn.Linear(UNIT_SIZE, UNIT_SIZE)
        self.neighbours = nn.Conv1d(UNIT_SIZE, UNIT_SIZE, 3, padding=1)
        self.unit_scores = nn.Linear(UNIT_SIZE, 5)


class JointLayers(ArgumentLayers):
    def __init__(self, width: int, details: bool) -> None:
        super().__init__(width)
        self.sentence = nn.Linear(2 * width + COVERAGE_FEATURES, SENTENCE_SIZE)
        self.topic = nn.Linear(width, 32)
        self.topic_clues = nn.Linear(COVERAGE_FEATURES, 32)
        self.relevance = nn.Linear(32, 1)
        self.same_argument = nn.Linear(2, SENTENCE_SIZE)
        self.context = nn.LSTM(SENTENCE_SIZE, SENTENCE_SIZE // 2, bidirectional=True)
        self.tags = nn.Linear(2 * SENTENCE_SIZE, 3)
        self.crf = CRF(3)
        self.details = DetailLayers(width) if details else None


class DetailLayers(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.edges = nn.Sequential(nn.Linear(width, 64), nn.GELU(), nn.Linear(64, 2))
        self.voice = nn.Linear(2 * width, VOICE_SIZE)
        self.distance = nn.Embedding(HOLDER_REACH + 2, VOICE_SIZE)
        self.link = nn.Sequential(nn.Linear(3 * VOICE_SIZE, VOICE_SIZE), nn.GELU(), nn.Linear(VOICE_SIZE, 1))
        self.author = nn.Linear(VOICE_SIZE, 1)
        self.type_scores = nn.Linear(VOICE_SIZE, len(TYPES))
        self.feeling = nn.Linear(width, VOICE_SIZE)
        self.towards = nn.Linear(width, VOICE_SIZE)
        self.stance = nn.Linear(VOICE_SIZE, len(STANCES))
        # A change of speaker suggests a boundary. From zero, this leaves a trained tagger as it was.
        self.to_tagger = nn.Linear(VOICE_SIZE, SENTENCE_SIZE, bias=False)
        nn.init.zeros_(self.to_tagger.weight)
