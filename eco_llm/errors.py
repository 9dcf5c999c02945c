"""Every error that eco-llm raises on purpose."""

from pydantic import ValidationError


class EcoError(Exception):
    """The base class: catch this to catch them all."""


class InputError(EcoError, ValueError):
    """A document, event, option or file cannot be used as given."""


class InputTypeError(InputError, TypeError):
    """An argument has the wrong type."""


class LanguageError(InputError):
    """A document is in a language that the model was not trained for."""


class ModelError(EcoError):
    """A model cannot be found, downloaded, loaded or saved."""


class ExtractionError(EcoError):
    """A method failed on a document, or gave an impossible answer."""


def explain(error: BaseException) -> str:
    """Another library's error as one line, to be quoted in one of ours."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
    if isinstance(error, KeyError):
        return f"{error} is missing"
    return " ".join(str(error).split())[:400] or type(error).__name__
