"""Whether Markov chains have mixed (Gelman and others, Bayesian Data Analysis, chapter 11)."""

import numpy as np

from stagewise._runtime.typing import Floats


def diagnose(chains: Floats) -> tuple[float, float]:
    """Split R-hat and effective sample size of one quantity, given one chain per row."""
    half = chains.shape[1] // 2
    halves = np.concatenate([chains[:, :half], chains[:, -half:]])
    if (halves == halves[:, :1]).all():
        is_constant = (halves == halves[0, 0]).all()
        return (1.0, float(halves.size)) if is_constant else (np.inf, float(len(halves)))
    halves = (halves - halves.mean()) / np.ptp(halves)
    means = halves.mean(axis=1)
    spectrum = np.abs(np.fft.rfft(halves - means[:, None], 2 * half)) ** 2
    covariance = np.fft.irfft(spectrum.mean(axis=0))[:half] / half
    within, pooled = covariance[0] * half / (half - 1), covariance[0] + means.var(ddof=1)
    correlation = 1 - (within - covariance) / pooled
    # Geyer's rule: sums of neighbouring lags are positive and falling, and the rest is noise.
    sums = correlation[: half // 2 * 2].reshape(-1, 2).sum(axis=1)
    steps_per_draw = 2 * np.minimum.accumulate(sums).clip(min=0).sum() - 1
    return float(np.sqrt(pooled / within)), float(halves.size / max(steps_per_draw, 1))
