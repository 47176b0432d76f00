"""Warnings, notes and alerts as values: a stable code, and fields that JSON can hold.

The modules of this package word them, one function for each code, and nothing else does.
"""

from collections.abc import Callable
from importlib import import_module
from inspect import signature
from pkgutil import iter_modules
from typing import Any, NamedTuple, ParamSpec, TypedDict

Fields = ParamSpec("Fields")
_WORDINGS: dict[str, Callable[..., str]] = {}


class CodedNotice(TypedDict):
    """A notice, as `run.json` holds it."""

    code: str
    fields: dict[str, Any]


class Notice(NamedTuple):
    code: str
    fields: dict[str, Any]

    @property
    def coded(self) -> CodedNotice:
        return {"code": self.code, "fields": self.fields}

    def without_counts(self) -> "Notice":
        """Put None in each field that could reveal a small count."""
        revealing = [name for name in self.fields if name.endswith(("rows", "share"))]
        return Notice(self.code, self.fields | dict.fromkeys(revealing))

    def __str__(self) -> str:
        if self.code not in _WORDINGS:  # a stored notice, whose topic this process has not met
            for topic in iter_modules(__path__):
                import_module(f"{__name__}.{topic.name}")
        return _WORDINGS[self.code](**self.fields)


def notice(wording: Callable[Fields, str]) -> Callable[Fields, Notice]:
    """Declare a notice. The function's name is its code, and the arguments are its fields.

    A field whose name ends in `rows` or `share` may reveal a small count, so its wording must
    also take None, which `without_counts` puts in its place.
    """
    _WORDINGS[wording.__name__] = wording
    parameters = signature(wording)

    def make(*arguments: Fields.args, **keywords: Fields.kwargs) -> Notice:
        fields = parameters.bind(*arguments, **keywords).arguments
        return Notice(wording.__name__, dict(fields))

    return make
