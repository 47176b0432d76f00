"""`sddist check`"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from textwrap import shorten
from typing import TYPE_CHECKING, Any

import click

from sddist.cli.options import job_options
from sddist.cli.supervision import supervised
from sddist.notices.model import constant_features
from sddist.notices.quoting import quoted
from sddist.spec import Spec

if TYPE_CHECKING:
    from sddist.design.records import Inventory
    from sddist.tables import Source

EXAMPLES = 4


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("--out", hidden=True, expose_value=False)  # so that a rank command can be pasted
@job_options()
def check(inputs: tuple[str, ...], **options: Any) -> None:
    """Show how a table would be read, and fit nothing.

    Takes the options of rank. Shows each column's role, type, levels and missing values, a few
    values of each derived column, the steps from the rows read to the rows used, and how many
    locations can be ranked.

    \b
    Examples:
      sddist check stops.csv --location county --group race --outcome searched
      sddist check trial.xlsx --sheet patients --location site --group sex \\
          --outcome status --positive dead --negative alive --exclude patient_id
    """
    spec = Spec.build(options)
    with supervised(spec):
        from sddist.cli.display import terminal_progress
        from sddist.clusters import connect
        from sddist.engine.reading import read
        from sddist.engine.runner import Runner
        from sddist.output.maps import match_shapes, read_atlas
        from sddist.tables import open_table

        atlas, source = read_atlas(spec), open_table(list(inputs), spec)
        with (
            connect(spec, source.memory_bytes) as client,
            closing(Runner(client, spec.workers)) as runner,
        ):
            inventory, _ = read(source, spec, runner, terminal_progress(spec), keep=False)
        match_shapes(atlas, inventory.locations, inventory.location_names)
    sections = (
        _columns(inventory),
        _derived(source, inventory),
        _rows(inventory),
        _groups(inventory, spec),
        _warnings(inventory, spec),
    )
    click.echo("\n\n".join(filter(None, map("\n".join, sections))))


def _columns(inventory: "Inventory") -> Iterator[str]:
    values = {f.name: _range(f.minimum, f.maximum, bool(f.date_format)) for f in inventory.numeric}
    outcome = inventory.ledger["outcome"]
    by_role = {
        "location": f"{len(inventory.locations):,}: {quoted(inventory.locations, 3)}",
        "outcome": f"event: {quoted(outcome['positive'])}; no event: {quoted(outcome['negative'])}",
        "weight": f"mean {inventory.mean_weight:.6g}",
        "label": quoted(inventory.location_names or (), 3),
    }
    if (units := inventory.stratum_units) is not None:
        by_role |= {"unit": f"{units.sum():,} units", "strata": f"{len(units):,} strata"}
    lines, unused = [("Column", "Role", "Type", "Missing", "Values")], []
    for column in inventory.ledger["columns"]:
        name, role, levels = column["name"], column["role"], column["levels"] or ()
        if role == "unused":
            unused.append(name)
            continue
        listed = f"{len(levels)}: {quoted(levels, 8)}" if levels else ""
        shown = by_role.get(role) or values.get(name) or listed
        if column["missing"] == inventory.ledger["rows"]["read"]:
            shown = "none"
        lines.append((name, role, column["type"], f"{column['missing'] or 0:,}", shown))
    yield from _aligned(lines, right={3})
    if unused:
        yield f"Not used: {quoted(unused, 12)}"


def _range(low: float, high: float, is_date: bool) -> str:
    from sddist.tables.parsing.dates import spell_day

    return f"{spell_day(low)} to {spell_day(high)}" if is_date else f"{low:.7g} to {high:.7g}"


def _derived(source: "Source", inventory: "Inventory") -> Iterator[str]:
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

    derived, types = source.roles.expressions.derived, inventory.ledger["expression_types"]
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


def _rows(inventory: "Inventory") -> Iterator[str]:
    rows = inventory.ledger["rows"]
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
        verdicts.append(f"{verdict} ({reasons})" if reasons else verdict)
    lines = [("Group", "Used", "Events", "Left out", "Of them lost" if spec.time else "", "")]
    for i, (group, verdict) in enumerate(zip(inventory.groups, verdicts, strict=True)):
        used, events = inventory.rows[:, i].sum(), inventory.events[:, i].sum()
        left_out = {reason: counts[:, i].sum() for reason, counts in inventory.left_out.items()}
        lost = f"{left_out.get(LOST_REASON, 0):,}" if spec.time else ""
        lines.append(
            (group, f"{used:,}", f"{events:,}", f"{sum(left_out.values()):,}", lost, verdict)
        )
    yield from _aligned(lines, right={1, 2, 3, 4})
    if not (status == "ok").any():
        yield (
            f"No location can be ranked: both groups need {spec.min_rows} rows (--min-rows) and "
            f"{spec.min_events} of each outcome (--min-events)."
        )


def _warnings(inventory: "Inventory", spec: Spec) -> Iterator[str]:
    from sddist.design.encoding import Encoding
    from sddist.output.suppression import worded

    constant = Encoding.of(inventory).constant
    for warning in (*inventory.warnings, *([constant_features(constant)] if constant else [])):
        yield f"Warning: {worded(warning, spec.suppress_below)}"


def _aligned(lines: Sequence[Sequence[str]], right: set[int]) -> Iterator[str]:
    """Lay out a table as plain text, which no terminal width cuts and no value can restyle."""
    lines = [[cell if cell.isprintable() else repr(cell) for cell in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = ((i, cell) for i, cell in enumerate(zip(line, widths, strict=True)) if cell[1])
        yield "  ".join(c.rjust(w) if i in right else c.ljust(w) for i, (c, w) in cells).rstrip()
