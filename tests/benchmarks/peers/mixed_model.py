"""What an analyst would fit for an odds ratio in every place: a mixed model, by GPBoost.

    python -m tests.benchmarks.peers.mixed_model table.parquet estimates.csv

The table is one of `tests.generators.places`. The model has a random intercept and a random group
coefficient for each site, whose log odds ratio is written to the second file. The seconds are
printed last, imports aside.
"""

import sys
import time

import gpboost
import numpy as np
import pandas as pd


def log_odds_ratios(table: pd.DataFrame) -> pd.Series:
    site, group = table["site"].astype(int).to_numpy(), (table["arm"] == "b").to_numpy(float)
    features = (table["age"] - 50) / 12, table["score"], table["smoker"] == "yes"
    terms = np.column_stack([np.ones(len(table)), group, *features]).astype(float)
    model = gpboost.GPModel(
        group_data=site,
        group_rand_coef_data=group[:, None],
        ind_effect_group_rand_coef=[1],
        likelihood="bernoulli_logit",
    )
    model.fit(y=table["event"].to_numpy(float), X=terms)
    shared = np.asarray(model.get_coef()).ravel()[1]
    own = np.asarray(model.predict_training_data_random_effects())[:, 1]
    return pd.Series(shared + own, name="level").groupby(table["site"].to_numpy()).first()


if __name__ == "__main__":
    start = time.perf_counter()
    estimates = log_odds_ratios(pd.read_parquet(sys.argv[1]))
    seconds = time.perf_counter() - start
    estimates.to_csv(sys.argv[2], index_label="location")
    print(round(seconds, 1))
