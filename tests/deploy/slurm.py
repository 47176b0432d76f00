"""A real Slurm cluster of one node."""

import os
import socket

from tests.deploy.network import require
from tests.nightly.jobs import until


def start_slurm(network):
    require("munged", "slurmctld", "slurmd", "sbatch")
    folder, host = network.folder, socket.gethostname().partition(".")[0]
    key = folder / "munge.key"
    key.write_bytes(os.urandom(128))
    key.chmod(0o600)
    files = {"key-file": key, "socket": folder / "munge"}
    files |= {f"{name}-file": folder / f"munge.{name}" for name in ("pid", "seed")}
    options = [f"--{name}={path}" for name, path in files.items()]
    network.start("munged", "munged", "--foreground", "--force", *options)
    until(files["socket"].exists, "munged")

    settings = {
        "ClusterName": "test",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "AuthInfo": f"socket={files['socket']}",
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdPidFile": folder / "slurmd.pid",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "MpiDefault": "none",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU_Memory",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        # The node claims more than the machine has, to hold a driver and its workers at once.
        "SlurmdParameters": "config_overrides",
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000",
        "PartitionName": "batch Nodes=ALL Default=YES",
    }
    lines = [f"{name}={value}" for name, value in settings.items()]
    lines.append("PartitionName=closed Nodes=ALL State=DOWN")
    (folder / "spool").mkdir()
    (folder / "slurm.conf").write_text("\n".join(lines) + "\n")
    network.environment["SLURM_CONF"] = str(folder / "slurm.conf")
    network.start("slurmctld", "slurmctld", "-D")
    network.start("slurmd", "slurmd", "-D")
    until(lambda: "idle\n" in network.run("sinfo", "-h", "-o%T").stdout, "the Slurm node")
