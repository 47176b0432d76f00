"""`sddist report`"""

from typing import Any

import click

from sddist.cli.options import job_options
from sddist.spec import OPTIONS

PRESENTATION = ("suppress_below", "event_name", "map", "map_key")


@click.command()
@click.argument("result")
@click.option("--out", required=True, metavar="FILE", help="The page to write.")
@job_options(without=[name for name in OPTIONS if name not in PRESENTATION])
def report(result: str, out: str, **options: Any) -> None:
    """Draw a stored result's report again. Nothing is fitted.

    RESULT is a result's folder, or a scheduled job's. The result's own map, --event-name and
    --suppress-below hold unless others are given.

    \b
    Examples:
      sddist report result --out public.html --suppress-below 11
      sddist report result --out mapped.html --map counties.geojson
    """
    from sddist.api import load
    from sddist.credentials import redact
    from sddist.nightly.review import revisit
    from sddist.nightly.runs import Runs
    from sddist.output.report.redraw import redrawn, write_page
    from sddist.output.storage import Folder
    from sddist.spec.presentation import Presentation

    given = {k: OPTIONS[k].parse(k, value) for k, value in options.items() if value is not None}
    stored, runs = load(result), Runs(Folder.at(result))
    changes = history = None
    if runs.latest():
        _, _, changes, history = revisit(runs, stored)
    write_page(redrawn(stored, Presentation(**given), changes, history), out)
    click.echo(f"Report: {redact(out)}")
