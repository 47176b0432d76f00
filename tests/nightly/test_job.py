from pathlib import Path

import pytest

from sddist.errors import InputError
from sddist.nightly.job import Job
from sddist.spec.sections import Slurm
from tests.nightly.jobs import job_text, write_job

TOP = Path(__file__).parents[2]
EXAMPLES = sorted([*TOP.glob("jobs/*.toml"), *TOP.glob("deploy/*/*.toml")])


def test_paths_are_relative_to_the_file_and_flags_to_the_shell(tmp_path, monkeypatch):
    monkeypatch.chdir(TOP)
    path = write_job(tmp_path, input=["a/*.csv", "s3://bucket/b", "/c.csv"], min_rows=50, keep=3)
    job = Job.read(path, {"out": "elsewhere", "min_rows": 60, "seed": None})

    assert job.inputs == [str(tmp_path / "a/*.csv"), "s3://bucket/b", "/c.csv"]
    assert job.out == str(TOP / "elsewhere")
    assert (job.spec.min_rows, job.spec.seed, job.keep) == (60, 0, 3)


def test_a_flag_that_says_where_to_run_replaces_the_files_choice(tmp_path):
    job = Job.read(write_job(tmp_path, cluster="slurm"), {"scheduler": "tcp://127.0.0.1:1"})
    assert (job.spec.cluster, job.spec.scheduler) == ("auto", "tcp://127.0.0.1:1")
    job = Job.read(write_job(tmp_path, scheduler="tcp://127.0.0.1:1"), {"cluster": "threads"})
    assert (job.spec.cluster, job.spec.scheduler) == ("threads", None)


def test_a_file_as_notepad_saves_it_is_the_same_job(tmp_path):
    path = write_job(tmp_path, "[alerts]\nq_below = 0.05\n")
    plain = Job.read(path, {})
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert Job.read(path, {}) == plain


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (job_text(locaton="a"), "no key 'locaton'. Did you mean 'location'"),
        (job_text(**{"min-rows": 5}), "Did you mean 'min_rows'"),
        (job_text("[alert]\n"), "Did you mean 'alerts'"),
        (job_text(cluster="kubernets"), "cluster is one of .* Did you mean 'kubernetes'"),
        (job_text(min_rows="30"), ": min_rows takes a whole number"),
        (job_text(keep=0), "keep takes a whole number from 1"),
        (job_text(deadline="soon"), "deadline takes a time"),
        (job_text(input=[]), "has no input"),
        (job_text(out=""), "out takes a path"),
        (job_text(alerts=True), r"write \[alerts\]"),
        (job_text("[alerts]\nq_bellow = 0.1\n"), "Did you mean 'q_below'"),
        (job_text("[alerts]\nq_below = 5\n"), "alerts.q_below takes a number from 0 up to 1"),
        (job_text("[slurm]\nworkers = 2\n"), "above the first table"),
        (job_text('[slurm]\npartition = "a\\nrm x"\n'), "slurm.partition looks like"),
        (job_text('[slurm]\ndirectives = ["--a=b\\nrm x"]\n'), "slurm.directives looks like"),
        (job_text('[kubernetes]\nnamespace = "../a"\n'), "kubernetes.namespace looks like"),
        ('input = "C:\\data\\x.csv"\n', "line 1.*single ones"),
        ('out = "a"\ninput\xa0= "s3://me:pw@b"\n', r"""line is 'input\\xa0= "s3://\*\*\*@b"'"""),
        ('input = "data\\table.csv"\n', "single quotes"),
        ("", "has no input"),
    ],
)
def test_a_bad_job_is_refused_with_the_remedy(text, message, tmp_path):
    (tmp_path / "job.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Job.read(tmp_path / "job.toml", {})


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(InputError, match=r"job\.toml: Cannot read"):
        Job.read(tmp_path / "job.toml", {})
    (tmp_path / "job.toml").write_text(job_text(), encoding="utf-16")
    with pytest.raises(InputError, match=r"job\.toml: .*UTF-8"):
        Job.read(tmp_path / "job.toml", {})


@pytest.mark.parametrize("text", ["{", "3"])
def test_a_damaged_submission_is_refused(text):
    with pytest.raises(InputError, match="Submit it anew"):
        Job.of_submission(text, {})


def test_cluster_tables_are_laid_over_dasks_configuration(tmp_path):
    import dask.config

    job = Job.read(write_job(tmp_path, '[slurm]\npartition = "night"\n'), {})
    with dask.config.set({"sddist.slurm": {"partition": "day", "account": "health"}}):
        with job.cluster_settings():
            assert Slurm.configured() == Slurm(partition="night", account="health")
        assert Slurm.configured().partition == "day"


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: str(path.relative_to(TOP)))
def test_the_shipped_jobs_are_valid(path):
    assert Job.read(path, {}).spec.outcome
