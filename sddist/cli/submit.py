"""`sddist submit`."""

from dataclasses import replace
from typing import Any

import click

from sddist.cli.run import job_file_options
from sddist.cli.supervision import supervised
from sddist.nightly.job import Job
from sddist.spec.placement import LONGEST_SECONDS

SPARE_SECONDS = 120


@click.command()
@click.argument("job_file", metavar="JOB.toml")
@click.option("--wait", is_flag=True, help="Wait, print the job's output, and exit with its code.")
@click.option("--dry-run", is_flag=True, help="Print what would be sent, and send nothing.")
@job_file_options
def submit(job_file: str, wait: bool, dry_run: bool, force: bool, **flags: Any) -> None:
    """Send a whole job to Kubernetes or Slurm.

    The job file's `cluster` says which. Flags override the job file.

    \b
    Examples:
      sddist submit nightly.toml --dry-run
      sddist submit nightly.toml --cluster slurm --wait
    """
    job = Job.read(job_file, flags)
    # The job enforces its own deadline. This later one is for a cluster that fails to end it.
    last_resort = job.spec.wait_seconds + job.spec.job_seconds + SPARE_SECONDS
    with supervised(replace(job.spec, deadline=f"{min(last_resort, LONGEST_SECONDS):.0f}s")):
        from sddist.nightly.submission import prepare, send_and_wait

        batch = prepare(job, job_file, force)
        if dry_run:
            click.echo(batch.text(), nl=False)
            return
        if not wait:
            click.echo(batch.send())
            return
        code = send_and_wait(batch, job.spec.wait_seconds, lambda text: click.echo(text, nl=False))
    raise click.exceptions.Exit(code)
