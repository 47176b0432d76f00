"""Whether habits of record-keeping are found and mended, and sound tables are left alone."""

import logging
from dataclasses import replace

import numpy as np

import sddist
from tests.generators import places, planted, records, traps
from tests.inspection.looks import inspection_of, pasted, set_aside


def mended_habits(seeds=5):
    """Paste each doubt's remedy, and set the adjusted odds ratio against the truth."""
    logging.getLogger("sddist").setLevel(logging.ERROR)
    yield f"{'Habit':28} Found  Truth  Estimate  Intervals that cover  False places"
    for make in records.CASES:
        found, estimates, covered, false_places = 0, [], 0, 0
        for case in map(make, range(1, seeds + 1)):
            inspection, options = inspection_of(case.table, **case.options), case.options
            codes = [doubt.code for doubt in inspection.doubts]
            found += (set_aside(inspection), codes) == (case.odd, [*filter(None, [case.doubt])])
            for doubt in inspection.doubts:
                options |= pasted(doubt)
            result = sddist.rank(case.table, **options)
            adjusted = result.overall.query("step == 'adjusted'").iloc[0]
            estimates.append(adjusted["odds_ratio"])
            covered += adjusted["odds_ratio_low"] <= case.odds_ratio <= adjusted["odds_ratio_high"]
            if case.odds_ratio == 1:
                false_places += result.summary["discoveries"].sum()
        estimate = np.exp(np.log(estimates).mean())
        yield (
            f"{make.__name__:28} {found}/{seeds}  {case.odds_ratio:7.2f}  {estimate:8.2f}  "
            f"{covered:18}/{seeds}  {false_places if case.odds_ratio == 1 else '':12}"
        )


def _sound_tables(seed):
    for name, scenario in planted.SCENARIOS.items():
        yield name, planted.make(replace(scenario, sites=100), seed)[0], {}
    for name, country in places.COUNTRIES.items():
        table, _ = places.make(replace(country, sites=country.sites // 3), seed)
        period = {"period": "year"} if "year" in table else {}
        yield name, table, {"exclude": "region,rural", **period}
    for name in ("all", "scattered", "own_everything"):
        trap = traps.TRAPS[name]
        yield name, traps.make(replace(trap, sites=trap.sites // 3), seed, planted=True)[0], {}


def false_alarms(seeds=5):
    """These tables have real gaps, some of them large, and no habit."""
    tables = judged = odd = doubted = 0
    for seed in range(1, seeds + 1):
        for name, table, options in _sound_tables(seed):
            inspection = inspection_of(table, **planted.ROLES | options)
            aside, codes = set_aside(inspection), [doubt.code for doubt in inspection.doubts]
            tables, judged = tables + 1, judged + len(inspection.inventory.locations)
            odd, doubted = odd + len(aside), doubted + bool(codes)
            if aside or codes:
                yield f"{name}, seed {seed}: set aside {aside}, doubts {codes}"
    yield f"{odd} of {judged:,} places were set aside, and {doubted} of {tables} tables doubted"
