"""The record of a run, as `run.json` and `Result.run` hold it. docs/outputs.md has each key."""

from typing import Any, NotRequired, TypedDict

from sddist.notices import CodedNotice

FORMAT_VERSION = 1
# Raise this whenever the same table and options come to give other figures. Nights that were made
# by different methods are not compared, since every location would seem to have moved.
METHOD_VERSION = 4


class Input(TypedDict):
    names: list[str]
    fingerprint: str


class RowCounts(TypedDict):
    read: int
    used: int
    left_out: dict[str, int]  # by reason


class OutcomeValues(TypedDict):
    positive: list[str]
    negative: list[str]


class SpareColumn(TypedDict):
    """A column that is no feature, though it has no role."""

    name: str
    reason: str


class NightNotices(TypedDict):
    opening: list[CodedNotice]
    notes: list[CodedNotice]
    alerts: list[CodedNotice]


class Nightly(TypedDict):
    """What a scheduled job adds. The texts obey `suppress_below`, and the `notices` are exact."""

    id: str
    previous: str | None
    notes: list[str]
    alerts: list[str]
    notices: NightNotices
    rules: dict[str, Any]
    key: NotRequired[str]  # a digest of all that the figures depend on


class Run(TypedDict):
    format_version: int
    method_version: int
    versions: dict[str, str]
    options: dict[str, Any]
    placement: dict[str, Any]
    input: Input
    rows: RowCounts
    columns: list[dict[str, Any]]
    spare_columns: list[SpareColumn]
    outcome: OutcomeValues
    expression_types: dict[str, Any]
    encoding: dict[str, Any]
    adjustment: dict[str, Any]
    warnings: list[str]
    # The same warnings, worded without counts. They are stored so that a later release can show
    # them under any threshold without knowing today's codes.
    shareable_warnings: list[str]
    notices: list[CodedNotice]
    seconds: dict[str, float]
    bootstrap: NotRequired[list[float]]
    nightly: NotRequired[Nightly]
    files: NotRequired[list[str]]  # this and the next two are added when it is written
    share: NotRequired[list[str]]
    checksums: NotRequired[dict[str, str]]
