"""`python -m tests.deploy.pausing STAGE ARGUMENTS` runs sddist, and waits before that stage.

It goes on at SIGUSR1, so that a test's fault falls within the run however fast the machine is.
As for a long table, there are many pieces and blocks, and rows move by Dask's shuffle.
"""

import signal
import sys
import threading

from sddist.cli.main import main
from sddist.engine import layout, shuffle
from sddist.progress import Progress
from sddist.tables import source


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
    source.PIECE_ROWS = 3000
    layout.SMALLEST_BLOCK_BYTES = 100_000
    shuffle.MOST_PARCEL_TASKS = 0
    pause_before(sys.argv.pop(1))
    main()
