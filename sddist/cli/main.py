"""The `sddist` command."""

from importlib import import_module

import click

from sddist.version import __version__

COMMANDS = ("demo", "check", "rank", "compare", "run", "submit")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"sddist.cli.{cmd_name}"), cmd_name)
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="sddist")
def main() -> None:
    """Rank locations by how differently an outcome works for two groups.

    \b
    Examples:
      sddist demo
      sddist check stops.csv --location county --group race --outcome searched
      sddist rank stops.csv --location county --group race --outcome searched --out result
    """
