//! Stage costs of the skew-merged and signed models, whose codes count from either end.

use crate::{FreeTheta, Item, Pick, Relaxation, StageCost};

/// The cheaper of a stage's cost and the cost of its mirrored code.
#[derive(Debug)]
pub struct EitherEnd {
    direct: FreeTheta,
    mirrored: FreeTheta,
}

impl EitherEnd {
    /// Each stage places the first or the last of the centre's items left. `q` is row-major.
    pub fn skew_merged(n: usize, q: &[f64]) -> Self {
        Self::new(n, q, 1)
    }

    /// Each stage chooses an item and its sign. With the set `S` left, the mean code of `+i` is the
    /// sum of `shares[l][i]` over `l` in `S`, `i` included, and that of `-i` is its mirror image.
    pub fn signed(n: usize, shares: &[f64]) -> Self {
        Self::new(n, shares, 2)
    }

    fn new(n: usize, shares: &[f64], choices_per_item: usize) -> Self {
        let mirror = |(cell, share): (usize, &f64)| {
            let largest = choices_per_item - usize::from(cell % (n + 1) == 0);
            (largest as f64 - share).max(0.0)
        };
        let mirrored: Vec<f64> = shares.iter().enumerate().map(mirror).collect();
        Self {
            direct: FreeTheta::with_choices(n, shares, choices_per_item),
            mirrored: FreeTheta::with_choices(n, &mirrored, choices_per_item),
        }
    }
}

impl StageCost for EitherEnd {
    fn n(&self) -> usize {
        self.direct.n()
    }

    fn costs(&self, left: &[u64], costs: &mut [f64]) {
        let nearer =
            |mean: f64, largest: f64| if mean < largest - mean { mean } else { largest - mean };
        self.direct.costs_after(left, costs, nearer);
    }

    fn relaxation(&self) -> Option<&dyn Relaxation> {
        Some(self)
    }
}

impl Relaxation for EitherEnd {
    fn cheapest_pick(
        &self,
        item: Item,
        pair_prices: &[f64],
        stage_prices: &[f64],
        slack: f64,
    ) -> Pick {
        let [direct, mirrored] = [&self.direct, &self.mirrored]
            .map(|end| end.cheapest_pick(item, pair_prices, stage_prices, slack));
        if mirrored.bound < direct.bound { mirrored } else { direct }
    }

    fn shares(&self, item: Item, followers: &[Item]) -> Vec<f64> {
        let [direct, mirrored] =
            [&self.direct, &self.mirrored].map(|end| end.shares(item, followers));
        if mirrored.iter().sum::<f64>() < direct.iter().sum() { mirrored } else { direct }
    }
}
