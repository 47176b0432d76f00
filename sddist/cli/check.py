"""`sddist check`"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from textwrap import shorten
from typing import TYPE_CHECKING, Any

import click

from sddist.cli.options import job_options
from sddist.cli.supervision import supervised
from sddist.notices.quoting import printable, quoted
from sddist.spec import Spec
from sddist.spec.reading import NO_LOCATION

if TYPE_CHECKING:
    from sddist.design.records import Inventory, Peer
    from sddist.pipeline.inspecting import Inspection
    from sddist.tables import Source
    from sddist.tables.records.ledger import Ledger

EXAMPLES = 4


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("--out", hidden=True, expose_value=False)  # so that a rank command can be pasted
@job_options()
def check(inputs: tuple[str, ...], **options: Any) -> None:
    """Show how a table would be read, and fit nothing.

    Takes the options of rank. Without --features, says what each other column seems to be, for you
    to choose among. With it, shows each column's role, type, levels and missing values, a few
    values of each derived column, the steps from the rows read to the rows used, and how many
    locations can be ranked. Gives every warning about the table that rank gives, and like rank
    ends with exit code 2 if the table raises a doubt.

    \b
    Examples:
      sddist check stops.csv --location county --group race --outcome searched
      sddist check trial.xlsx --sheet patients --location site --group sex \\
          --outcome status --positive dead --negative alive --features age,stage
    """
    spec = Spec.build(options)
    with supervised(spec):
        from threadpoolctl import threadpool_limits

        from sddist.cli.display import terminal_progress
        from sddist.inspection import stop_on
        from sddist.pipeline.inspecting import examine_table
        from sddist.tables import open_table

        source, progress = open_table(list(inputs), spec), terminal_progress(spec)
        progress.ends_with("read")
        with threadpool_limits(1, "blas"), ExitStack() as resources:
            inspection, _, _ = examine_table(source, spec, progress, resources)
    inventory, ledger = inspection.inventory, inspection.ledger
    sections = (
        _columns(inventory, ledger),
        _derived(source, ledger),
        _rows(ledger),
        _groups(inventory, spec),
        _notices(inspection, source, spec),
    )
    texts = ("\n".join(map(printable, lines)) for lines in sections)
    click.echo("\n\n".join(filter(None, texts)))
    stop_on(inspection.doubts, hides_counts=bool(spec.suppress_below))


def _columns(inventory: "Inventory", ledger: "Ledger") -> Iterator[str]:
    values = {f.name: _range(f.minimum, f.maximum, bool(f.date_format)) for f in inventory.numeric}
    outcome = ledger["outcome"]
    mean = "" if inventory.mean_amount is None else f"mean {inventory.mean_amount:,.6g}"
    by_role = {
        "location": f"{len(inventory.locations):,}: {quoted(inventory.locations, 3)}",
        "outcome": f"event: {quoted(outcome['positive'])}; no event: {quoted(outcome['negative'])}",
        "amount": mean,
        "weight": f"mean {inventory.mean_weight:.6g}",
        "label": quoted(inventory.location_names or (), 3),
    }
    if inventory.periods:
        first, last = inventory.periods[0], inventory.periods[-1]
        by_role["period"] = f"{len(inventory.periods)}: {_range(first, last, is_date=False)}"
    values |= {peer.name: _kinds_of_place(peer) for peer in inventory.peers}
    spare = {column["name"]: column["reason"] for column in ledger["spare_columns"]}
    if (units := inventory.stratum_units) is not None:
        by_role |= {"unit": f"{units.sum():,} units", "strata": f"{len(units):,} strata"}
    lines, unused = [("Column", "Role", "Type", "Missing", "Values")], []
    for column in ledger["columns"]:
        name, role, levels = column["name"], column["role"], column["levels"] or ()
        if name in spare and role == "unused":
            lines.append((name, "left out", "", "", spare[name]))
            continue
        if role == "unused":
            unused.append(name)
            continue
        if name == NO_LOCATION:
            continue
        listed = f"{len(levels)}: {quoted(levels, 8)}" if levels else ""
        shown = by_role.get(role) or values.get(name) or listed
        if column["missing"] == ledger["rows"]["read"]:
            shown = "none"
        lines.append((name, role, column["type"], f"{column['missing'] or 0:,}", shown))
    yield from _aligned(lines, right={3})
    if unused:
        yield f"Not used: {quoted(unused, 12)}"


def _kinds_of_place(peer: "Peer") -> str:
    if peer.levels is not None:
        return f"{peer.levels.max() + 1:,} kinds of place"
    known = [value for value in ([] if peer.values is None else peer.values) if value == value]
    return _range(min(known), max(known), is_date=False) if known else "none"


def _range(low: float, high: float, is_date: bool) -> str:
    from sddist.tables.parsing.dates import spell_day

    return f"{spell_day(low)} to {spell_day(high)}" if is_date else f"{low:.7g} to {high:.7g}"


def _derived(source: "Source", ledger: "Ledger") -> Iterator[str]:
    from sddist.tables.parsing.cells import spell

    def show(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.7g}"
        return (
            "missing"
            if value is None
            else quoted([value])
            if isinstance(value, str)
            else spell(value)
        )

    derived, types = source.roles.expressions.derived, ledger["expression_types"]
    if types:
        seen = ", ".join(f"{name!r} as {kind['kind']}" for name, kind in types.items())
        yield f"Expressions see {seen}."
    if derived:
        first = source.first_kept(types)
        lines = [("Derived", "First values")]
        for name in derived:
            values = first.columns[name].unique()[:EXAMPLES].to_pylist()
            lines.append((name, ", ".join(map(show, values))))
        yield from _aligned(lines, right=set())


def _rows(ledger: "Ledger") -> Iterator[str]:
    rows = ledger["rows"]
    remaining = rows["read"]
    lines = [("Rows read", f"{remaining:,}", "")]
    for reason, count in rows["left_out"].items():
        remaining -= count
        step = shorten(f"Left out: {reason}", 80, placeholder=" ...")
        lines.append((step, f"{count:,}", f"leaves {remaining:,}"))
    return _aligned([*lines, ("Rows used", f"{rows['used']:,}", "")], right={1})


def _groups(inventory: "Inventory", spec: Spec) -> Iterator[str]:
    from sddist.design.status import statuses
    from sddist.tables.records.tally import LOST_REASON

    status = statuses(inventory, spec)
    verdicts = ["the reference"]
    for column in status.T:
        counts = Counter(column.tolist())
        verdict = f"{counts.pop('ok', 0):,} of {len(column):,} locations can be ranked"
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in sorted(counts.items()))
        if spec.location is None:
            verdict, reasons = "" if column[0] == "ok" else column[0].replace("_", " "), ""
        verdicts.append(f"{verdict} ({reasons})" if reasons else verdict)
    events_are = "Above 0" if spec.amount else "Events"
    lines = [("Group", "Used", events_are, "Left out", "Of them lost" if spec.time else "", "")]
    for i, (group, verdict) in enumerate(zip(inventory.groups, verdicts, strict=True)):
        used, events = inventory.rows[:, i].sum(), inventory.events[:, i].sum()
        left_out = {reason: counts[:, i].sum() for reason, counts in inventory.left_out.items()}
        lost = f"{left_out.get(LOST_REASON, 0):,}" if spec.time else ""
        lines.append(
            (group, f"{used:,}", f"{events:,}", f"{sum(left_out.values()):,}", lost, verdict)
        )
    yield from _aligned(lines, right={1, 2, 3, 4})
    if spec.location and not (status == "ok").any():
        yield (
            f"No location can be ranked: both groups need {spec.min_rows} rows (--min-rows) and "
            f"{spec.min_events} expected of each outcome (--min-events)."
        )


def _notices(inspection: "Inspection", source: "Source", spec: Spec) -> Iterator[str]:
    from sddist.inspection.columns import hints
    from sddist.output.suppression import worded

    for warning in inspection.warnings:
        yield f"Warning: {worded(warning, spec.suppress_below)}"
    for hint in hints(source, spec):
        yield f"Hint: {hint}"


def _aligned(lines: Sequence[Sequence[str]], right: set[int]) -> Iterator[str]:
    """Lay out a table as plain text, which no terminal width cuts and no value can restyle."""
    lines = [list(map(printable, line)) for line in lines]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = ((i, cell) for i, cell in enumerate(zip(line, widths, strict=True)) if cell[1])
        yield "  ".join(c.rjust(w) if i in right else c.ljust(w) for i, (c, w) in cells).rstrip()
