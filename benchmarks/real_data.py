"""Real data sets from R's packages, exported once into a folder that git ignores."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from svmstat import run_r

CACHE = Path(__file__).resolve().parent.parent / ".data_cache"


class Source(NamedTuple):
    """Where a set comes from, its outcome, and columns that are ids, dates or other outcomes."""

    package: str
    outcome: str
    left_out: tuple[str, ...] = ()


SETS = {
    "ad_data": Source("modeldata", "Class"),
    "ames": Source("modeldata", "Sale_Price"),
    "attrition": Source("modeldata", "Attrition"),
    "cells": Source("modeldata", "class", ("case",)),
    "Chicago": Source("modeldata", "ridership", ("date",)),
    "credit_data": Source("modeldata", "Status"),
    "deliveries": Source("modeldata", "time_to_delivery"),
    "hotel_rates": Source("modeldata", "avg_price_per_room", ("arrival_date",)),
    "hpc_data": Source("modeldata", "class"),
    "leaf_id_flavia": Source("modeldata", "species"),
    "lending_club": Source("modeldata", "Class"),
    "meats": Source("modeldata", "fat", ("water", "protein")),
    "mlc_churn": Source("modeldata", "churn"),
    "pd_speech": Source("modeldata", "class"),
    "permeability_qsar": Source("modeldata", "permeability"),
    "stackoverflow": Source("modeldata", "Remote"),
    "wa_churn": Source("modeldata", "churn"),
    "musk": Source("kernlab", "Class"),
    "spam": Source("kernlab", "type"),
    "ticdata": Source("kernlab", "CARAVAN"),
    "DNA": Source("mlbench", "Class"),
    "Glass": Source("mlbench", "Type"),
    "Ionosphere": Source("mlbench", "Class", ("V2",)),
    "LetterRecognition": Source("mlbench", "lettr"),
    "Shuttle": Source("mlbench", "Class"),
    "Sonar": Source("mlbench", "Class"),
    "Soybean": Source("mlbench", "Class"),
    "Vowel": Source("mlbench", "Class"),
    "Zoo": Source("mlbench", "type"),
    "diamonds": Source("ggplot2", "price"),
}


def load(name):
    """The set with R's types: factors are categoricals in R's level order, and integers stay integers."""
    return _exported(name).drop(columns=list(SETS[name].left_out))


@cache
def _exported(name):
    from svmstat.files import open_output

    path = CACHE / f"{name}.parquet"
    if not path.exists():
        found = run_r(
            """
            rows <- as.data.frame(get(data(list = name, package = package, envir = environment())))
            list(rows = rows, whole = I(names(Filter(is.integer, rows))))
            """,
            name=name,
            package=SETS[name].package,
        )
        rows = found["rows"]
        gapped = [column for column in found["whole"] if rows[column].hasnans]
        CACHE.mkdir(exist_ok=True)
        with open_output(path) as file:
            rows.astype(dict.fromkeys(gapped, "Int64")).to_parquet(file)
    return pd.read_parquet(path)
