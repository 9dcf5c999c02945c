"""Joint dependency parsing and event extraction for Italian and English: the "Parsing Events" exercise."""

from eco_llm.parsing.conll import write_conll
from eco_llm.parsing.corpora import read_sentences
from eco_llm.parsing.parser import EventParser
from eco_llm.parsing.schema import Sentence, Token
from eco_llm.parsing.scoring import score_parses

__all__ = ["EventParser", "Sentence", "Token", "read_sentences", "score_parses", "write_conll"]
