import json
import sys
from pathlib import Path

import deltalake
import pandas as pd
import pytest

import sddist
from tests.deploy.network import kill
from tests.nightly.jobs import ROLE_FLAGS, SDDIST, assert_same_ranking, registry, until

pytestmark = pytest.mark.servers

JOB = Path(__file__).parents[2] / "jobs" / "s3.toml"
FLAKY = Path(__file__).with_name("flaky.py")
CREDENTIALS = {"AWS_ACCESS_KEY_ID": "dummy-key-id", "AWS_SECRET_ACCESS_KEY": "dummy-secret-key"}


def s3fs(network, call):
    return network.output(sys.executable, "-c", f"import s3fs; s3fs.S3FileSystem().{call}")


@pytest.fixture(scope="module")
def s3(network):
    network.environment |= CREDENTIALS | {"AWS_ENDPOINT_URL": "http://127.0.0.1:5000"}
    network.start("moto", "moto_server", "-H", "127.0.0.1", "-p", "5000")
    until(lambda: "Running on" in network.log("moto"), "the S3 server")
    s3fs(network, "mkdir('your-bucket')")
    return network


def test_two_nights_from_and_to_a_bucket_on_worker_processes(s3, tmp_path, local_ranking):
    log = ""
    for table, code in [(registry({"005": -3.0}), 0), (registry(), 3)]:
        table.to_parquet(tmp_path / "all.parquet")
        s3fs(s3, f"put_file('{tmp_path}/all.parquet', 'your-bucket/registry/all.parquet')")
        done = s3.run(*SDDIST, "run", JOB)
        assert done.returncode == code, done.stdout + done.stderr
        log += done.stderr
    assert "nothing was computed" in s3.run(*SDDIST, "run", JOB).stdout
    s3fs(s3, f"get('your-bucket/sddist', '{tmp_path}/out', recursive=True)")

    out = tmp_path / "out"
    assert {path.name for path in out.iterdir()} == {"latest.json", "runs"}
    assert_same_ranking(out, local_ranking)
    first, second = sorted((out / "runs").iterdir())
    moves = pd.read_csv(second / "changes.csv").set_index("location")
    # On the first night, county 5's group had so few events that the job hides it.
    assert 0 < sddist.load(first).ranking.set_index("location")["events_group"]["005"] < 11
    assert moves.loc[[1, 5], "change"].tolist() == ["risen", "hidden"]
    messages = [json.loads(line)["message"] for line in log.splitlines()]
    assert sum(message.endswith("workers: 2.") for message in messages) == 2
    written = log + (second / "run.json").read_text()
    assert not any(secret in written for secret in CREDENTIALS.values())


def test_a_result_in_a_bucket_is_replaced_and_loaded(s3, folder):
    for _ in range(2):
        s3.output(*SDDIST, "rank", folder / "registry.csv", *ROLE_FLAGS, "--out=s3://your-bucket/a")
    script = "import sddist; print(sddist.load('s3://your-bucket/a').ranking.location[0])"
    assert s3.output(sys.executable, "-c", script) == "001\n"


def test_a_missing_bucket_is_refused_and_not_created(s3, folder):
    done = s3.run(*SDDIST, "rank", folder / "registry.csv", *ROLE_FLAGS, "--out=s3://absent/a")
    assert done.returncode == 2
    assert "s3://absent/a: The specified bucket does not exist" in done.stderr


def test_a_delta_table_in_a_bucket(s3, tmp_path, local_ranking):
    for table in registry(seed=1), registry():
        deltalake.write_deltalake(tmp_path / "t", table, mode="overwrite", partition_by=["stage"])
    s3fs(s3, f"put('{tmp_path}/t', 'your-bucket/lake', recursive=True)")
    pattern, region = "s3://your-bucket/lake/*/*.parquet", {"AWS_REGION": "us-east-1"}
    s3.output(*SDDIST, "rank", pattern, *ROLE_FLAGS, f"--out={tmp_path}/out", env=region)
    assert_same_ranking(tmp_path / "out", local_ranking)


@pytest.mark.parametrize("fault", ["500", "503", "drop"])
def test_a_passing_fault_is_retried_and_a_lasting_one_exits_1(s3, tmp_path, local_ranking, fault):
    registry().to_parquet(tmp_path / "t.parquet")
    s3fs(s3, f"put_file('{tmp_path}/t.parquet', 'your-bucket/t.parquet')")
    rank = [*SDDIST, "rank", "s3://your-bucket/t.parquet", *ROLE_FLAGS, f"--out={tmp_path}/out"]
    env = {"AWS_ENDPOINT_URL": "http://127.0.0.1:5001", "AWS_MAX_ATTEMPTS": "2"}
    for failures, code in ("1", 0), ("1000", 1):
        proxy = s3.start("proxy", sys.executable, FLAKY, "5001", "5000", fault, failures)
        until(lambda: "ready" in s3.log("proxy"), "the proxy")
        done = s3.run(*rank, env=env)
        kill(proxy)
        assert done.returncode == code, done.stderr
        assert "failed one" in s3.log("proxy")
    assert "Cannot reach s3://your-bucket/t.parquet" in done.stderr
    assert_same_ranking(tmp_path / "out", local_ranking)
