"""When two spellings are one name."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import repeat
from typing import Self

import numpy as np
from numpy.typing import NDArray

MISSING, UNKNOWN = -1, -2
USUAL_MARKERS = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", ".", "?", "-", "null", "nan", "nat", "none", "\\n"}
)

_WHOLE = re.compile(r"-?(?:0|[1-9]\d*)[.,]0")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b"))


def tidy(spelling: str) -> str:
    """Return a label as it is shown. A code that passed through a float loses its ".0"."""
    if not spelling.isascii():
        spelling = unicodedata.normalize("NFC", spelling).translate(_INVISIBLE)
    spelling = " ".join(spelling.split())
    return spelling[:-2] if _WHOLE.fullmatch(spelling) else spelling


@lru_cache(4096)  # each file repeats the names of the columns
def key(spelling: str) -> str:
    """Return what the spellings of one label, or of one column's name, have in common."""
    if not spelling.isascii():
        spelling = unicodedata.normalize("NFKC", spelling)  # full-width letters, ligatures
    return tidy(spelling).casefold()


def words_of(name: str) -> str:
    """Return a column's name as plain words: citationIssued gives "citation issued"."""
    return " ".join(re.findall(r"[^\W_]+", key(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))))


@dataclass(frozen=True)
class Labels:
    """The labels of a column, and the code of each spelling."""

    names: tuple[str, ...]
    codes: dict[str, int]  # by key, and as a short cut by each spelling seen
    counts: tuple[int, ...] = ()
    merges: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def named(cls, names: Sequence[str], markers: Iterable[str]) -> Self:
        codes = dict.fromkeys(markers, MISSING) | {key(name): i for i, name in enumerate(names)}
        return cls(tuple(names), codes)

    @classmethod
    def counted(cls, spellings: Mapping[str, int], markers: frozenset[str]) -> Self:
        """Merge spellings into sorted labels, each shown in its commonest spelling."""
        variants: defaultdict[str, list[str]] = defaultdict(list)
        for spelling in spellings:
            variants[key(spelling)].append(spelling)
        codes = dict.fromkeys(markers, MISSING)
        names, counts, merges = [], [], {}
        for code, label in enumerate(sorted(variants.keys() - markers)):
            shown: Counter[str] = Counter()
            for spelling in variants[label]:
                shown[tidy(spelling)] += spellings[spelling]
                codes[spelling] = code
            codes[label] = code
            names.append(min(shown, key=lambda name: (-shown[name], name)))
            counts.append(shown.total())
            if len(variants[label]) > 1:
                merges[names[-1]] = sorted(variants[label])
        return cls(tuple(names), codes, tuple(counts), merges)

    def code(self, spelling: str) -> int:
        return self.codes.get(key(spelling), UNKNOWN)

    def lookup(self, spellings: Sequence[str]) -> NDArray[np.int32]:
        """Return the code of each spelling, and then that of an empty cell."""
        empty = self.codes.get("", MISSING)
        codes = np.array([*map(self.codes.get, spellings, repeat(UNKNOWN)), empty], np.int32)
        for place in np.flatnonzero(codes == UNKNOWN).tolist():
            codes[place] = self.code(spellings[place])
        return codes
