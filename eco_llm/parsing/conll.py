"""CoNLL-X with the exercise's seven event columns, and CoNLL-U, which keeps events in its last column."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import BinaryIO

from eco_llm.formats.files import StrPath, blame, open_text
from eco_llm.parsing.schema import ATTRIBUTES, UNKNOWN, Sentence, Token

_TREE_COLUMNS, _ALL_COLUMNS = 10, 17
_MISC_KEYS = ("Event", *(f"Event{name.title()}" for name in ATTRIBUTES))


def read_conll(path: StrPath) -> list[Sentence]:
    """Either format. In a file without empty lines, a token numbered 1 begins a sentence too."""
    sentences: list[Sentence] = []
    tokens: list[tuple[int, Token]] = []
    others: list[tuple[int, str]] = []
    with open_text(path) as file:
        for number, raw in enumerate(chain(file, [""]), 1):
            line = raw.rstrip("\r\n")
            if tokens and (not line.strip() or line.startswith(("#", "1\t", "1-"))):
                sentences.append(_sentence(tokens, others, path))
                tokens, others = [], []
            with blame(f"{path}, line {number}"):
                if line.startswith("#"):
                    others.append((0, line))
                elif line.strip():
                    cells = _cells(line)
                    if cells[0].isdecimal():
                        tokens.append((number, _token(cells, len(tokens) + 1)))
                    else:
                        others.append((len(tokens), "\t".join(cells[:_TREE_COLUMNS])))
    if sentences and others:  # comments that end the file
        last = sentences[-1]
        sentences[-1] = replace(
            last, other_lines=(*last.other_lines, *((len(last.tokens), line) for _, line in others))
        )
    return sentences


def write_conll(sentences: Iterable[Sentence], file: BinaryIO, *, conllu: bool = False) -> None:
    padding = "" if conllu else f"\t{UNKNOWN}" * (_ALL_COLUMNS - _TREE_COLUMNS)
    for sentence in sentences:
        lines = [(at, line if line.startswith("#") else line + padding) for at, line in sentence.other_lines]
        lines += [(at, _line(token, at + 1, conllu)) for at, token in enumerate(sentence.tokens)]
        text = "".join(f"{line}\n" for _, line in sorted(lines, key=lambda pair: pair[0]))
        file.write(f"{text}\n".encode("utf-8", "backslashreplace"))


def _cells(line: str) -> list[str]:
    cells = [cell or UNKNOWN for cell in line.rstrip(" ").split("\t")]
    if len(cells) not in (_TREE_COLUMNS, _ALL_COLUMNS):
        raise ValueError(f"expected {_TREE_COLUMNS} or {_ALL_COLUMNS} columns between tabs, and found {len(cells)}")
    if not cells[0].replace("-", "", 1).replace(".", "", 1).isdecimal():
        raise ValueError(f"the first column is a token's number, not {cells[0]!r}")
    return cells


def _token(cells: list[str], position: int) -> Token:
    number, form, lemma, upos, xpos, feats, head, deprel, deps, misc, *event = cells
    if int(number) != position:
        raise ValueError(f"expected token {position}, and found {number}")
    if head != UNKNOWN and not head.isdecimal():
        raise ValueError(f"a head is a token's number, 0 or {UNKNOWN}, not {head!r}")
    if not event:
        values = dict(note.partition("=")[::2] for note in misc.split("|"))
        event = [values.get(key) or UNKNOWN for key in _MISC_KEYS]
        misc = "|".join(note for note in misc.split("|") if note.partition("=")[0] not in _MISC_KEYS) or UNKNOWN
    if event[0].partition("-")[0] not in ("B", "I", "O", UNKNOWN):
        raise ValueError(f"an extent is B, I, O or {UNKNOWN}, not {event[0]!r}")
    return Token(
        form,
        None if head == UNKNOWN else int(head),
        deprel,
        event[0],
        tuple(event[1:]),
        lemma,
        upos,
        xpos,
        feats,
        deps,
        misc,
    )


def _sentence(tokens: list[tuple[int, Token]], others: list[tuple[int, str]], path: StrPath) -> Sentence:
    for position, (number, token) in enumerate(tokens, 1):
        if token.head is not None and (token.head > len(tokens) or token.head == position):
            with blame(f"{path}, line {number}"):
                raise ValueError(f"the head {token.head} is not another token of this sentence")
    return Sentence(tuple(token for _, token in tokens), tuple(others))


def _line(token: Token, position: int, conllu: bool) -> str:
    head = UNKNOWN if token.head is None else token.head
    last = [token.misc, token.extent, *token.attributes]
    if conllu:
        notes = [f"{key}={value}" for key, value in zip(_MISC_KEYS, last[1:], strict=True) if value != UNKNOWN]
        last = ["|".join([token.misc] * (token.misc != UNKNOWN) + notes) or UNKNOWN]
    cells = position, token.form, token.lemma, token.upos, token.xpos, token.feats, head, token.deprel, token.deps
    return "\t".join(map(str, (*cells, *last)))
