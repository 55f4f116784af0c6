"""Whether ballots agree at all, by a test that needs no search."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc

from stagewise._data.item_scores import item_scores
from stagewise._data.rankings import Rankings
from stagewise._data.sample import Sample
from stagewise._models.validation import has_subsets

_MOST_PRODUCTS = 200_000_000


def p_value(data: Rankings, sample: Sample) -> float:
    """The chance of mean ranks so far apart, if each respondent ordered the items at random.

    On complete ballots this is Friedman's test of Kendall's W.
    """
    scores, counts, n = item_scores(data, sample), sample.counts.astype(np.float64), len(data.items)
    totals = counts @ scores
    statistic = float(np.var(totals) * n)
    # Squaring the matrix itself would first sort every row.
    squared = csr_array((scores.data**2, scores.indices, scores.indptr), scores.shape)
    own = squared.sum(axis=1) - scores.sum(axis=1) ** 2 / n
    if not (mean := float(counts @ own)) > 0:
        return 1.0
    free = n - 1.0
    if has_subsets(data):
        # A chi-square with the mean and the variance that the statistic has under random signs.
        rooted = scores * np.sqrt(counts)[:, None]
        by_row, by_item = (np.bincount(each).astype(float) for each in rooted.tocoo().coords)
        if min(by_row @ by_row, by_item @ by_item) <= _MOST_PRODUCTS:
            gram = rooted.T @ rooted if by_row @ by_row < by_item @ by_item else rooted @ rooted.T
            squares = float((gram**2).sum() - counts @ own**2)
        else:
            # No eigenvalue exceeds the largest degree twice over.
            squares = 2 * float((rooted**2).sum(axis=0).max()) * mean
        if squares <= 1e-12 * mean**2:
            return 1.0
        free = min(mean**2 / squares, free)
    if free < 2:
        # A sum of signs moves in steps.
        step = np.sqrt(own[counts > 0].mean())
        statistic = max(np.sqrt(statistic) - step, 0) ** 2
    return float(chdtrc(free, statistic / mean * free))
