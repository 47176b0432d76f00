"""`python -m tests.deploy.pausing STAGE ARGUMENTS` runs sddist, and waits before that stage.

It goes on at SIGUSR1, so that a test's fault falls within the run however fast the machine is.
Blocks are small and rows move by Dask's shuffle, as those of a long table do.
"""

import signal
import sys
import threading

from sddist.cli.main import main
from sddist.engine import layout, shuffle
from sddist.progress import Progress


def pause_before(name):
    stage, released = Progress.stage, threading.Event()
    signal.signal(signal.SIGUSR1, lambda *_: released.set())

    def paused(progress, coming):
        if coming == name:
            print("paused", flush=True)
            released.wait()
        return stage(progress, coming)

    Progress.stage = paused


if __name__ == "__main__":
    layout.FEWEST_BLOCK_ROWS, shuffle.MOST_PARCEL_TASKS = 2000, 0
    pause_before(sys.argv.pop(1))
    main()
