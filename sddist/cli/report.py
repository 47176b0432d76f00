"""`sddist report`"""

from typing import Any

import click

from sddist.cli.options import job_options
from sddist.spec import OPTIONS

PRESENTATION = ("suppress_below", "event_name", "name", "map", "map_key")


@click.command()
@click.argument("results", metavar="RESULT...", nargs=-1, required=True)
@click.option("--out", required=True, metavar="FILE", help="The page to write.")
@job_options(without=[name for name in OPTIONS if name not in PRESENTATION])
def report(results: tuple[str, ...], out: str, **options: Any) -> None:
    """Draw a report of stored results. Nothing is fitted.

    RESULT is a result's folder, or a scheduled job's. Several results, each of one outcome, make
    one report. A result's own map, names and --suppress-below hold unless others are given.

    \b
    Examples:
      sddist report result --out public.html --suppress-below 11
      sddist report result --out mapped.html --map counties.geojson
      sddist report searches citations arrests --out annual.html
    """
    from sddist.api import load
    from sddist.credentials import redact
    from sddist.errors import InputError
    from sddist.nightly.review import revisit
    from sddist.nightly.runs import Runs
    from sddist.output.report.redraw import Stored, redrawn, write_page
    from sddist.output.storage import Folder
    from sddist.spec.presentation import Presentation

    given = {k: OPTIONS[k].parse(k, value) for k, value in options.items() if value is not None}
    stored: dict[str, Stored] = {}
    for result in results:
        folder, contents = Folder.at(result), load(result)
        if any(each.contents.run == contents.run for each in stored.values()):
            raise InputError(f"{folder.label} is given twice. Give each result once.")
        runs = Runs(folder)
        nights = revisit(runs, contents)[2:] if runs.latest() else ()
        stored[folder.label] = Stored(contents, *nights)
    write_page(redrawn(stored, Presentation(**given)), out)
    click.echo(f"Report: {redact(out)}")
