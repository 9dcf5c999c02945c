"""What a sentence teaches: for each word, the value of each column that is known."""

from collections.abc import Iterable

from eco_llm.parsing.schema import ATTRIBUTES, UNKNOWN, Sentence, Token

COLUMNS = ("deprel", "upos", "extent", *ATTRIBUTES)
_ALWAYS = {"deprel": ("root", "dep"), "extent": ("O", "B", "I")}
_VERB_FORMS = {"VerbForm=Inf": "INFINITIVE", "VerbForm=Ger": "GERUND", "VerbForm=Part": "PARTICIPLE"}


def known_values(sentence: Sentence) -> list[dict[str, str]]:
    rows = []
    for token, vform in zip(sentence.tokens, _verb_forms(sentence), strict=True):
        row = {"deprel": token.deprel, "upos": token.upos, "extent": token.extent[0], "vform": vform}
        row |= {name: value for name, value in (token.event or {}).items() if value}
        rows.append({name: value for name, value in row.items() if value != UNKNOWN})
    return rows


def inventory(sentences: Iterable[Sentence]) -> dict[str, list[str]]:
    """The values of each column. One that no sentence has is always unknown."""
    values = {name: dict.fromkeys(_ALWAYS.get(name, ())) for name in COLUMNS}
    for sentence in sentences:
        for row in known_values(sentence):
            for name, value in row.items():
                values[name][value] = None
    return {name: list(found) or [UNKNOWN] for name, found in values.items()}


def _verb_forms(sentence: Sentence) -> list[str]:
    """From UD's morphology. In "ha lasciato" and "aver lasciato", the first auxiliary has the form."""
    auxiliaries = {t.head: t for t in reversed(sentence.tokens) if t.deprel.startswith("aux")}

    def form(token: Token) -> str:
        if token.upos in ("NOUN", "ADJ"):
            return "NONE"
        if "VerbForm" not in token.feats:
            return UNKNOWN
        return next((_VERB_FORMS[feature] for feature in token.feats.split("|") if feature in _VERB_FORMS), "NONE")

    return [form(auxiliaries.get(i, t) if t.upos == "VERB" else t) for i, t in enumerate(sentence.tokens, 1)]
