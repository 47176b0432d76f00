"""Which column plays which part, as far as the headers can tell."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from sddist.errors import InputError, suggestion
from sddist.notices.quoting import option, quoted
from sddist.spec.reading import (
    GROUP_OF_COLUMNS,
    LONG_FORM,
    MEASURES,
    NO_LOCATION,
    Reading,
    check_roles,
)
from sddist.tables import limits
from sddist.tables.formats.table import Table
from sddist.tables.parsing.labels import USUAL_MARKERS, key, tidy
from sddist.tables.study.expressions import Expressions
from sddist.tables.study.markers import Markers
from sddist.tables.study.value_labels import ValueLabels

_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__|__null_dask_index__")
_NAMES_REPLICATES = re.compile(
    r"rep(?:l|licate)?[\W_]*(?:w|wt|wgt|weight)[a-z]?$|(?:^w|wt|wgt|weight)\w*rep(?:l|licate)?$"
    r"|wgt|brr|jk|fay|fstr|bsw|^rw$|wt$"
)
_NAMES_TRIALS = re.compile(
    r"n|pop\w*|tot\w*|all|denom\w*|enrol\w*|trials|stops|app\w*s|people|persons|students|patients"
)
FEWEST_REPLICATES = 10
MOST_UNKNOWN = 6
COLUMN_LISTS = ("peers", "features", "exclude", "categorical")


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Columns by the names that the first file gives them."""

    location: str
    group: str
    outcome: str
    amount: str | None = None  # it is then the outcome too
    weight: str | None = None
    count: str | None = None
    trials: str | None = None
    time: str | None = None
    period: str | None = None
    unit: str | None = None
    strata: str | None = None
    label: str | None = None
    named: dict[str, str]  # those of the above that have a column
    crossed: dict[str, tuple[str, ...]]  # the parts of each role that has several columns
    column_groups: tuple[str, ...] = ()  # with --counts-of: one for each part of the trials
    features: tuple[str, ...]  # sorted, so that the order of columns changes nothing
    peers: tuple[str, ...] = ()
    markers: Markers
    expressions: Expressions
    categorical: frozenset[str] = frozenset()
    unused: tuple[str, ...] = ()
    replicate_weights: tuple[str, ...] = ()  # among the unused
    undecided: tuple[str, ...] = ()  # among them too: those that the user has yet to choose from
    value_labels: ValueLabels = field(default_factory=ValueLabels)

    @classmethod
    def of(cls, playing: Mapping[str, tuple[str, ...]], **others: Any) -> Self:
        named: dict[str, Any] = {role: ",".join(names) for role, names in playing.items()}
        crossed = {named[role]: names for role, names in playing.items() if names[1:]}
        outcome = named.get("outcome") or named["amount"]
        return cls(**named | others | {"outcome": outcome}, named=named, crossed=crossed)

    def with_value_labels(self, tables: Sequence[Table]) -> Self:
        identities = (*self.parts(self.location), *self.parts(self.unit), *self.parts(self.strata))
        labels = ValueLabels.of(tables, self.stored, identities)
        return replace(
            self, value_labels=labels, markers=replace(self.markers, value_labels=labels)
        )

    def without(self, features: Collection[str]) -> Self:
        kept = tuple(name for name in self.features if name not in features)
        others = {*self.unused, *features} - set(self.named.values())
        return replace(self, features=kept, unused=tuple(sorted(others, key=key)))

    def parts(self, name: str | None) -> tuple[str, ...]:
        return self.crossed.get(name, (name,)) if name else ()

    @property
    def used(self) -> tuple[str, ...]:
        """The columns of a selected batch. Only a location's or group's parts are joined in one."""
        parts = (part for name in self.named.values() for part in self.parts(name))
        return tuple(
            dict.fromkeys((self.location, self.group, *parts, *self.peers, *self.features))
        )

    @property
    def stored(self) -> tuple[str, ...]:
        """The columns to read from the input."""
        made = {NO_LOCATION, GROUP_OF_COLUMNS, *self.crossed, *self.expressions.derived}
        kept = (name for name in self.used if name not in made)
        return tuple(dict.fromkeys((*kept, *self.expressions.inputs())))

    @property
    def measured(self) -> dict[str, str]:
        """The role of each column that numbers play. With trials, the outcome counts events."""
        roles = (*MEASURES, *(["outcome"] if self.trials else []))
        return {name: role for role in roles for name in self.parts(self.named.get(role))}

    @property
    def has_labelled_outcome(self) -> bool:
        return not self.trials and not self.amount

    @property
    def events_and_trials(self) -> list[tuple[str, str]]:
        """The pair of columns under --trials, or each group's under --counts-of."""
        return list(zip(self.parts(self.outcome), self.parts(self.trials), strict=False))

    @property
    def size(self) -> str | None:
        """The column that says how many rows each stands for."""
        return self.count or self.trials

    @property
    def sampling(self) -> tuple[str, ...]:
        """The columns that still matter in a row that a filter drops."""
        return (*self.parts(self.unit), *self.parts(self.strata), *self.parts(self.size))

    def absent(self, name: str) -> frozenset[str]:
        """Return what marks a missing unit, stratum or name. NA can be the code of a place."""
        places = (*self.parts(self.location), *self.parts(self.group))
        return frozenset({"", *self.markers.of(name), *(() if name in places else USUAL_MARKERS)})


def assign_roles(tables: Sequence[Table], spec: Reading) -> Roles:
    first = tables[0]
    everywhere = [name for table in tables for name in table.names]
    spelled = {key(name): tidy(name) for name in reversed(dict.fromkeys(everywhere))}
    expressions = Expressions.bind(spec, spelled)
    spelled |= {key(name): name for name in expressions.derived}

    given = spec.roles(lambda name: key(name) in spelled)
    if given.get("location") == (NO_LOCATION,):
        del given["location"]
    lists = {name: _rejoined(getattr(spec, name) or (), spelled) for name in COLUMN_LISTS}
    absent: dict[str, tuple[str, ...]] = {"location": (NO_LOCATION,)}
    if spec.counts_of:
        absent["group"] = given.pop("group")
    playing = absent | _find_all(given | lists, spelled, first, spec)
    peers, named, excluded, categorical = (set(playing.pop(name)) for name in COLUMN_LISTS)
    check_roles(playing | {"peers": peers, "features": named - excluded})
    taken = {name for names in (*playing.values(), peers) for name in names}
    replicates: list[str] = []
    if spec.features is None:
        # A column without a name is a row index, or the trace of a trailing separator.
        features = {name for name in spelled.values() if not _UNNAMED.fullmatch(name)}
        features -= taken | excluded
        for role in ("outcome", "amount", "group", "period"):
            features -= expressions.behind(playing.get(role, ()))
        replicates = _replicate_weights(features, spec.weight)
        features -= set(replicates)
    else:
        features = named - excluded
    undecided: list[str] = []
    if not spec.chooses_features:
        in_order = dict.fromkeys(spelled[key(name)] for name in (*everywhere, *expressions.derived))
        undecided, features = [name for name in in_order if name in features], set()
    if len(features) >= limits.TERMS:
        raise InputError(
            f"{first.name} has {len(features):,} feature columns, and a model is limited to "
            f"{limits.TERMS} terms. Choose some with --features."
        )
    coded = {spelled[key(name)] for table in tables for name in table.coded}
    coded -= expressions.derived.keys()
    coded |= categorical
    return Roles.of(
        playing,
        column_groups=tuple(map(tidy, spec.group_columns())),
        features=tuple(sorted(features, key=key)),
        peers=tuple(sorted(peers, key=key)),
        markers=Markers.parse(spec.na, spelled),
        expressions=expressions,
        categorical=frozenset(coded & {*features, *peers, *undecided}),
        unused=tuple(sorted(set(spelled.values()) - features - taken - {""}, key=key)),
        replicate_weights=tuple(replicates),
        undecided=tuple(undecided),
    ).with_value_labels(tables)


def _rejoined(parts: Sequence[str], spelled: Mapping[str, str]) -> tuple[str, ...]:
    """Put together again the names that hold a comma, and that "A,B" therefore cut in parts."""
    whole = {tuple(map(key, name.split(","))): name for name in spelled.values() if "," in name}
    names, start = [], 0
    while start < len(parts):
        fitting = (cut for cut in whole if tuple(map(key, parts[start : start + len(cut)])) == cut)
        longest = max(fitting, key=len, default=())
        names.append(whole.get(longest, parts[start]))
        start += len(longest) or 1
    return tuple(names)


def _find_all(
    given: Mapping[str, Sequence[str]], spelled: Mapping[str, str], first: Table, spec: Reading
) -> dict[str, tuple[str, ...]]:
    """Return the columns that each option names, or refuse all the names that are none."""

    def refusal(option: str, name: str) -> str:
        wanted_by = "counts-of" if spec.counts_of and option in LONG_FORM else option
        advice = _columns_by_group(first.names) if option == "group" else ""
        return f"{unknown_column(first, name, f'--{wanted_by}')}{advice}"

    unknown = [
        refusal(option, name)
        for option, names in given.items()
        for name in names
        if not key(name) or key(name) not in spelled
    ]
    if unknown:
        raise InputError("\n".join(unknown[:MOST_UNKNOWN]))
    return {option: tuple(spelled[key(name)] for name in names) for option, names in given.items()}


def _columns_by_group(names: Sequence[str]) -> str:
    """Point to --counts-of if the names come in pairs, as black_d and black_pop, white_d and..."""
    stems: defaultdict[str, dict[str, str]] = defaultdict(dict)  # by the affix that they share
    for name in map(tidy, names):
        if len(words := re.split(r"[\W_]+", name)) > 1:
            stems[words[-1].casefold()][" ".join(words[:-1])] = name
            stems[words[0].casefold()][" ".join(words[1:])] = name
    for trials in filter(_NAMES_TRIALS.fullmatch, stems):
        for events in stems:
            groups = [group for group in stems[events] if group in stems[trials]]
            if events != trials and groups[1:]:
                example = f"{groups[0]}={stems[events][groups[0]]},{stems[trials][groups[0]]}"
                return (
                    " If each group has columns of its own, name its events and trials in place of "
                    f"--group and --outcome, as in {option('--counts-of', example)}."
                )
    return ""


def _replicate_weights(names: Collection[str], weight: str | None) -> list[str]:
    """Find a survey's numbered copies of its weight, such as repwtp1 to repwtp80."""

    def stem(name: str) -> str:
        return re.sub(r"[\W_]*\d*$", "", key(name))

    def is_named(shared: str) -> bool:
        # Within another word, the letters of a short name such as "w" or "wt" mean nothing.
        own = stem(weight or "")
        is_after_weight = shared == own or (
            len(own) > 3 and shared.startswith(own) and own != "weight"
        )
        return bool(_NAMES_REPLICATES.search(shared) or (weight and is_after_weight))

    numbered = sorted((name for name in names if name[-1].isdigit()), key=lambda n: (len(n), n))
    sizes = Counter(map(stem, numbered))
    return [
        name for name in numbered if sizes[stem(name)] >= FEWEST_REPLICATES and is_named(stem(name))
    ]


def check_columns(tables: Sequence[Table], used: Sequence[str]) -> None:
    """Refuse a file that lacks a column in use, or has it twice."""
    headers = [Counter(map(key, table.names)) for table in tables]
    for name in used:
        counts = [header[key(name)] for header in headers]
        if not any(counts):
            raise unknown_column(tables[0], name, "the model")
        if not all(counts):
            lacking, having = tables[counts.index(0)], tables[counts.index(max(counts))]
            raise InputError(
                f"The files disagree on their columns: {having.name} has {name!r}, and "
                f"{lacking.name} has only {quoted(lacking.header, 12)}. Read files of one kind, "
                "or leave a feature out with --exclude or --features."
            )
        if max(counts) > 1:
            raise InputError(
                f"{tables[counts.index(max(counts))].name} has {max(counts)} columns named "
                f"{name!r}, letter case and spaces aside. Rename the duplicates, or leave them "
                "out with --exclude or --features."
            )


def unknown_column(table: Table, name: str, wanted_by: str) -> InputError:
    return InputError(
        f"{table.name} has no column {name!r} for {wanted_by}."
        f"{suggestion(name, map(tidy, table.names))} Its columns are {quoted(table.names, 20)}."
        f"{table.header_advice}"
    )
