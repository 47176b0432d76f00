"""The `sddist` command, and the one place where errors become exit codes."""

import logging
import sys
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from typing import Any

import click

from sddist.cli.help import Grouped
from sddist.cli.streams import Forgiving
from sddist.cli.supervision import Stopped, log_as
from sddist.errors import InputError, RunError
from sddist.version import __version__

log = logging.getLogger("sddist")

COMMANDS = ("demo", "check", "rank", "compare", "report", "run", "submit")
FAILED, BAD_INPUT = 1, 2


class Commands(click.Group):
    def main(self, *arguments: Any, **keywords: Any) -> Any:
        with redirect_stdout(Forgiving.of(sys.stdout)), redirect_stderr(Forgiving.of(sys.stderr)):
            return super().main(*arguments, **keywords)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command = getattr(import_module(f"sddist.cli.{cmd_name}"), cmd_name)
        for parameter in command.params:
            if parameter.name == "log_format":
                parameter.callback = _log_from_the_start
        return Grouped.of(command)

    def invoke(self, ctx: click.Context) -> Any:
        log_as("text")
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except InputError as error:
            log.error("%s", error)
            raise click.exceptions.Exit(BAD_INPUT) from error
        except (RunError, Stopped, OSError) as error:
            log.error("%s", error)
        except MemoryError:
            log.error("Out of memory. Use --cluster local, whose workers spill to disk.")
        except Exception:
            log.exception("This is a fault in sddist. Please report it, with what follows.")
        raise click.exceptions.Exit(FAILED)


def _log_from_the_start(_: click.Context, __: click.Parameter, log_format: str | None) -> Any:
    """Apply --log-format as it is parsed, so that it covers errors in the other options."""
    log_as(log_format or "text")
    return log_format


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="sddist")
def main() -> None:
    """Rank locations by how differently an outcome works for two groups.

    \b
    Examples:
      sddist demo
      sddist check stops.csv --location county --group race --outcome searched
      sddist rank stops.csv --location county --group race --outcome searched --out result
      sddist run nightly.toml

    Exit codes: 0 done, 1 the run failed, 2 bad input or usage, 3 done and an alert fired.
    """
