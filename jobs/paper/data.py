"""The data of the paper's section 5: two synthetic generators, and five UCI sets."""

from pathlib import Path

import numpy as np
import pandas as pd

OUTCOME = "outcome"
# Each UCI file's outcome column, and the value taken as the event.
UCI = {
    "blood": ("donated", 1),
    "liver": ("selector", 2),
    "diabetes": ("diabetes", 1),
    "gamma": ("class", "g"),
    "heart": ("diagnosis", 1),
}


def uci(folder: Path, name: str) -> pd.DataFrame:
    column, event = UCI[name]
    table = pd.read_csv(folder / f"{name}.csv")
    if column not in table or event not in set(table[column]):
        raise ValueError(f"{name}.csv needs a column {column!r} in which {event} is the event")
    return table.drop(columns=column).assign(**{OUTCOME: table[column] == event})


def gaussian(rows: int, weights: pd.Series, random: np.random.Generator) -> pd.DataFrame:
    """Independent normal features, and an outcome whose log-odds have these weights."""
    table = pd.DataFrame(random.normal(size=(rows, len(weights))), columns=weights.index)
    return table.assign(**{OUTCOME: random.logistic(size=rows) < table @ weights})


def agrawal(rows: int, function: int, random: np.random.Generator) -> pd.DataFrame:
    """People as Agrawal, Imielinski and Swami (1993) generate them, classed by F1, F2 or F4."""
    salary = random.uniform(20_000, 150_000, rows)
    zipcode = random.integers(9, size=rows)
    people = pd.DataFrame(
        {
            "salary": salary,
            "commission": random.uniform(10_000, 75_000, rows) * (salary < 75_000),
            "age": random.integers(20, 81, rows),
            "elevel": random.integers(5, size=rows),
            "car": random.integers(1, 21, rows),
            "zipcode": zipcode,
            "hvalue": random.uniform(0.5, 1.5, rows) * (9 - zipcode) * 100_000,
            "hyears": random.integers(1, 31, rows),
            "loan": random.uniform(0, 500_000, rows),
        }
    )
    return people.assign(**{OUTCOME: in_class_a(people, function)})


def in_class_a(people: pd.DataFrame, function: int) -> np.ndarray:
    low, middle, high = (people["salary"].between(s, s + 50_000) for s in (25e3, 50e3, 75e3))
    education = people["elevel"]
    young_middle_old = {
        1: (True, False, True),
        2: (middle, high, low),
        4: (
            low.where(education <= 1, middle),
            middle.where(education.between(1, 3), high),
            middle.where(education >= 2, low),
        ),
    }[function]
    return np.choose(np.digitize(people["age"], [40, 60]), young_middle_old)


def table_3_sets(scale: float, seed: int) -> dict[str, pd.DataFrame]:
    random = np.random.default_rng([seed, 3])

    def generate(millions: float, function: int) -> pd.DataFrame:
        return agrawal(round(millions * 1e6 * scale), function, random)

    d = generate(1, 1)
    return {
        "D": d,
        "D1": pd.concat([d, generate(0.05, 4)], ignore_index=True),
        "D2": generate(0.5, 1),
        "D3": generate(1, 2),
        "D4": generate(1, 4),
    }
