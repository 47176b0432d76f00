"""Click options, made from the job's description."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

import click

from sddist.spec import OPTIONS, Spec
from sddist.spec.option import flag

Command = TypeVar("Command", bound=Callable[..., Any])


def job_options(without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Add a flag for each option. A flag that is not given arrives as None."""

    def decorate(command: Command) -> Command:
        for name, option in reversed(OPTIONS.items()):
            if name in without:
                continue
            default = getattr(Spec, name)
            command = click.option(
                flag(name),
                type=click.Choice(option.choices) if option.choices else option.kind,
                metavar=option.metavar,
                multiple=option.many,
                callback=_gather if option.many else None,
                help=option.help + ("" if default in (None, ()) else f"  [default: {default}]"),
            )(command)
        return command

    return decorate


def out_option(required: bool) -> Callable[[Command], Command]:
    return click.option("--out", required=required, metavar="DIR", help="Folder for the result.")


def _gather(_: click.Context, flag: click.Parameter, values: tuple[str, ...]) -> Any:
    if not values:
        return None
    return ",".join(values) if OPTIONS[str(flag.name)].commas else values
