"""`sddist demo`"""

import json

import click

from sddist.cli.options import out_option
from sddist.cli.supervision import supervised
from sddist.spec import Spec

MAP = "memory://sddist/synthetic-counties.geojson"


@click.command()
@out_option(required=False)
def demo(out: str | None) -> None:
    """Rank a synthetic patient registry, and show the truth beside the result.

    \b
    Examples:
      sddist demo
      sddist demo --out demo-result
    """
    import fsspec

    from sddist.cli.display import show_beside_truth
    from sddist.cli.work import compute
    from sddist.demo import OPTIONS, county_map, registry
    from sddist.output.wording import DEMO_INPUT
    from sddist.tables import open_table

    spec = Spec.build(OPTIONS | {"map": MAP, "event_name": "survival"})
    with supervised(spec):
        fsspec.filesystem("memory").pipe(MAP, json.dumps(county_map()).encode())
        patients, truth = registry()
        source = open_table(patients, spec)
        source.names = [DEMO_INPUT]
        show_beside_truth(compute(source, spec, out), truth, out)
