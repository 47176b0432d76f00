"""The `sddist` program: the command, and the settings that only a process's owner may choose."""

import atexit
import gc
import multiprocessing
import os
import sys
import tempfile

from sddist.cli.main import main

LONGEST_SOCKET_FOLDER = 70  # a fork server's socket lies there, and its path may have 107 bytes


def program() -> None:
    # Looking for cycles among the libraries' objects costs half a second, at import and exit.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # runs use one; the rest spin at import
    if sys.platform == "linux" and len(os.fsencode(tempfile.gettempdir())) <= LONGEST_SOCKET_FOLDER:
        multiprocessing.set_start_method("forkserver")  # so that local workers share their imports
    main()


if __name__ == "__main__":
    program()
