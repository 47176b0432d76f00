"""How an option is declared once, for flags, job files and keywords alike."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from sddist.errors import InputError, suggestion


@dataclass(frozen=True)
class Option:
    help: str
    kind: type[str] | type[int] | type[float] = str
    metavar: str | None = None
    choices: tuple[str, ...] = ()
    many: bool = False
    commas: bool = False  # "a,b" is two values; false for labels, which may hold commas
    several: bool = False  # one value, or a list of them
    named: bool = False  # each value is NAME=TEXT, and a mapping gives them all
    least: float = -math.inf
    most: float = math.inf

    def parse(self, name: str, value: Any) -> Any:
        """Return the value in its canonical type, or say what the option takes."""
        if self.several and isinstance(value, list | tuple) and value:
            values = tuple(self._parse_one(name, item) for item in value)
            return values if values[1:] else values[0]
        if not self.many:
            return self._parse_one(name, value)
        if self.named and isinstance(value, Mapping):
            texts = Option(self.help, many=True)
            value = [f"{key}={','.join(texts.parse(name, text))}" for key, text in value.items()]
        if isinstance(value, str) and self.commas:
            value = [part.strip() for part in value.split(",") if part.strip()]
        elif isinstance(value, str | Mapping) or not isinstance(value, Iterable):
            value = [value]
        return tuple(self._parse_one(name, item) for item in value)

    def _parse_one(self, name: str, value: Any) -> Any:
        if self.kind is not str:
            return self._parse_number(name, value)
        if value is None or (isinstance(value, Iterable) and not isinstance(value, str)):
            raise InputError(f"{flag(name)} takes one text value, not {value!r}.")
        text = str(value)
        if self.named:
            parts = [part.strip() for part in text.split("=", 1)]
            if len(parts) < 2 or not all(parts) or parts[0][-1] in "<>!":  # as in "age >= 18"
                raise InputError(f"{flag(name)} takes {self.metavar}, not {text!r}.")
            return "=".join(parts)
        if self.choices and text not in self.choices:
            raise InputError(
                f"{flag(name)} is one of {', '.join(self.choices)}, not {text!r}."
                + suggestion(text, self.choices)
            )
        return text

    def _parse_number(self, name: str, value: Any) -> float:
        wanted, noun = (Integral, "a whole number") if self.kind is int else (Real, "a number")
        if isinstance(value, wanted) and not isinstance(value, bool):
            number: float = self.kind(value)  # type: ignore[assignment, call-overload]
            if math.isfinite(number) and self.least <= number <= self.most:
                return number
        limit = f"up to {self.most:g}" if self.most < math.inf else "up"
        raise InputError(f"{flag(name)} takes {noun} from {self.least:g} {limit}, not {value!r}.")


def option(default: Any, help: str, **details: Any) -> Any:
    """Declare a dataclass field that is also a flag, a job-file key and a keyword."""
    return field(default=default, metadata={"option": Option(help, **details)})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
