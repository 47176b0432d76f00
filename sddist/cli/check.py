"""`sddist check`"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from sddist.cli.options import job_options
from sddist.cli.supervision import supervised
from sddist.spec import Spec

if TYPE_CHECKING:
    from sddist.design.records import Inventory


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("--out", hidden=True, expose_value=False)  # so that a rank command can be pasted
@job_options()
def check(inputs: tuple[str, ...], **options: Any) -> None:
    """Show how a table would be read, and fit nothing.

    Takes the options of rank. Shows each column's role, type, levels and missing values, the rows
    that would be left out and why, and how many locations can be ranked.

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
        from sddist.tables import open_table

        source = open_table(list(inputs), spec)
        with (
            connect(spec, source.memory_bytes) as client,
            closing(Runner(client, spec.workers)) as runner,
        ):
            inventory, _ = read(source, spec, runner, terminal_progress(spec), keep=False)
    sections = (
        _columns(inventory),
        _rows(inventory),
        _groups(inventory, spec),
        _warnings(inventory),
    )
    click.echo("\n\n".join(filter(None, map("\n".join, sections))))


def _columns(inventory: "Inventory") -> Iterator[str]:
    from sddist.tables.parsing.labels import quoted

    values = {f.name: _range(f.minimum, f.maximum, bool(f.date_format)) for f in inventory.numeric}
    outcome = inventory.ledger["outcome"]
    by_role = {
        "location": f"{len(inventory.locations):,}: {quoted(inventory.locations, 3)}",
        "outcome": f"event: {quoted(outcome['positive'])}; no event: {quoted(outcome['negative'])}",
        "weight": f"mean {inventory.mean_weight:.6g}",
    }
    lines, unused = [("Column", "Role", "Type", "Missing", "Values")], []
    for column in inventory.ledger["columns"]:
        name, role, levels = column["name"], column["role"], column["levels"] or ()
        if role == "unused":
            unused.append(name)
            continue
        shown = by_role.get(role) or values.get(name) or f"{len(levels)}: {quoted(levels, 8)}"
        if column["missing"] == inventory.ledger["rows"]["read"]:
            shown = "none"
        lines.append((name, role, column["type"], f"{column['missing'] or 0:,}", shown))
    yield from _aligned(lines, right={3})
    if unused:
        yield f"Not used: {quoted(unused, 12)}"


def _range(low: float, high: float, is_date: bool) -> str:
    import numpy as np

    if is_date:
        return " to ".join(str(np.datetime64(int(days // 1), "D")) for days in (low, high))
    return f"{low:.7g} to {high:.7g}"


def _rows(inventory: "Inventory") -> Iterator[str]:
    rows = inventory.ledger["rows"]
    counts = {"Rows read": rows["read"], "Rows used": rows["used"]}
    counts |= {f"Left out: {reason}": count for reason, count in rows["left_out"].items()}
    return _aligned([(what, f"{count:,}") for what, count in counts.items()], right={1})


def _groups(inventory: "Inventory", spec: Spec) -> Iterator[str]:
    from sddist.design.status import statuses

    status = statuses(inventory, spec)
    verdicts = ["the reference"]
    for column in status.T:
        counts = Counter(column.tolist())
        verdict = f"{counts.pop('ok', 0):,} of {len(column):,} locations can be ranked"
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in sorted(counts.items()))
        verdicts.append(f"{verdict} ({reasons})" if reasons else verdict)
    lines = [("Group", "Used", "Events", "Left out", "")]
    for i, (group, verdict) in enumerate(zip(inventory.groups, verdicts, strict=True)):
        used, events = inventory.rows[:, i].sum(), inventory.events[:, i].sum()
        lost = sum(counts[:, i].sum() for counts in inventory.left_out.values())
        lines.append((group, f"{used:,}", f"{events:,}", f"{lost:,}", verdict))
    yield from _aligned(lines, right={1, 2, 3})
    if not (status == "ok").any():
        yield (
            f"No location can be ranked: both groups need {spec.min_rows} rows (--min-rows) and "
            f"{spec.min_events} of each outcome (--min-events)."
        )


def _warnings(inventory: "Inventory") -> Iterator[str]:
    from sddist.design.encoding import Encoding

    for warning in inventory.warnings:
        yield f"Warning: {warning}"
    for name in Encoding(inventory.numeric, inventory.categorical).constant:
        yield f"Warning: The feature {name!r} is constant, and would be left out."


def _aligned(lines: Sequence[Sequence[str]], right: set[int]) -> Iterator[str]:
    """Lay out a table as plain text, which no terminal width cuts and no value can restyle."""
    lines = [[cell if cell.isprintable() else repr(cell) for cell in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = enumerate(zip(line, widths, strict=True))
        yield "  ".join(c.rjust(w) if i in right else c.ljust(w) for i, (c, w) in cells).rstrip()
