"""Annotated sentences from CoNLL files, EVENTI's CAT XML and the two TempEval releases."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from xml.etree import ElementTree

from eco_llm.errors import InputError
from eco_llm.formats.files import StrPath, blame, numbered_lines, read_json_lines
from eco_llm.parsing.conll import read_conll
from eco_llm.parsing.schema import ATTRIBUTES, UNKNOWN, Sentence, Token

_TEMPEVAL2_WORDS = "base-segmentation.tab"
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LCB-": "{", "-RCB-": "}", "-LSB-": "[", "-RSB-": "]"}
# English TimeML gives these as tenses.
_VERB_FORMS = {"INFINITIVE": "INFINITIVE", "PRESPART": "GERUND", "PASTPART": "PARTICIPLE"}


def read_sentences(path: StrPath, classes: StrPath | None = None) -> list[Sentence]:
    """A file, by its name, or a folder of them. `classes` is a file of event classes to lay over it."""
    path = Path(path)
    if (path / _TEMPEVAL2_WORDS).exists():
        sentences = list(_read_tempeval2(path))
    else:
        files = sorted(filter(is_annotated, path.iterdir())) if path.is_dir() else [path]
        sentences = [sentence for file in files for sentence in _READERS.get(file.suffix.lower(), read_conll)(file)]
    if not sentences:
        raise InputError(f"{path} holds no sentences. The known formats are {', '.join(_READERS)} and TempEval-2.")
    return _add_classes(sentences, classes) if classes else sentences


def is_annotated(path: Path) -> bool:
    return path.suffix.lower() in _READERS or (path / _TEMPEVAL2_WORDS).exists()


def _read_cat(path: Path) -> Iterator[Sentence]:
    """Releases differ in whether a token's number is `id` or `t_id`."""
    try:
        document = ElementTree.parse(path)
    except (ElementTree.ParseError, OSError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    events: dict[str | None, tuple[str, Mapping[str, str]]] = {}
    for event in document.iterfind("Markables/EVENT"):
        for i, anchor in enumerate(event.iterfind("token_anchor")):
            events[anchor.get("t_id", anchor.get("id"))] = "I" if i else "B", event.attrib
    for number, words in groupby(document.iterfind("token"), lambda word: word.get("sentence")):
        tokens = (_token(word.text or "", *events.get(word.get("t_id", word.get("id")), ("O", {}))) for word in words)
        yield _sentence(f"{path.stem}:{number}", tokens)


def _read_tempeval2(folder: Path) -> Iterator[Sentence]:
    attributes: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for document, _, _, _, event, _, name, value in _rows(folder / "event-attributes.tab", 8):
        attributes[document, event][name] = value
    events = {tuple(row[:3]): row[4] for row in _rows(folder / "event-extents.tab", 6)}
    for (document, number), rows in groupby(_rows(folder / _TEMPEVAL2_WORDS, 4), lambda row: row[:2]):
        words = [(row[3], events.get(tuple(row[:3]))) for row in rows]
        yield _sentence(f"{document}:{number}", _tokens((w, e, attributes[document, e] if e else {}) for w, e in words))


def _read_tempeval3(path: Path) -> Iterator[Sentence]:
    """The column form. Its trees are automatic and not in UD, so they are left out."""
    for number, rows in groupby((row for row in _rows(path, 7) if row[1] != "O"), lambda row: row[2]):
        words = (
            (
                _BRACKETS.get(form, form),
                None if event == "O" else event,
                {"class": kind} | dict(zip(("tense", "aspect", "polarity"), rest.split("+"), strict=False)),
            )
            for form, _, _, _, event, kind, rest in rows
        )
        yield _sentence(f"{path.stem}:{number}", _tokens(words))


def _rows(path: Path, columns: int) -> Iterator[list[str]]:
    for number, line in numbered_lines(path):
        if len(cells := line.rstrip("\r\n ").split("\t")) < columns:
            raise InputError(f"{path}, line {number}: expected {columns} columns between tabs, and found {len(cells)}")
        yield cells[:columns]


def _tokens(words: Iterable[tuple[str, str | None, Mapping[str, str]]]) -> Iterator[Token]:
    """From each word's form, the name of its event if any, and that event's attributes."""
    before = None
    for form, event, attributes in words:
        yield _token(form, "I" if event == before else "B", attributes) if event else _token(form, "O", {})
        before = event


def _token(form: str, extent: str, attributes: Mapping[str, str]) -> Token:
    values = {name: value for name, value in attributes.items() if value not in ("", "O")}
    if (tense := values.get("tense")) in _VERB_FORMS:
        values |= {"tense": "NONE", "vform": _VERB_FORMS[tense]}
    if values.get("aspect") == "PERFECTIVE_PROGRESSIVE":
        values["aspect"] = "PROGRESSIVE"
    known = tuple(values.get(name, UNKNOWN) for name in ATTRIBUTES)
    return Token(" ".join(form.split()) or UNKNOWN, extent=extent, attributes=known)


def _sentence(name: str, tokens: Iterable[Token]) -> Sentence:
    return Sentence(tuple(tokens), ((0, f"# sent_id = {name}"),))


def _add_classes(sentences: Sequence[Sentence], path: StrPath) -> list[Sentence]:
    """Each line names a sentence and gives classes by token position. Where it had no events, these are all."""
    places = {sentence.comment("sent_id"): i for i, sentence in enumerate(sentences)}
    labelled = list(sentences)
    for place, row in read_json_lines(path):
        with blame(place):
            if row["sentence"] not in places:
                raise ValueError(f"there is no sentence {row['sentence']!r}")
            sentence = sentences[places[row["sentence"]]]
            tokens = [replace(t, extent="O") if t.extent == UNKNOWN else t for t in sentence.tokens]
            for position, kind in row["classes"].items():
                token = tokens[int(position) - 1]
                tokens[int(position) - 1] = (token if token.event else replace(token, extent="B")).with_attribute(
                    "class", kind
                )
            labelled[places[row["sentence"]]] = replace(sentence, tokens=tuple(tokens))
    return labelled


_READERS = {
    ".conll": read_conll,
    ".conllx": read_conll,
    ".conllu": read_conll,
    ".xml": _read_cat,
    ".col": _read_tempeval3,
}
