"""Raw Italian or English text as the words of Universal Dependencies."""

from collections.abc import Iterator

import regex

from eco_llm.parsing.schema import Sentence, Token
from eco_llm.text.cleaning import encodable
from eco_llm.text.sentences import split_sentences

_WHOLE = r"https?://\S*[\w/]|[\w.+-]{1,64}@\w[\w.-]*\w|\d+(?:[.,:]\d+)+|(?:\p{L}\.){2,}|\.\.\.|--+"
_ABBREVIATED = r"(?:\p{Lu}|Mrs?|Ms|Dr|St|Inc|Corp|Co|Ltd|Jr|Sen|Gov|etc|(?i:sig|dott|prof|avv|ing)|ecc)\.(?!$)"
_ENDING = r"['’](?:s|re|ve|ll|d|m)\b"
_WORDS = {
    "en": rf"\w+?(?=n['’]t\b)|n['’]t\b|can(?=not\b)|(?<=\w){_ENDING}|\w+(?:(?!{_ENDING})['’]\w+)?",
    "it": r"\p{L}++['’](?=\w)|(?:po|un|[cdelmnstv]|\p{L}{1,3}ll|quest|cos|anch)['’]|\w+",
}
_PATTERNS = {code: regex.compile(rf"{_WHOLE}|{_ABBREVIATED}|(?i:{word})|(?=\S)\X") for code, word in _WORDS.items()}
_PREPOSITIONS = {"a": "a", "da": "da", "de": "di", "ne": "in", "su": "su"}
_ARTICLES = {"l": "il", "llo": "lo", "lla": "la", "ll'": "l'", "i": "i", "gli": "gli", "lle": "le"}
_CONTRACTIONS = {
    stem + ending: (preposition, article)
    for stem, preposition in _PREPOSITIONS.items()
    for ending, article in _ARTICLES.items()
} | {"col": ("con", "il"), "coi": ("con", "i")}
# An infinitive or a gerund with one or two pronouns: vederlo, dandoglielo.
_CLITICS = regex.compile(
    r"(?i)(\p{L}+[aei]r|\p{L}+[ae]ndo|\p{L}*(?:por|dur))(?:(glie|[mtcvs]e)(l[oaie]|ne)|(l[oaie]|ne|gli|[mtcvs]i))"
)
_NOT_VERBS = regex.compile(
    r"(?i)(?:[cp]ar|[mpg]er|ber)l[oaie]|(?:s?car|(?:cav|mod|int|est|et|alt|lant|odi|[pm]at|tav|cist|conc)er)ne"
    r"|\p{L}*(?:rti|[aei]rvi|(?<!muo|scri|ri|do|a|vi|sol|rice)versi|parsi|mersi|fermi|allarmi|merci)|scarsi|(?:dis)?persi"
)


def split_words(text: str, language: str) -> list[Sentence]:
    """Tokens carry their characters, and a contraction keeps its multiword line."""
    text = encodable(text)
    sentences = []
    for start, end in split_sentences(text):
        tokens: list[Token] = []
        others = [(0, f"# text = {' '.join(text[start:end].split())}")]
        for match in _PATTERNS[language].finditer(text, start, end):
            words = list(_split_italian(match[0])) if language == "it" else [match[0]]
            if len(words) > 1:
                others.append((len(tokens), f"{len(tokens) + 1}-{len(tokens) + len(words)}\t{match[0]}" + "\t_" * 8))
            tokens += [Token(word, span=match.span()) for word in words]
        sentences.append(Sentence(tuple(tokens), tuple(others)))
    return sentences


def _split_italian(word: str) -> Iterator[str]:
    if parts := _CONTRACTIONS.get(word.lower().replace("’", "'")):
        yield from (parts[0].capitalize() if word[0].isupper() else parts[0], parts[1])
    elif (match := _CLITICS.fullmatch(word)) and not _NOT_VERBS.fullmatch(word):
        yield from filter(None, match.groups())
    else:
        yield word
