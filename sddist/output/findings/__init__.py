"""Findings in plain sentences, so that the terminal, the notebook and the report agree."""

from typing import Any, NamedTuple

import pandas as pd

from sddist.output import wording
from sddist.output.findings.overall import Overall, describe_overall
from sddist.output.findings.places import Places, describe_places
from sddist.output.findings.subject import Subject
from sddist.output.suppression import Shown


class Finding(NamedTuple):
    group: str
    subject: Subject
    rows: pd.DataFrame  # the group's part of the ranking, with a `name` and its `evidence`
    ranked: int
    overall: Overall
    places: Places

    @property
    def title(self) -> str:
        return self.subject.title

    @property
    def ordered(self) -> pd.DataFrame:
        """The rows whose rank is shown, best first."""
        return self.rows[self.rows["rank"].notna()]

    @property
    def cells(self) -> dict[str, str]:
        """The finding as one line of a table of groups."""
        differ = "unclear" if self.places.order_is_noise else "yes"
        return {
            "Overall gap": self.overall.cells.get("Gap", ""),
            "Odds ratio": self.overall.cells.get("Odds ratio", ""),
            "Ranked": f"{self.ranked:,}",
            "Places differ": differ if self.ranked > 1 else "",
        }


def findings(shown: Shown, run: dict[str, Any]) -> list[Finding]:
    """Describe each compared group: first those with most ranked locations, then most rows."""
    # A location's evidence is the test of whatever it is ranked by.
    test = "odds_ratio_q" if shown.options["rank_by"] == "odds_ratio" else "q_value"
    ranking = shown.ranking.assign(
        name=wording.distinct_names(shown.ranking), evidence=shown.ranking[test]
    )
    by_group, found = dict(list(ranking.groupby("group"))), []
    for summary in shown.summary.to_dict("records"):
        group, subject = summary["group"], Subject.of(summary, run)
        overall = describe_overall(shown.overall[shown.overall["group"] == group], summary, subject)
        places = describe_places(by_group[group], summary, shown, subject)
        found.append(Finding(group, subject, by_group[group], summary["ranked"], overall, places))
    return sorted(found, key=lambda each: (-each.ranked, -each.rows["n_group"].sum()))
