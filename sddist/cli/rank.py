"""`sddist rank`"""

from typing import Any

import click

from sddist.cli.options import job_options, out_option
from sddist.cli.supervision import supervised
from sddist.spec import Spec


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@out_option(required=True)
@job_options()
def rank(inputs: tuple[str, ...], out: str, **options: Any) -> None:
    """Measure the gap between groups, and rank the locations of a table.

    INPUT is a file, folder, glob or URL. Name the --group, the --outcome or --amount, and the
    --features to hold equal. Without --location, the table is one place.

    \b
    Examples:
      sddist rank stops.csv --location county --group race --outcome searched \\
          --features reason,age --out result
      sddist rank 'staff/*.parquet' --location site --group sex --amount pay \\
          --features grade,years --out result
    """
    spec = Spec.build(options)
    with supervised(spec):
        from sddist.cli.work import compute_and_show
        from sddist.tables import open_table

        compute_and_show(open_table(list(inputs), spec), spec, out)
