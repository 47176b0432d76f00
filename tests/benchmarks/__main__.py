import platform
import time
from importlib import import_module

import click

from tests.benchmarks.tables import Skipped

# Each is imported only to be run, since some need peers that are slow to load.
BENCHMARKS = {
    "fixest": "job.against_fixest",
    "fixest10": "job.against_fixest_tenfold",
    "fepois": "job.against_fepois",
    "gzip": "speed.groups_and_gzip",
    "features": "speed.every_feature",
    "small": "release.small",
    "national": "release.national",
    "first": "release.first_run",
    "wide": "release.wide",
    "job": "job.against_the_script",
    "mixed": "job.against_a_mixed_model",
    "driver": "distributed.drivers_share",
    "sixteen": "distributed.sixteen_workers_against_two",
    "graphs": "distributed.graphs_for_a_billion_rows",
    "pooled": "pooled.one_fit",
    "stage": "pooled.whole_stage",
    "cell": "cell.against_scikit_learn_and_scipy",
    "kernel": "kernel.against_the_machine",
    "limits": "scale.at_the_limits",
    "locations": "scale.most_locations",
    "estimate": "scale.memory_estimate",
    "rows": "scale.twenty_million_rows",
    "lines": "scale.twenty_million_lines",
    "units": "scale.hundred_million_rows",
    "workers": "scale.two_workers_against_one",
    "counts": "study.a_billion_people",
    "filter": "study.filter_and_derive",
    "cap": "study.filter_under_the_cap",
    "quality": "quality.against_the_truth",
    "places": "places.levels",
    "trends": "places.trends",
    "periods": "places.cost_of_periods",
    "thinned": "places.thinned_searches",
    "explained": "explained.against_the_truth",
    "overall": "overall.against_the_truth",
    "seeds": "seeds.small_real_tables",
    "misfits": "misfits.against_the_truth",
    "amounts": "amounts.against_the_truth",
    "defence": "defence.against_the_truth",
    "habits": "records.mended_habits",
    "sound": "records.false_alarms",
    "shuffles": "quality.false_alarms_on_real_data",
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
def main(names):
    """Run the named benchmarks, or all of them. Keep the machine otherwise idle."""
    print(platform.platform(), "Python", platform.python_version())
    for name in names or BENCHMARKS:
        print(f"\n## {name}", flush=True)
        started = time.perf_counter()
        module, function = BENCHMARKS[name].split(".")
        try:
            for line in getattr(import_module(f"tests.benchmarks.{module}"), function)():
                print(line, flush=True)
        except Skipped as reason:
            print("skipped:", reason)
        print(f"({time.perf_counter() - started:.0f} s in all)")


if __name__ == "__main__":
    main()
