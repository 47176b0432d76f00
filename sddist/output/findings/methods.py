"""What was done, with the run's own figures and options: a paragraph to paste, and a brief one."""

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
    "sdd_calibrated": "the disparity score, the root-mean-square difference in {scale} between "
    "the groups' models",
    "sdd": "the Supervised Distribution Difference (Anand and Reddy 2011)",
    "adjusted_gap": "the size of the adjusted gap",
    "odds_ratio": "the shrunken {ratio}",
}


def methods(finding: Finding, shown: Shown, run: Run) -> str:
    study, options = finding.subject.study, shown.options
    return wording.paragraph(
        *_data(finding, shown, run["versions"]["sddist"]),
        *_adjustment(finding, options, run["adjustment"]),
        *_design(study, options),
        *(_time(finding) if finding.trend else []),
        *(_locations(finding, shown) if study.location else []),
        *_results(finding),
    )


def in_brief(finding: Finding) -> str:
    """Give the method in three sentences, for a sheet on one place."""
    subject, study = finding.subject, finding.subject.study
    return (
        f"The {study.words.rate} for {subject.group} is compared with that for "
        f"{subject.reference}{study.held_equal}. A location's verdict rests on its own rows and "
        "allows for how many locations were tested, while its best estimate is pulled toward those "
        f"of similar locations, since a few rows can mislead. {study.caveat}"
    )


def _scale(study: Study) -> str:
    return "the log of the mean" if study.is_amount else "log-odds"


def _data(finding: Finding, shown: Shown, version: str) -> Iterator[str]:
    subject, study, options = finding.subject, finding.subject.study, shown.options
    yield (
        f"We compared the {study.words.rate} of {study.event} for {subject.group} with that for "
        f"{subject.reference}, using sddist {version} with seed {options['seed']}."
    )
    if options["where"]:
        yield f"Only rows where {' and '.join(options['where'])} were eligible."
    left_out = wording.left_out(shown.left_out)
    after = f", after leaving out {wording.listed(left_out)}" if left_out else ""
    groups = " of all compared groups" if len(shown.summary) > 1 else ""
    yield f"The analysis used {wording.total(shown.used)} rows{groups}{after}."
    last = finding.gap.last
    if last is not None and pd.notna(last["rows"]) and last["rows"] != shown.used.rows:
        yield f"This comparison's overall figures rest on {last['rows']:,} of them."


def _adjustment(finding: Finding, options: Row, adjustment: Row) -> Iterator[str]:
    study = finding.subject.study
    if study.strata:
        yield f"Groups were compared within the same {wording.listed(study.strata)}."
    if study.strata and finding.gap.steps:
        yield f"The {study.words.ratio} was pooled by an extension of Mantel and Haenszel's method."
    if not study.features:
        yield "No individual features were adjusted for."
        return
    yield (
        f"The gap is the group's {study.words.rate} less that expected of members of the reference "
        f"group with the same {wording.listed(study.features)}."
    )
    model = "Poisson pseudo-likelihood" if study.is_amount else "logistic regression"
    yield f"The outcome was modelled by {model}, {_shapes(study, options, adjustment)}."
    if adjustment.get("winsorised"):
        yield "Long tails of numeric features were pulled in."
    if study.is_doubly_robust:
        yield (
            "A second model, of who is in the group, reweighted the reference to the group's mix "
            "of features, so the estimate is doubly robust: it is consistent if either model is "
            "right."
        )


def _shapes(study: Study, options: Row, adjustment: Row) -> str:
    """Say what was learned, which on a small or plain table is less than was allowed."""
    learned = []
    if adjustment.get("own_shapes"):
        learned.append("curves, steps or interactions chosen from the data")
    if trees := adjustment["trees"]:
        learned.append(f"a risk score that uses {counted(trees, 'boosted tree')}")
    elif adjustment["risk_score"]:
        learned.append("a risk score of curves and interactions")
    if learned:
        return f"with a straight line for each feature, and {', and '.join(learned)}"
    linear = f"taking each feature as linear in {_scale(study)}"
    return (
        linear if options["adjust"] == "linear" else f"{linear}, since no curve was found to help"
    )


def _design(study: Study, options: Row) -> Iterator[str]:
    if study.weight:
        yield f"Rows were weighted by {study.weight}."
    if options["time"]:
        yield (
            f"The outcome was taken at {options['horizon']:g} in {study.name(options['time'])}, "
            "with inverse probability of censoring weights for those lost before then."
        )
    design = {"clustering by": options["unit"], "stratification by": options["strata"]}
    if allowed := [f"{what} {study.name(columns)}" for what, columns in design.items() if columns]:
        yield f"Intervals allow for {wording.listed(allowed)}."
    else:
        yield "Rows were taken to be independent."


def _time(finding: Finding) -> Iterator[str]:
    study, periods = finding.subject.study, finding.periods["period"].nunique()
    if periods < 2:
        return
    yield f"The trend is a straight line in the log of the {study.words.ratio} over {study.period}."
    if study.is_doubly_robust and periods > 2:
        yield "Tests and intervals allow for the gap's wobble from one period to the next."
    else:
        yield "The gap was taken not to wobble from one period to the next."


def _locations(finding: Finding, shown: Shown) -> Iterator[str]:
    study, rows, options = finding.subject.study, finding.rows, shown.options
    if (tested := rows["evidence"].count()) < 2:
        return
    over = " over all compared groups" if len(shown.summary) > 1 else ""
    yield (
        f"The gap was tested in each of {counted(tested, 'location')} on its own rows, with the "
        f"false discovery rate held at {SIGNIFICANT:.0%}{over} (Benjamini and Hochberg), and was "
        f"clear in {(rows['evidence'] < SIGNIFICANT).sum():,}."
    )
    if rows["own_share"].count():
        alike = wording.listed(["size", "the group's share", *map(study.name, options["peers"])])
        yield (
            f"Each location's {study.words.ratio} was shrunk by empirical Bayes toward those of "
            f"locations alike in {alike}."
        )
    if len(finding.ranked) > 1:
        order = ORDERS[options["rank_by"]].format(scale=_scale(study), ratio=study.words.ratio)
        events = "" if study.is_amount else " and enough events"
        yield (
            f"We ranked the {len(finding.ranked):,} with at least {options['min_rows']} rows of "
            f"each group{events} by {order}."
        )


def _results(finding: Finding) -> Iterator[str]:
    gap = finding.gap
    if any(rung.kind == "feature" for rung in gap.ladder):
        yield "What the features explain of the gap was split among them by Shapley values."
    yield from (gap.lead, gap.people, gap.ratios)
    yield gap.unmeasured.replace("the E-value", "the E-value of VanderWeele and Ding 2017")
    yield finding.robustness.lead
    if finding.trend:
        yield finding.trend.lead
