"""The opening view of several results: each outcome's gap, and the places by outcomes.

Its verdicts allow for the number of outcomes by Bonferroni's rule: each outcome has an equal part
of the 5% of false discoveries. So none is bolder than the verdict in that outcome's own view.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sddist.columns import SIGNIFICANT
from sddist.output import wording
from sddist.output.findings import Finding, findings
from sddist.output.report import agreement, places
from sddist.output.report.agreement import ALONE, Outcome
from sddist.output.report.charts import forest
from sddist.output.report.forests import WAYS, gap_column, overall_rows
from sddist.output.report.places import Places
from sddist.output.report.tables import Column, Table, address, intervals
from sddist.output.report.view import Source
from sddist.output.wording import Sentence, capitalised, listed

MOST_GAPS = 60  # since each group's view draws them again


@dataclass(frozen=True)
class Overview:
    template = "overview.html"
    outcome = ""
    map = None

    finding: Finding  # the first outcome's, for the group's names
    sources: dict[str, Source]
    gaps: Table
    lead: str
    agreement: list[Sentence]
    places: Places | None
    shortened: str
    matching: str
    in_brief: str

    @property
    def title(self) -> str:
        return f"{capitalised(listed(list(self.sources)))}, by {self.finding.subject.study.group}"


def outcome_names(sources: Sequence[Source], folders: Sequence[str]) -> list[str]:
    """Name each result by its event; where two share that, by its folder too, or its number."""
    names = [source.findings[0].subject.study.event for source in sources]
    for marks in (folders, range(1, len(names) + 1)):
        uses = Counter(names)
        pairs = zip(names, marks, strict=True)
        names = [f"{name} ({mark})" if uses[name] > 1 else name for name, mark in pairs]
    return names


def overviews(sources: dict[str, Source], share: float) -> list[Overview]:
    """`share` is their part of the room that a page has for locations."""
    level = SIGNIFICANT / len(sources)
    by_group: dict[str, list[Outcome]] = {}
    for name, source in sources.items():
        strict = {each.group: each for each in findings(source.shown, source.contents.run, level)}
        for alone in source.findings:
            by_group.setdefault(alone.group, []).append(Outcome(name, strict[alone.group], alone))
    gaps = _gaps([outcome for outcomes in by_group.values() for outcome in outcomes])
    most = max(1, int(share * places.MOST_ROWS / len(by_group)))
    return [_overview(outcomes, sources, gaps, most) for outcomes in by_group.values()]


def _overview(
    outcomes: list[Outcome], sources: dict[str, Source], gaps: Table, most: int
) -> Overview:
    finding, rows = outcomes[0].finding, agreement.tallied(outcomes)
    has_places = bool(finding.subject.study.location)
    shortened = f"To stay small, this list holds the first {most:,} of {len(rows):,} locations."
    return Overview(
        finding,
        sources,
        gaps,
        lead=_lead(outcomes),
        agreement=agreement.sentences(rows, outcomes) if has_places else [],
        places=agreement.by_outcomes(rows.head(most), outcomes) if has_places else None,
        shortened=shortened if len(rows) > most else "",
        matching=_matching(sources),
        in_brief=_in_brief(outcomes, len(sources)),
    )


def _gaps(outcomes: list[Outcome]) -> Table:
    """Outcomes have units of their own, so what is drawn is each one's ratio to the expected."""
    found = [outcome.finding for outcome in outcomes]
    names = [capitalised(outcome.name) for outcome in outcomes]
    links = [address(outcome=each.name, group=each.finding.group) for each in outcomes]
    verdicts = list(map(_verdict, outcomes))

    gaps = gap_column(found, "Overall gap")
    units = [each.gap.points.unit if each.gap.last else "" for each in found]
    with_units = [text + unit for text, unit in zip(gaps.texts, units, strict=True)]
    columns = [
        Column("Outcome", names, verdicts, links=links, kind="name"),
        replace(gaps, texts=with_units),
        Column("Found, and expected", list(map(_rates, found)), kind="number minor"),
    ]

    ratio = found[0].subject.study.measures["rate_ratio"]._replace(title="Times that expected")
    # An amount's finding is its ratio of means.
    drawn = ["odds_ratio" if each.subject.study.is_amount else "rate_ratio" for each in found]
    ratios = [
        intervals(overall_rows([each]), name)[0] for each, name in zip(found, drawn, strict=True)
    ]
    return Table(
        "Each outcome's gap, for each group",
        columns,
        forest(ratio, ratios, (WAYS[each.gap.way] for each in found)),
        sections=Column("Comparison", [each.title for each in found]),
        unseen=[Column("Unit", list(map(str.strip, units))), Column("Verdict", verdicts)],
        most=MOST_GAPS,
    )


def _rates(finding: Finding) -> str:
    if not (last := finding.gap.last):
        return ""
    rate = finding.subject.study.measures["rate"]._replace(decimals=finding.gap.points.decimals)
    return " and ".join(
        rate.text(last[name]) + rate.unit for name in ("rate_group", "rate_expected")
    )


def _direction(finding: Finding) -> str:
    return finding.subject.study.words.way(finding.gap.way)


def _verdict(outcome: Outcome) -> str:
    if outcome.finding.gap.is_clear:
        return capitalised(_direction(outcome.finding))
    if outcome.finding.gap.last is None:
        return ""
    return ALONE if outcome.alone.gap.is_clear else "Not clear"


def _lead(outcomes: list[Outcome]) -> str:
    subject = outcomes[0].finding.subject
    by_direction: dict[str, list[str]] = {}
    unclear, lacking = [], []
    for name, finding, _ in outcomes:
        if finding.gap.is_clear:
            by_direction.setdefault(_direction(finding), []).append(name)
        elif finding.gap.last:
            unclear.append(name)
        else:
            lacking.append(name)

    clear = [
        f"{listed(names)} {'is' if len(names) == 1 else 'are each'} {direction}"
        for direction, names in by_direction.items()
    ]
    sentences = []
    if clear:
        who = f"for {subject.group} than for {subject.reference}{_held_equal(outcomes)}"
        sentences.append(f"Overall, {', and '.join(clear)} {who}.")
    if unclear:
        sentences.append(
            f"Allowing for the number of outcomes, there is no clear overall gap for "
            f"{subject.group} in {listed(unclear, last='or')}."
        )
    if lacking:
        sentences.append(f"No overall gap is given for {listed(lacking, last='or')}.")
    return " ".join(sentences)


def _held_equal(outcomes: list[Outcome]) -> str:
    held = {outcome.finding.subject.study.held_equal for outcome in outcomes}
    return held.pop() if len(held) == 1 else ", each outcome with its own adjustment"


def _matching(sources: dict[str, Source]) -> str:
    columns = {name: source.findings[0].subject.study.location for name, source in sources.items()}
    if len(set(columns.values())) == 1:
        return ""
    told = [f"{column} for {name}" for name, column in columns.items()]
    return f"Locations are matched by their codes, which come from {listed(told)}."


def _in_brief(outcomes: list[Outcome], count: int) -> str:
    subject = outcomes[0].finding.subject
    return (
        f"Each outcome for {subject.group} is compared with that for {subject.reference}"
        f"{_held_equal(outcomes)}. A verdict rests on the location's own rows and allows for the "
        f"number of locations and for the {count} outcomes, while a gap's best estimate is pulled "
        f"toward those of similar locations, since a few rows can mislead. {wording.CAVEAT}"
    )
