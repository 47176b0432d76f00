"""The stages that set each group against the reference, as it stands and under each objection.

sample -> shared models -> the locations' own -> sums by stratum -> figures
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from sddist.adjustment.terms import Adjustment
from sddist.design.encoding import Encoding
from sddist.design.locations import Locations
from sddist.design.pooled import Pooled
from sddist.design.records import Inventory
from sddist.design.status import has_both_groups, has_own_model
from sddist.engine.fanout import FanOut
from sddist.engine.preparation import Prepared
from sddist.engine.spread import Spread
from sddist.engine.studies import Change, fit_models, fit_studies, learn_studies, sample_block
from sddist.errors import RunError
from sddist.inference.differences.fits import GapEvidence
from sddist.inference.estimator import checks
from sddist.inference.estimator.figures import GroupFigures, Summed, compare_group, without_rows
from sddist.inference.estimator.strata import Step, Strata, sum_strata
from sddist.inference.estimator.subgroups import Levels, find_levels, sum_subgroups
from sddist.inference.estimator.unknown import unknown_groups
from sddist.inference.survey import Sampling
from sddist.spec import Spec
from sddist.spec.unknown import is_unknown

MAIN = ""  # the study that is no check


class Compared(NamedTuple):
    """The lists have an entry for each compared group."""

    figures: list[GroupFigures]
    gaps: list[GapEvidence | None]
    failures: dict[int, str]  # the error, by location


def compare_groups(
    plain: Spread,
    adjusted: Spread,
    inventory: Inventory,
    prepared: Prepared,
    pooled: Pooled,
    sampling: Sampling,
    spec: Spec,
    fan: FanOut,
) -> Compared:
    """plain, adjusted: the blocks in the paper's terms, and in the adjusted ones."""
    encoding, groups, rows = Encoding.of(inventory), len(inventory.groups), inventory.rows.sum(0)
    present = [group for group in range(1, groups) if rows[0] and rows[group]]
    adjustment = prepared.adjustment or Adjustment(encoding)
    levels = find_levels(prepared.sample, adjustment)
    changes = _changes(levels, spec)
    locations = Locations.of(inventory.rows, has_own_model(inventory, spec))

    with fan.progress.stage("gaps"):
        keys = [(check, group) for check in changes for group in present]
        wanted = [(group, changes[check]) for check, group in keys]
        sample = sample_block(prepared.sample, adjustment, groups)
        learned = learn_studies(sample, wanted, groups, adjustment.terms, adjusted.runner.map)
        studies = {key: study for key, study in zip(keys, learned, strict=True) if study}
        fitted = fit_studies(
            adjusted, list(studies.values()), len(present), locations, pooled, sampling, fan
        )
        if (
            locations.chosen.any()
            and not fitted.gaps
            and (locations.chosen == has_both_groups(inventory)).all()
        ):
            cause = next(iter(fitted.failures.values()), "A fit did not converge.")
            raise RunError(f"No location could be fitted. {cause}")

    with fan.progress.stage("overall"):
        steps = dict(zip(studies, sum_strata(adjusted, fitted.models), strict=True))
        main = [steps.pop((MAIN, group)) for group in present]
        if adjustment.nonlinear_terms or adjustment.winsoriser:
            lines = _in_straight_lines(plain, inventory, prepared, present, locations, fan)
        else:
            lines = main
        if levels and spec.adjust != "linear":
            steps = {
                ("straight_lines", group): own for group, own in zip(present, lines, strict=True)
            } | steps
        of_main = [
            (models.study, strata.keys, step)
            for models, (strata, step) in zip(fitted.models, main, strict=False)
        ]
        subgroups = sum_subgroups(adjusted, levels, of_main) if levels else [None] * len(present)

        figures = [without_rows()] * (groups - 1)
        for group, models, own, of_levels in zip(
            present, fitted.models, main, subgroups, strict=False
        ):
            of_checks = {check: step for (check, whose), step in steps.items() if whose == group}
            summed = Summed(models, *own, of_levels, of_checks)
            found = compare_group(adjusted, summed, levels, inventory, sampling)
            if found.summary and _has_unknown_rows(inventory, group):
                of_unknown = unknown_groups(
                    found.steps[-1],
                    summed.strata,
                    group,
                    prepared.sample,
                    adjustment,
                    inventory,
                    adjusted.runner.map,
                )
                found = found._replace(robustness=[*found.robustness, *of_unknown])
            figures[group - 1] = found
    return Compared(
        figures, [fitted.gaps.get(group) for group in range(1, groups)], fitted.failures
    )


def _has_unknown_rows(inventory: Inventory, group: int) -> bool:
    """Tell whether there are some, and they are neither side of this comparison."""
    sides = inventory.groups[0], inventory.groups[group]
    return inventory.unknown_group is not None and not any(map(is_unknown, sides))


def _changes(levels: Sequence[Levels], spec: Spec) -> dict[str, Change]:
    """Return what each study does to the adjusted rows, the main one first."""
    changes: dict[str, Change] = {MAIN: checks.unchanged}
    if any(feature.has_blanks for feature in levels):
        changes["complete_rows"] = partial(checks.complete_rows, levels)
    if spec.weight is not None:
        changes["unweighted"] = checks.unweighted
    return changes


def _in_straight_lines(
    plain: Spread,
    inventory: Inventory,
    prepared: Prepared,
    present: Sequence[int],
    locations: Locations,
    fan: FanOut,
) -> list[tuple[Strata, Step]]:
    """Make each group's study as `--adjust linear` would."""
    encoding, groups, periods = (
        Encoding.of(inventory),
        len(inventory.groups),
        len(inventory.periods),
    )
    sample = sample_block(prepared.sample, Adjustment(encoding), groups)
    wanted = [
        (group, partial(checks.straight_lines, periods, len(encoding.terms))) for group in present
    ]
    learned = learn_studies(
        sample, wanted, groups, Adjustment(encoding, periods).terms, plain.runner.map
    )
    return sum_strata(
        plain, fit_models(plain, [study for study in learned if study], locations, fan)
    )
