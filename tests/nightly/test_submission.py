import json
import re
import shlex
import sys

import pytest
import yaml
from click.testing import CliRunner

from sddist.cli.main import main
from sddist.nightly.job import Job
from tests.nightly.jobs import SDDIST, run, write_job

AWKWARD = 'it\'s "$(HOME)" `id` $$ é\n#SBATCH --x'
IMAGE = '[kubernetes]\nimage = "sddist:1"\n'


def submit(job, *flags):
    return CliRunner().invoke(main, ["submit", str(job), "--dry-run", *flags])


def job_in(command):
    (settings,) = (word for word in command if word.startswith("--submitted="))
    return Job.build(json.loads(settings.partition("=")[2]), {})


def test_an_sbatch_script_carries_the_whole_job_as_text(tmp_path):
    tables = '[slurm]\npartition = "night"\n[alerts]\nq_below = 0.05\n'
    job = write_job(tmp_path, tables, reference=AWKWARD, deadline="2h", workers=3)
    *header, command = submit(job, "--cluster=slurm", "--force").stdout.splitlines()

    assert all(line.startswith("#") for line in header)
    wanted = {"#SBATCH --partition=night", "#SBATCH --time=121", "#SBATCH --cpus-per-task=3"}
    assert wanted <= set(header)
    assert job_in(shlex.split(command)) == Job.read(job, {"cluster": "slurm"})
    assert {"--force", "--cluster=local"} <= set(shlex.split(command))


def test_a_daskjob_carries_the_whole_job_as_text(tmp_path):
    tables = IMAGE + f'claim = "registry"\nmount = "{tmp_path}"\nservice_account = "writer"\n'
    job = write_job(tmp_path, tables, reference=AWKWARD, cluster="kubernetes", deadline="1h")
    done = submit(job)
    spec = yaml.safe_load(done.stdout)["spec"]

    runner = spec["job"]["spec"]
    command = runner["containers"][0]["command"]
    assert job_in(command) == Job.read(job, {})
    assert "$" not in "".join(command)
    assert (runner["restartPolicy"], runner["activeDeadlineSeconds"]) == ("Never", 3660)
    for pod in (runner, spec["cluster"]["spec"]["worker"]["spec"]):
        assert pod["serviceAccountName"] == "writer"
        assert {"name": "data", "mountPath": str(tmp_path)} in pod["containers"][0]["volumeMounts"]
    assert done.stderr == ""


@pytest.mark.parametrize("stem", ["2024 Stops_é", "x" * 100, "日本"])
def test_any_file_name_gives_a_fresh_name_that_kubernetes_takes(stem, tmp_path):
    job = write_job(tmp_path, IMAGE, cluster="kubernetes").rename(tmp_path / f"{stem}.toml")
    names = {yaml.safe_load(submit(job).stdout)["metadata"]["name"] for _ in range(3)}
    assert len(names) > 1
    assert re.fullmatch(r"[a-z][a-z0-9-]{,22}-\d{8}-\d{4}-[0-9a-f]{4}", names.pop())


def test_paths_that_the_pods_do_not_share_are_called_out(tmp_path):
    job = write_job(tmp_path, IMAGE, input="s3://bucket/in", cluster="kubernetes")
    (warning,) = submit(job).stderr.splitlines()
    assert f"{tmp_path / 'out'} is neither a URL nor on the volume" in warning


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "Say where to submit"),
        ({"cluster": "kubernetes"}, "Name an image"),
        ({"cluster": "slurm", "out": "sftp://me:hunter2@127.0.0.1/out"}, "holds credentials"),
    ],
)
def test_what_cannot_be_submitted_is_refused(keys, message, tmp_path):
    done = submit(write_job(tmp_path, **keys))
    assert done.exit_code == 2
    assert message in done.stderr
    assert "hunter2" not in done.output


def test_without_slurm_the_message_says_where_to_run(tmp_path):
    done = run(*SDDIST, "submit", write_job(tmp_path, cluster="slurm"), env={"PATH": str(tmp_path)})
    assert done.returncode == 1
    assert "login node" in done.stderr


def test_a_missing_extra_is_named(tmp_path):
    script = "import sys; sys.modules['kr8s'] = None; from sddist.cli.main import main; main()"
    job = write_job(tmp_path, IMAGE, cluster="kubernetes")
    done = run(sys.executable, "-c", script, "submit", job, "--wait")
    assert done.returncode == 2
    assert "`kubernetes` extra" in done.stderr


STUDY = {
    "location": ["state", "county, name"],
    "where": [f"note <> '{AWKWARD}'", "age >= 18"],
    "na": ["age=999"],
    "negative": [""],
    "time": "days",
    "horizon": 365,
    "direction": "higher",
    "map": "shapes/$counties.geojson",
}
DERIVED = "[derive]\nz = \"replace(price, '$', '')\"\n\"a b\" = 'z * 2'\n"


@pytest.mark.parametrize("cluster", ["slurm", "kubernetes"])
def test_a_study_survives_as_text_and_in_order(tmp_path, cluster):
    job = write_job(tmp_path, IMAGE + DERIVED, cluster=cluster, **STUDY)
    text = submit(job).stdout
    if cluster == "slurm":
        command = shlex.split(text.splitlines()[-1])
    else:
        command = yaml.safe_load(text)["spec"]["job"]["spec"]["containers"][0]["command"]
    spec = job_in(command).spec

    assert spec == Job.read(job, {}).spec
    assert spec.derivations() == [("z", "replace(price, '$', '')"), ("a b", "z * 2")]
    assert (spec.location, spec.where[0]) == (("state", "county, name"), STUDY["where"][0])
    assert spec.map == str(tmp_path / STUDY["map"])
