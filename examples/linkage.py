"""Link the records of Abt-Buy and of DBLP-ACM, beside logistic regression and LightGBM.

The folder holds each set's candidate pairs and their similarities, as a training and a test table.
The rivals judge each pair alone. The assignment of greatest log odds then makes them one-to-one.
"""

import argparse
import time
import warnings
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from data_files import FOLDER_HELP, data_files
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.special import logit
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import f1_score, log_loss

import stagewise as sw

KEYS = ["example", "row", "column", "match"]


def by_matcher(train: pd.DataFrame, test: pd.DataFrame) -> tuple[NDArray, NDArray]:
    model = sw.Matcher().fit(train)
    return model.predict(test), model.predict_proba(test)


def by_pairs(model: Any, train: pd.DataFrame, test: pd.DataFrame) -> tuple[NDArray, NDArray]:
    model.fit(train.drop(columns=KEYS), train.match)
    chances = model.predict_proba(test.drop(columns=KEYS))[:, 1]
    odds = coo_array((logit(chances.clip(1e-12, 1 - 1e-12)), (test.row, test.column)))
    return sw.matching.best(odds, unmatched=True).matchings[0][test.row] == test.column, chances


METHODS = {
    "Matcher": by_matcher,
    "Logistic regression": lambda *tables: by_pairs(
        LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000), *tables
    ),
    "LightGBM": lambda *tables: by_pairs(
        LGBMClassifier(learning_rate=0.05, num_leaves=8, verbose=-1), *tables
    ),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help=FOLDER_HELP)
    parser.add_argument("--plot", type=Path, default=Path("linkage.png"))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sw.Notice)
    warnings.simplefilter("ignore", FutureWarning)
    figure, panels = plt.subplots(1, 3, figsize=(10, 3.6), sharey=True, layout="constrained")
    print("| Data | Method | F1 | Log-loss | Seconds |\n|---|---|---|---|---|")
    for data in ("abt-buy", "dblp-acm"):
        files = data_files(
            arguments.folder, "linkage", (f"{data}-{at}.csv" for at in ("train", "test"))
        )
        train, test = map(pd.read_csv, files)
        for (name, method), panel in zip(METHODS.items(), panels, strict=True):
            start = time.perf_counter()
            links, chances = method(train, test)
            seconds, f1 = time.perf_counter() - start, f1_score(test.match, np.asarray(links))
            loss = log_loss(test.match, chances)
            print(f"| {data} | {name} | {f1:.3f} | {loss:.4f} | {seconds:.2f} |")
            if data == "abt-buy":
                sw.plots.calibration(chances, test.match, ax=panel).set(title=f"Abt-Buy: {name}")
    figure.savefig(arguments.plot, dpi=80)
