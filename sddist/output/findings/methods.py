"""A methods paragraph with the run's own figures and options, for pasting into a paper."""

from collections.abc import Iterator

import pandas as pd

from sddist.columns import SIGNIFICANT
from sddist.output import wording
from sddist.output.figures import Row, counted
from sddist.output.findings import Finding
from sddist.output.findings.subject import Study
from sddist.output.record import Run
from sddist.output.suppression import Shown

ORDERS = {
    "sdd_calibrated": "the root-mean-square difference in log-odds between the groups' models",
    "sdd": "the Supervised Distribution Difference (Anand and Reddy 2011)",
    "adjusted_gap": "the size of the adjusted gap",
    "odds_ratio": "the shrunken odds ratio",
}


def methods(finding: Finding, shown: Shown, run: Run) -> str:
    study, options = finding.subject.study, shown.options
    sentences = [
        *_data(finding, shown, run["versions"]["sddist"]),
        *_adjustment(study, options),
        *_design(options),
        *(_locations(finding, options) if study.location else []),
        *_results(finding),
    ]
    return " ".join(filter(None, sentences))


def _data(finding: Finding, shown: Shown, version: str) -> Iterator[str]:
    subject, options = finding.subject, shown.options
    yield (
        f"We compared the rate of {subject.study.event} for {subject.group} with that for "
        f"{subject.reference}, using sddist {version} with seed {options['seed']}."
    )
    if options["where"]:
        yield f"Only rows where {' and '.join(options['where'])} were eligible."
    left_out = [f"{wording.total(count)} ({why})" for why, count in shown.left_out.items()]
    after = f", after leaving out {wording.listed(left_out)}" if left_out else ""
    groups = " of all compared groups" if len(shown.summary) > 1 else ""
    yield f"The analysis used {wording.total(shown.used)} rows{groups}{after}."
    last = finding.gap.last
    if last is not None and pd.notna(last["rows"]) and last["rows"] != shown.used.rows:
        yield f"This comparison's adjusted figures rest on {last['rows']:,} of them."


def _adjustment(study: Study, options: Row) -> Iterator[str]:
    if strata := [name for name in (study.location, study.period) if name]:
        yield (
            f"Groups were compared within the same {wording.listed(strata)}, and pooled by an "
            "extension of Mantel and Haenszel's estimator."
        )
    if not study.features:
        yield "No individual features were adjusted for."
        return
    shape = {
        "flexible": "allowing for curves and interactions",
        "linear": "taking each as linear in the log-odds",
    }
    yield (
        f"Logistic models adjusted for {wording.listed(study.features)}, "
        f"{shape[options['adjust']]}. The gap is the group's rate less the rate expected of like "
        "members of the reference group."
    )


def _design(options: Row) -> Iterator[str]:
    if options["weight"]:
        yield f"Rows were weighted by {options['weight']}."
    if options["time"]:
        yield (
            f"The outcome was taken at {options['horizon']:g} in {options['time']}, with inverse "
            "probability of censoring weights for those lost before then."
        )
    design = {"clustering by": options["unit"], "stratification by": options["strata"]}
    if allowed := [f"{what} {wording.columns(name)}" for what, name in design.items() if name]:
        yield f"Intervals allow for {wording.listed(allowed)}."
    else:
        yield "Rows were taken to be independent."


def _locations(finding: Finding, options: Row) -> Iterator[str]:
    if tested := finding.rows["evidence"].count():
        yield (
            f"The gap was tested in each of {counted(tested, 'location')} on its own rows, with "
            f"the false discovery rate held at {SIGNIFICANT:.0%} (Benjamini and Hochberg), and was "
            f"clear in {finding.rows['clear'].sum():,}."
        )
    if finding.rows["own_share"].count():
        alike = wording.listed(["size", "the group's share", *options["peers"]])
        yield (
            "Locations' odds ratios were shrunk by empirical Bayes toward those of locations alike "
            f"in {alike}."
        )
    if len(finding.ranked) > 1:
        yield (
            f"We ranked the {len(finding.ranked):,} with at least {options['min_rows']} rows of "
            f"each group and enough events by {ORDERS[options['rank_by']]}."
        )


def _results(finding: Finding) -> Iterator[str]:
    gap = finding.gap
    yield from (gap.lead, gap.people, gap.ratios)
    if any(rung.kind == "feature" for rung in gap.ladder):
        yield "What the features explain of the gap was split among them by Shapley values."
    if gap.last is not None and pd.notna(gap.last["e_value"]):
        yield (
            f"The E-value (VanderWeele and Ding 2017) is {gap.last['e_value']:.2f}, and "
            f"{gap.last['e_value_limit']:.2f} at the interval's nearer end."
        )
    if finding.trend:
        yield finding.trend.lead
