import json
import shutil
from pathlib import Path

import pytest

from tests.deploy.kubernetes import NAMESPACE, ControlPlane, Kubelet
from tests.deploy.tls import certificate, dask_tls
from tests.nightly.jobs import SDDIST, assert_same_ranking, job_text, until, write_job

pytestmark = pytest.mark.servers

BASE = Path(__file__).parents[2] / "deploy" / "kubernetes"
IMAGE = '[kubernetes]\nimage = "sddist:test"\n'
ON_KUBERNETES = {"cluster": "kubernetes", "workers": 2, "memory_limit": "1GB"}
OWNED = "daskjobs,daskclusters,daskworkergroups,deployments,services,pods"


@pytest.fixture(scope="module")
def plane(network):
    plane = ControlPlane(network)
    plane.kubectl("apply", "-k", BASE)
    # Or a test that runs at two in the morning would start a second job.
    plane.kubectl("patch", "cronjob", "sddist-nightly", '--patch={"spec": {"suspend": true}}')
    return plane


@pytest.fixture
def kubelet(plane):
    yield Kubelet(plane)

    def is_cleared():
        """The operator may still be making a deleted job's parts, which then have no owner."""
        plane.kubectl("delete", f"jobs,{OWNED}", "--all", "--wait=false", "--ignore-not-found")
        return not plane.get(OWNED)

    # Pods go in the background, and the next test's kubelet would run them again.
    until(is_cleared, "the Pods to be collected", 1)


def left_over(plane):
    objects = plane.get(OWNED)
    labels = [each["metadata"].get("labels", {}).get("app.kubernetes.io/name") for each in objects]
    return [each for each, label in zip(objects, labels, strict=True) if label != "sddist-launcher"]


def one_night(plane, kubelet, folder, **keys):
    """Start the shipped CronJob on a job file for this folder, and return its Job's conditions."""
    base = shutil.copytree(BASE, plane.network.folder / "base", dirs_exist_ok=True)
    paths = {"input": folder / "registry.csv", "out": folder / "out"}
    (base / "nightly.toml").write_text(job_text(**paths, **ON_KUBERNETES, **keys))
    plane.kubectl("apply", "-k", base)
    plane.kubectl("create", "job", "tonight", "--from=cronjob/sddist-nightly")

    def outcome():
        conditions = plane.get("jobs")[0]["status"].get("conditions", ())
        return {each["type"] for each in conditions} & {"Complete", "Failed"}

    ended = kubelet.until(outcome, "the launcher")
    kubelet.until(lambda: not left_over(plane), "the teardown")
    (launcher,) = (name for name in kubelet.seen if name.startswith("tonight"))
    return ended, kubelet.exit_codes[launcher], plane.network.log(launcher)


def test_the_cronjob_ranks_like_a_local_run_and_tears_down(plane, kubelet, folder, local_ranking):
    ended, code, log = one_night(plane, kubelet, folder)

    assert (ended, code) == ({"Complete"}, 0), log
    assert "refused" not in log
    assert_same_ranking(folder / "out", local_ranking)
    (runner,) = (name for name in kubelet.seen if name.endswith("-runner"))
    assert "workers: 2" in plane.network.log(runner)

    (policy,) = plane.get("networkpolicies")
    guarded = policy["spec"]["podSelector"]["matchLabels"].items()
    pods = [pod for name, pod in kubelet.seen.items() if not name.startswith("tonight")]
    assert len(pods) == 4
    for pod in pods:
        assert guarded <= pod["metadata"]["labels"].items()
        assert pod["spec"]["containers"][0]["image"].startswith("registry.example/sddist:")


def test_a_failed_job_fails_the_cronjob_with_its_own_code_and_tears_down(plane, kubelet, folder):
    ended, code, log = one_night(plane, kubelet, folder, outcome="no such column")

    assert (ended, code) == ({"Failed"}, 2), log
    assert not (folder / "out" / "latest.json").exists()


def test_workers_on_kubernetes_speak_tls_and_rank_alike(plane, kubelet, folder, local_ranking):
    tls = dask_tls(*(path.read_text() for path in certificate(plane.network)))
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "tls"}, "stringData": tls}
    plane.kubectl("create", "-f", "-", input=json.dumps(secret))

    job = write_job(folder, IMAGE + 'secret = "tls"\n', **ON_KUBERNETES)
    inside = tls | {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}
    driver = plane.network.start("driver", *SDDIST, "run", job, env=inside)
    kubelet.until(lambda: driver.poll() is not None, "the run")

    assert driver.returncode == 0, plane.network.log("driver")
    assert "Connected to tls://127.1.0." in plane.network.log("driver")
    assert_same_ranking(folder / "out", local_ranking)
    kubelet.until(lambda: not left_over(plane), "the teardown")


@pytest.mark.parametrize("command", [["run"], ["submit", "--wait"]])
def test_sigterm_removes_what_was_created(plane, folder, command):
    job = write_job(folder, IMAGE, **ON_KUBERNETES)
    driver = plane.network.start("driver", *SDDIST, *command, job)
    until(lambda: len(plane.get("deployments")) == 3, "a scheduler and two workers", 1)
    driver.terminate()

    assert driver.wait() == 1
    until(lambda: not left_over(plane), "the teardown", 1)


def test_submitting_clears_only_long_finished_submissions(plane, folder):
    # No operator watches this namespace, so the DaskJobs stay as the test leaves them.
    plane.kubectl("create", "namespace", "idle")
    job = write_job(folder, IMAGE + 'namespace = "idle"\n', **ON_KUBERNETES)
    old, unfinished = (plane.network.output(*SDDIST, "submit", job).strip() for _ in range(2))
    status = {"status": {"jobStatus": "Successful", "endTime": "2020-01-01T00:00:00Z"}}
    patch = ["--subresource=status", "--type=merge", f"--patch={json.dumps(status)}"]
    plane.kubectl("patch", "daskjob", old, "--namespace=idle", *patch)
    new = plane.network.output(*SDDIST, "submit", job).strip()

    names = plane.kubectl("get", "daskjobs", "--namespace=idle", "--output=name").split()
    assert {name.partition("/")[2] for name in names} == {unfinished, new}


def test_the_next_submission_clears_a_job_whose_runner_was_deleted(plane, kubelet, folder):
    job = write_job(folder, IMAGE, **ON_KUBERNETES)
    orphan = plane.network.output(*SDDIST, "submit", job).strip()
    until(lambda: "jobRunnerPodName" in plane.get("daskjobs")[0].get("status", {}), "a runner", 1)
    plane.kubectl("delete", "pod", f"{orphan}-runner")
    assert "endTime" not in plane.get("daskjobs")[0]["status"]
    new = plane.network.output(*SDDIST, "submit", job).strip()

    assert [each["metadata"]["name"] for each in plane.get("daskjobs")] == [new]
    until(lambda: orphan not in str(plane.get("deployments")), "its workers to go", 1)


@pytest.mark.parametrize(
    "request_", ["get secrets", "create pods", "delete pods", "create daskclusters"]
)
def test_the_launcher_may_do_no_more_than_it_needs(plane, request_):
    launcher = f"--as=system:serviceaccount:{NAMESPACE}:sddist-launcher"
    answer = plane.network.run("kubectl", "auth", "can-i", *request_.split(), launcher)
    assert answer.stdout.strip() == "no"
