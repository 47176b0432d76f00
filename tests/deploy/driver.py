"""Imported once by a fork server, so that each forked driver starts at its work."""

from sddist.nightly.job import Job
from sddist.nightly.night import run_job
from sddist.numerics import compile_all

compile_all()


def night(job_file, began):
    began.set()
    run_job(Job.read(job_file, {}))
