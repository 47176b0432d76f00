"""`sddist run`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from sddist.cli.options import job_options
from sddist.cli.supervision import supervised
from sddist.nightly.job import JOB_KEYS, Job
from sddist.notices.quoting import printable
from sddist.spec.placement import JOB_DEADLINE

ALERT = 3


def job_file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add a flag for each key of a job file, and --force."""
    command = job_options()(command)
    force = click.option("--force", is_flag=True, help="Compute even if nothing has changed.")
    command = force(command)
    for name, key in reversed(JOB_KEYS.items()):
        command = click.option(
            f"--{name}",
            type=key.kind,
            multiple=key.many,
            metavar=key.metavar,
            help=key.help,
            callback=lambda _, __, value: None if value == () else value,
        )(command)
    return command


@click.command()
@click.argument("job_file", metavar="JOB.toml", required=False)
@click.option("--submitted", hidden=True, help="The job's settings, as `sddist submit` sends them.")
@job_file_options
def run(job_file: str | None, submitted: str | None, force: bool, **flags: Any) -> None:
    """Run a scheduled job: rank, keep history, report changes.

    Flags override the job file. The exit code is 3 if one of its alert rules fires.

    \b
    Examples:
      sddist run nightly.toml
      sddist run nightly.toml --force --cluster local --workers 4
    """
    if job_file is not None:
        job = Job.read(job_file, flags)
    elif submitted is not None:
        job = Job.of_submission(submitted, flags)
    else:
        raise click.UsageError("Missing argument 'JOB.toml'.")

    with supervised(replace(job.spec, deadline=job.spec.deadline or JOB_DEADLINE)):
        from sddist.cli.display import show, terminal_progress
        from sddist.nightly.night import run_job

        night = run_job(job, terminal_progress(job.spec), force)
    if night.result is not None:
        show(night.result)
    for line in night.summary:
        click.echo(printable(line))
    for alert in night.alerts:
        click.echo(printable(f"Alert: {alert}"))
    if night.alerts:
        raise click.exceptions.Exit(ALERT)
