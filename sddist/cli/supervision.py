"""What surrounds a command's work: its log, its deadline, and a clean stop on a signal."""

import json
import logging
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from sddist.clusters.workers import start_fork_server
from sddist.credentials import redact
from sddist.notices.quoting import printable_lines
from sddist.spec.placement import Placement

log = logging.getLogger("sddist")

# Under the 30 s that Kubernetes and Slurm allow by default between SIGTERM and SIGKILL.
CLEAN_UP_SECONDS = 25.0


class Stopped(BaseException):
    """Unwinds the work. It is no Exception, so that no library's retry loop swallows it."""


class LogLines(logging.Handler):
    def __init__(self, log_format: str) -> None:
        super().__init__()
        self._as_json = log_format == "json"

    def emit(self, record: logging.LogRecord) -> None:
        # Other libraries log faults that they recover from. The rest reach us as exceptions.
        if record.name.partition(".")[0] not in (log.name, "py"):
            return
        message, level = record.getMessage(), record.levelname.lower()
        if record.exc_info:
            message += "\n" + "".join(traceback.format_exception(*record.exc_info))
        message = printable_lines(redact(message))
        if self._as_json:
            time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            message = json.dumps({"time": time, "level": level, "message": message})
        elif record.levelno > logging.INFO:
            message = f"{level.capitalize()}: {message}"
        with suppress(OSError, ValueError):  # a closed log is no reason to lose the run
            # Looked up each time, since progress bars replace it.
            sys.stderr.write(message + "\n")
            sys.stderr.flush()


def log_as(log_format: str) -> None:
    """Send sddist's log to standard error. As JSON, Python's warnings go the same way."""
    root = logging.getLogger()
    root.handlers = [handler for handler in root.handlers if not isinstance(handler, LogLines)]
    root.addHandler(LogLines(log_format))
    logging.captureWarnings(log_format == "json")
    log.setLevel(logging.INFO)


@contextmanager
def supervised(spec: Placement) -> Iterator[None]:
    """Raise Stopped in the work at its deadline, on SIGTERM or Ctrl-C, or on a hang-up."""
    log_as(spec.log_format)
    if spec.cluster == "local":
        start_fork_server()
    reasons: list[str] = []

    def begin_stopping(reason: str) -> None:
        reasons.append(reason)
        # Never cancelled: a thread that is stuck can also hold up the interpreter's exit.
        _after(CLEAN_UP_SECONDS, lambda: _abandon(reason))

    def on_signal(number: int, _: object) -> None:
        if not reasons:
            begin_stopping(f"Stopped by {signal.Signals(number).name}.")
        elif unwinding.is_set():
            if number == signal.SIGINT:
                _abandon(reasons[0])
            return
        unwinding.set()
        raise Stopped(reasons[0])

    def on_deadline() -> None:
        begin_stopping(f"Stopped at the deadline of {spec.deadline}. Raise --deadline.")
        _signal_main_thread()

    unwinding = threading.Event()
    previous = {number: signal.signal(number, on_signal) for number in _stop_signals()}
    timer = spec.deadline_seconds and _after(spec.deadline_seconds, on_deadline)
    try:
        yield
    except Exception as error:
        if reasons:  # a library broke on being interrupted
            raise Stopped(reasons[0]) from error
        raise
    finally:
        if timer:
            timer.cancel()
        for number, handler in previous.items():
            signal.signal(number, handler)


def _stop_signals() -> list[signal.Signals]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    return numbers


def _after(seconds: float, action: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer


def _signal_main_thread() -> None:
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGTERM)
    else:  # only a signal sent to the thread itself breaks its wait
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _abandon(reason: str) -> None:
    log.error("%s Exiting before the clean-up has finished.", reason)
    os._exit(1)
