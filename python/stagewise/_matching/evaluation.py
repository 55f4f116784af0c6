"""A matcher's answers, held against the labels."""

import numpy as np

from stagewise._matching.batch import starts_of
from stagewise._matching.pairs import Flags, Pairs
from stagewise._runtime.errors import InputError
from stagewise._runtime.typing import Floats

# Keeps the loss of a pair that is stated to be impossible finite, as scikit-learn does.
_LEAST_PROBABILITY = float(np.finfo(float).eps)


def judged_rows(pairs: Pairs, is_chosen: Flags) -> tuple[Flags, Flags]:
    """For every row, whether its partner is known, and whether it is not given a wrong one."""
    is_wrong = (is_chosen != pairs.is_match) & pairs.is_judged
    return ~pairs.touched(~pairs.is_judged, 0), ~pairs.touched(is_wrong, 0)


def figures(pairs: Pairs, is_chosen: Flags, probabilities: Floats) -> dict[str, float]:
    """Pairs whose label is unknown do not count."""
    is_known = pairs.is_judged
    if not is_known.any():
        raise InputError("no pair has a label")
    truth, found = pairs.is_match[is_known], is_chosen[is_known]
    hits, (is_judged, is_right) = int((truth & found).sum()), judged_rows(pairs, is_chosen)
    wrong_rows = np.diff(np.flatnonzero(~is_right).searchsorted(starts_of(pairs.shapes[:, 0])))
    chances = np.where(truth, probabilities[is_known], 1 - probabilities[is_known])
    return {
        "accuracy": int((is_right & is_judged).sum()) / max(int(is_judged.sum()), 1),
        "precision": hits / max(int(found.sum()), 1),
        "recall": hits / max(int(truth.sum()), 1),
        "f1": 2 * hits / max(int(found.sum() + truth.sum()), 1),
        "log_loss": float(-np.log(np.maximum(chances, _LEAST_PROBABILITY)).mean()),
        "whole_examples": float((wrong_rows == 0)[pairs.count(is_known) > 0].mean()),
    }
