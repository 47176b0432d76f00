"""The tables of a job file. None of them changes a score."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

from sddist.errors import InputError, suggestion
from sddist.spec.option import Option, flag, option


def parse_key(name: str, declared: Option, value: Any) -> Any:
    """Validate a value from a job file, where options are spelled as keys and not as flags."""
    try:
        return declared.parse(name, value)
    except InputError as error:
        raise InputError(str(error).replace(flag(name), name, 1)) from error


@dataclass(frozen=True, kw_only=True)
class Section:
    title: ClassVar[str]
    # Values end up in scripts and manifests, so each must have the shape of what it names.
    shapes: ClassVar[Mapping[str, tuple[str, str]]] = {}

    @classmethod
    def build(cls, given: Any) -> Self:
        if not isinstance(given, Mapping):
            raise InputError(f"{cls.title} is a table: write [{cls.title}], and its keys below.")
        declared = {field.name: field.metadata["option"] for field in fields(cls)}
        values = {}
        for name, value in given.items():
            if name not in declared:
                raise InputError(
                    f"[{cls.title}] has no key {name!r}.{suggestion(name, declared)} Its keys are "
                    f"{', '.join(declared)}. Other options go above the first table."
                )
            values[name] = parse_key(f"{cls.title}.{name}", declared[name], value)
            if name in cls.shapes:
                cls._check_shape(name, values[name])
        return cls(**values)

    @classmethod
    def configured(cls) -> Self:
        """Read the section from Dask's configuration, to which a job file adds its own."""
        import dask.config

        given = dask.config.get(f"sddist.{cls.title}", {})
        return cls.build({name.replace("-", "_"): value for name, value in given.items()})

    @classmethod
    def _check_shape(cls, name: str, value: str | tuple[str, ...]) -> None:
        pattern, example = cls.shapes[name]
        for text in [value] if isinstance(value, str) else value:
            if not re.fullmatch(pattern, text):
                raise InputError(f"{cls.title}.{name} looks like {example!r}, not {text!r}.")


@dataclass(frozen=True, kw_only=True)
class Alerts(Section):
    title = "alerts"

    score_above: float | None = option(None, "A score's size is above this.", kind=float, least=0)
    q_below: float | None = option(None, "A q-value is below this.", kind=float, least=0, most=1)
    entered_top: int | None = option(None, "A location entered the top N.", kind=int, least=1)
    risen_at_least: int | None = option(
        None, "This many locations rose by more than their uncertainty.", kind=int, least=1
    )
    gone_at_least: int | None = option(
        None, "This many locations are no longer ranked.", kind=int, least=1
    )


@dataclass(frozen=True, kw_only=True)
class Slurm(Section):
    title = "slurm"
    shapes: ClassVar = {
        "partition": (r"[\w.,-]+", "batch"),
        "account": (r"[\w.@/-]+", "health"),
        "interface": (r"\w[\w.:-]*", "eth0"),
        "directives": (r"--[a-z-]+(=[^\x00-\x1f'\"\\]+)?", "--qos=normal"),
    }

    partition: str | None = option(None, "Partition of every job.")
    account: str | None = option(None, "Account to charge.")
    interface: str | None = option(None, "Network interface over which the nodes talk.")
    directives: tuple[str, ...] = option((), "Further sbatch options.", many=True)


OBJECT_NAME = r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?"


@dataclass(frozen=True, kw_only=True)
class Kubernetes(Section):
    title = "kubernetes"
    shapes: ClassVar = {
        "image": (r"\w[\w./:@-]*", "registry.example/sddist:1"),
        "namespace": (OBJECT_NAME, "sddist"),
        "service_account": (OBJECT_NAME, "bucket-writer"),
        "secret": (OBJECT_NAME, "sddist-storage"),
        "claim": (OBJECT_NAME, "registry-data"),
        "mount": (r"/[^\x00-\x1f:]+", "/data"),
    }

    image: str | None = option(None, "Image with the same version of sddist.")
    namespace: str | None = option(None, "Namespace. By default that of the current context.")
    service_account: str | None = option(None, "Service account of every Pod.")
    secret: str | None = option(None, "Secret whose keys become every Pod's environment.")
    claim: str | None = option(None, "PersistentVolumeClaim that every Pod mounts.")
    mount: str = option("/data", "Where the claim is mounted.")
