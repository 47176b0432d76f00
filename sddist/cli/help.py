"""A command's help, with its options grouped by purpose."""

from dataclasses import fields
from typing import Self

import click

from sddist.spec.placement import Placement

PLACEMENT = "Where it runs"
FOR_OPERATORS = ("run", "submit")  # the commands whose help describes the clusters
PURPOSES = {
    "The question": "location group outcome amount positive negative reference versus period",
    "Rows and features": "where derive features exclude categorical missing na accept",
    "How the data was collected": "weight unit strata count trials counts_of time horizon",
    "Ranking": "adjust peers rank_by direction min_rows min_events seed",
    "What is shown": "label event_name name map map_key suppress_below",
    "File formats": "separator decimal date_order skip_rows header_rows encoding sheet",
    "The paper's score": "base tolerance penalty folds select solver",
    PLACEMENT: " ".join(field.name for field in fields(Placement)),
}


class Grouped(click.Command):
    @classmethod
    def of(cls, plain: click.Command) -> Self:
        return cls(plain.name, callback=plain.callback, params=plain.params, help=plain.help)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the command's own options first, and then the shared ones."""
        options = (each for each in self.get_params(ctx) if isinstance(each, click.Option))
        own = {each.name: line for each in options if (line := each.get_help_record(ctx))}
        shared = {
            purpose: [own.pop(name) for name in names.split() if name in own]
            for purpose, names in PURPOSES.items()
        }
        for title, lines in {"Options": list(own.values()), **shared}.items():
            if not lines:
                continue
            with formatter.section(title):
                if title == PLACEMENT and self.name not in FOR_OPERATORS:
                    flags = ", ".join(usage.split()[0] for usage, _ in lines)
                    formatter.write_text("On this machine. For a cluster, see sddist run --help:")
                    formatter.write(f"  {flags}\n")
                else:
                    formatter.write_dl(lines, col_max=24)
