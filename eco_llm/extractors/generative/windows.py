"""A document as windows of lines for a language model, and the windows' answers put together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from eco_llm.errors import EcoError, InputError
from eco_llm.extractors.protocols import Prediction, ScoredSegment
from eco_llm.schema import Label
from eco_llm.text.windows import pack

_LEAST_ROOM = 32


@dataclass(frozen=True)
class Window:
    lines: list[str]
    """Sentences, or parts of a sentence that is longer than a window."""
    sentences: list[int]
    """The sentence that each line is from."""

    def labelled(self, labels: Sequence[Label]) -> list[Label]:
        """The `labels` that reach into this window, counted in its lines."""
        inside = (
            (label, [i for i, number in enumerate(self.sentences) if label.first <= number <= label.last])
            for label in labels
        )
        return [replace(label, first=lines[0], last=lines[-1]) for label, lines in inside if lines]


def cut(sentences: Sequence[str], cost: Callable[[str], int], room: int) -> list[Window]:
    """Windows whose lines cost at most `room` together."""
    if room < max(_LEAST_ROOM, cost("") + 8):
        raise InputError("The event and the prompt leave no room for text. Shorten them, or raise the engine's length.")

    def fitting(text: str) -> Iterator[tuple[str, int]]:
        if (size := cost(text)) <= room:
            yield text, size
            return
        count = max(2, size // room + 1)
        for i in range(count):
            yield from fitting(text[len(text) * i // count : len(text) * (i + 1) // count])

    pieces = [(number, *piece) for number, sentence in enumerate(sentences) for piece in fitting(sentence)]
    return [
        Window([pieces[i][1] for i in group], [pieces[i][0] for i in group])
        for group in pack([size for _, _, size in pieces], room)
    ]


def stitch(windows: Sequence[Window], answers: Sequence[list[Prediction] | EcoError]) -> list[Prediction] | EcoError:
    """Predictions by sentence. An opinion that a window's edge or a long sentence cut is one again."""
    joined: list[Prediction] = []
    reached_edge = False
    for window, predictions in zip(windows, answers, strict=True):
        if isinstance(predictions, EcoError):
            return predictions
        for prediction in predictions:
            lines = prediction.segment
            segment = replace(lines, first=window.sentences[lines.first], last=window.sentences[lines.last])
            goes_on = reached_edge and lines.first == 0 and joined[-1].target == prediction.target
            if joined and (goes_on or segment.first <= joined[-1].segment.last):
                before = joined[-1].segment
                scores = [score for score in (before.score, segment.score) if score is not None]
                joined[-1] = replace(
                    joined[-1], segment=ScoredSegment(before.first, segment.last, max(scores, default=None))
                )
            else:
                joined.append(replace(prediction, segment=segment))
        reached_edge = bool(predictions) and predictions[-1].segment.last == len(window.lines) - 1
    return joined
