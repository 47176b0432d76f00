"""A job file, read and validated."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from sddist.credentials import redact
from sddist.errors import InputError, suggestion
from sddist.spec import OPTIONS, Spec
from sddist.spec.option import Option
from sddist.spec.sections import Alerts, Kubernetes, Slurm, parse_key

DEFAULT_KEEP = 30
LARGEST_FILE = 1_000_000
LONGEST_QUOTE = 80
JOB_KEYS = {
    "input": Option("A file, folder, glob or URL to rank; repeatable.", many=True, metavar="PATH"),
    "out": Option("Folder or URL that holds the runs.", metavar="DIR"),
    "keep": Option(f"Runs to keep.  [default: {DEFAULT_KEEP}]", kind=int, least=1, metavar="N"),
}
KEYS = OPTIONS | JOB_KEYS
SECTIONS = {section.title: section for section in (Alerts, Slurm, Kubernetes)}


@dataclass(frozen=True)
class Job:
    settings: dict[str, Any]  # all that defines the job, with absolute paths
    spec: Spec

    @classmethod
    def read(cls, path: str, flags: Mapping[str, Any]) -> Self:
        try:
            settings = _validated(_toml(Path(path)), Path(path).absolute().parent)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        return cls.build(settings, flags)

    @classmethod
    def of_submission(cls, text: str, flags: Mapping[str, Any]) -> Self:
        try:
            settings = dict(json.loads(text))
        except (ValueError, TypeError) as error:
            raise InputError(f"The job's settings are damaged: {error}. Submit it anew.") from error
        return cls.build(settings, flags)

    @classmethod
    def build(cls, settings: Mapping[str, Any], flags: Mapping[str, Any]) -> Self:
        """Lay the flags that were given over a job's settings."""
        given = {name: value for name, value in flags.items() if value is not None}
        # A flag that says where to run replaces either way in which the file can say it.
        replaced = {"cluster", "scheduler"} if given.keys() & {"cluster", "scheduler"} else set()
        kept = {name: value for name, value in settings.items() if name not in replaced}
        merged = _validated(kept | given, Path())
        for name in "input", "out":
            if not merged.get(name):
                raise InputError(f'The job has no {name}. Add the line {name} = "..." at its top.')
        return cls(merged, Spec.build({k: v for k, v in merged.items() if k in OPTIONS}))

    @property
    def inputs(self) -> list[str]:
        return list(self.settings["input"])

    @property
    def out(self) -> str:
        return str(self.settings["out"])

    @property
    def keep(self) -> int:
        return int(self.settings.get("keep", DEFAULT_KEEP))

    @property
    def alerts(self) -> Alerts:
        return Alerts.build(self.settings.get(Alerts.title, {}))

    def cluster_settings(self) -> AbstractContextManager[object]:
        """Add the job's cluster tables to Dask's configuration, where the clusters look."""
        import dask.config

        return dask.config.set(
            {
                f"sddist.{title}.{name}": value
                for title in (Slurm.title, Kubernetes.title)
                for name, value in self.settings.get(title, {}).items()
            }
        )


def is_url(path: str) -> bool:
    return "://" in path


def _toml(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
        if len(text) > LARGEST_FILE:
            raise InputError("This is too large for a job file. Name the data in one, as `input`.")
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"Cannot read the job file: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError("A job file is UTF-8 text. Save it with that encoding.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"This is not TOML: {error}.{_faulty_line(text, error)} A line is key = value, with "
            "text in straight quotes; a Windows path needs single ones, as in 'C:\\data'."
        ) from error


def _faulty_line(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Quote the line with escapes, which show a pasted character that looks like a space."""
    if place := re.search(r"at line (\d+)", str(error)):
        line = redact(text.split("\n")[int(place[1]) - 1])
        return f" That line is {line[:LONGEST_QUOTE]!r}."
    return ""


def _validated(given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    settings = {}
    for name, value in given.items():
        if name in SECTIONS:
            SECTIONS[name].build(value)
            settings[name] = value
        elif name in KEYS:
            settings[name] = parse_key(name, KEYS[name], value)
        else:
            raise InputError(f"There is no key {name!r}.{suggestion(name, [*KEYS, *SECTIONS])}")
    if "input" in settings:
        settings["input"] = [_located("input", path, folder) for path in settings["input"]]
    for key in settings.keys() & {"out", "map"}:
        settings[key] = _located(key, settings[key], folder)
    return settings


def _located(key: str, path: str, folder: Path) -> str:
    # TOML reads the \t and \n of "data\table.csv" as a tab and a new line.
    if not path.strip() or re.search(r"[\x00-\x1f]", path):
        raise InputError(
            f"{key} takes a path or URL, not {path!r}. Backslashes need single quotes."
        )
    if is_url(path):
        return path
    return str((folder / (Path(path).expanduser() if path[:2] == "~/" else path)).absolute())
