"""Public tables in ../shared/data/real, and the roles of their columns."""

import numpy as np
import pandas as pd

import sddist
from tests.shared import shared


def _roles(location, group, outcome, reference, **options):
    return {
        "location": location,
        "group": group,
        "outcome": outcome,
        "reference": reference,
        "exclude": "",
        **options,
    }


TABLES = {
    "ist_stroke.csv.gz": _roles("COUNTRY", "SEX", "FDEAD", "M", positive="Y", negative="N"),
    "mpls_stops.parquet": _roles(
        "neighborhood",
        "race",
        "personSearch",
        "White",
        positive="YES",
        features="problem,gender,MDC",
    ),
    "cps_voting.parquet": _roles(
        "STATE", "RACE", "cps_turnout", "WHITE", features="AGE,YEAR,SEX,EDUCATION", weight="WEIGHT"
    ),
    "tcga_cancer.csv.gz": _roles(
        "source_site",
        "race",
        "vital_status",
        "WHITE",
        versus="BLACK OR AFRICAN AMERICAN",
        positive="Dead",
        negative="Alive",
        features="age_at_initial_pathologic_diagnosis,gender,type",
    ),
    "gusto_mi.parquet": _roles(
        "grps", "sex", "day30", "male", features="age,pulse,sysbp,Killip,miloc,pmi"
    ),
}


def path(name):
    return shared(f"data/real/{name}")


def frame(name):
    if name.endswith(".parquet"):
        return pd.read_parquet(path(name))
    return pd.read_csv(path(name), keep_default_na=False, na_values=[""])


def shuffled_runs(name, p_values):
    """Rank a table with its groups shuffled within locations, until there are enough p-values."""
    roles, table, random = TABLES[name], frame(name), np.random.default_rng(0)
    places = table.groupby(roles["location"], observed=True).indices.values()
    found, summaries = [], []
    while len(found) < p_values:
        order = np.arange(len(table))
        for rows in places:
            order[rows] = random.permutation(rows)
        shuffled = table.assign(**{roles["group"]: table[roles["group"]].array.take(order)})
        result = sddist.rank(shuffled, **roles, penalty=1, folds=2)  # neither touches a p-value
        found += result.ranking["p_value"].dropna().tolist()
        summaries.append(result.summary.dropna(subset="heterogeneity_p"))
    return np.array(found), pd.concat(summaries)
