"""The `sddist` program: the command, and the settings that only a process's owner may choose."""

import atexit
import gc
import multiprocessing
import os
import sys

from sddist.cli.main import main
from sddist.clusters.memory import reuse_freed_memory

# A fork server's socket lies in the temporary folder, and a socket's path may have 107 bytes.
LONGEST_TEMPORARY_FOLDER = 70


def program() -> None:
    # Looking for cycles among the libraries' objects costs half a second, at import and exit.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    reuse_freed_memory()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # runs use one; the rest spin at import
    folders = (os.fsencode(os.environ.get(name, "")) for name in ("TMPDIR", "TEMP", "TMP"))
    if sys.platform == "linux" and max(map(len, folders)) <= LONGEST_TEMPORARY_FOLDER:
        multiprocessing.set_start_method("forkserver")  # so that local workers share their imports
    main()


if __name__ == "__main__":
    program()
