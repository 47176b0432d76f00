import platform

import click

from tests.benchmarks import cell, job, kernel, pooled, quality, scale

BENCHMARKS = {
    "job": job.against_the_script,
    "pooled": pooled.against_glum_and_scikit_learn,
    "cell": cell.against_scikit_learn_and_scipy,
    "kernel": kernel.against_the_machine,
    "workers": scale.two_workers_against_one,
    "memory": scale.larger_than_memory,
    "shapes": scale.many_locations_and_many_terms,
    "quality": quality.against_the_truth,
    "shuffles": quality.false_alarms_on_real_data,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
def main(names):
    """Run the named benchmarks, or all of them. Keep the machine otherwise idle."""
    print(platform.platform(), "Python", platform.python_version())
    for name in names or BENCHMARKS:
        print(f"\n## {name}")
        for line in BENCHMARKS[name]():
            print(line, flush=True)


if __name__ == "__main__":
    main()
