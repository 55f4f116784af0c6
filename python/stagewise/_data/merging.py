"""The same ballots under other weights."""

import numpy as np

from stagewise import _core
from stagewise._data.judgements import sorted_ties
from stagewise._data.rankings import Rankings, trusted_rankings
from stagewise._data.weights import Weights


def reweighted(data: Rankings, weights: Weights) -> Rankings:
    """The ballots that have any of these weights."""
    whole = trusted_rankings(data.items, data._ballots, weights, data.unranked)
    return whole if weights.all() else whole[weights > 0]


def merged(data: Rankings) -> Rankings:
    """Each different ballot once, with the weight of all its copies; none without weight."""
    weights = np.zeros_like(data._weights)
    np.add.at(weights, _core.first_equals(sorted_ties(data._ballots)), data._weights)
    return reweighted(data, weights)


def for_holding_out(data: Rankings) -> Rankings:
    """Whole weights count voters, so equal ballots merge. With real weights each stays a voter."""
    return reweighted(data, data._weights) if data._weights.dtype.kind == "f" else merged(data)
