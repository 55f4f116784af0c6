//! A stronger bound for the generalized Mallows cost, whose prices also link the stages.
//!
//! An item is a follower at a stage exactly if its own stage comes later. Stages are numbered here
//! by their followers, so the last is 0. With a price on that rule, a pick at stage `k` pays
//! `links[k][l]` for each follower `l`, and gets back `links[j][item]` for every stage `j > k`.

use rayon::prelude::*;
use stagewise_permutations::{Stop, Stopped};

use crate::{FreeTheta, Item, StageCost};

/// Prices on the pairs, the stages and the links. Any values give a valid bound.
#[derive(Debug, Clone)]
pub struct Prices {
    /// A symmetric row-major matrix with a zero diagonal.
    pub pairs: Vec<f64>,
    /// A row for each stage.
    pub links: Vec<f64>,
    pub stages: Vec<f64>,
}

impl Prices {
    /// For each stage and item, what the pick gets back, whatever its followers.
    pub fn refunds(&self) -> Vec<f64> {
        let n = self.stages.len();
        let (mut refunds, mut earlier) = (vec![0.0; n * n], vec![0.0; n]);
        for stage in (0..n).rev() {
            for item in 0..n {
                refunds[stage * n + item] = earlier[item] + self.stages[stage];
                earlier[item] += self.links[stage * n + item];
            }
        }
        refunds
    }

    /// What the prices add to the sum of the picks.
    pub fn constant(&self) -> f64 {
        self.stages.iter().sum::<f64>() - self.pairs.iter().sum::<f64>() / 2.0
    }
}

/// Every ordering costs `total` plus the reduced costs of its picks, and none of those is negative.
///
/// A pick's reduced cost is its stage's cost, plus its followers' pair and link prices, minus its
/// entry of `allowances`.
#[derive(Debug, Clone)]
pub struct Bound {
    pub total: f64,
    pub prices: Prices,
    /// For each stage and item.
    pub allowances: Vec<f64>,
    /// For each stage and item, a lower bound on the reduced cost.
    pub least: Vec<f64>,
}

impl Bound {
    /// Solves every pick over all thetas. The bound may lose `slack` for each item.
    pub fn new(cost: &FreeTheta, prices: Prices, slack: f64, stop: &Stop) -> Result<Self, Stopped> {
        let (n, mut allowances) = (cost.n(), prices.refunds());
        let of_item = |item: usize| {
            let pick = |stage: usize, enough: &dyn Fn(f64) -> f64| {
                let own = prices.pairs[item * n..][..n].iter().zip(&prices.links[stage * n..]);
                let followers: Vec<f64> = own.map(|(pair, link)| pair + link).collect();
                let refund = allowances[stage * n + item];
                cost.least_pick(item as Item, &followers, stage, refund, enough)
            };
            // A rough first look shows which stages need to be solved closely.
            let rough: Vec<_> = (0..n).map(|stage| pick(stage, &|best| best - 0.05)).collect();
            let cheapest = rough.iter().map(|found| found.1).fold(f64::INFINITY, f64::min);
            let enough = |best: f64| best - slack.max(0.1 * (best - cheapest));
            let close = |(stage, &(bound, best)): (usize, &(f64, f64))| {
                if bound >= enough(best) { bound } else { pick(stage, &enough).0 }
            };
            stop.check().map(|()| rough.iter().enumerate().map(close).collect())
        };
        let picks: Vec<Vec<f64>> = (0..n).into_par_iter().map(of_item).collect::<Result<_, _>>()?;
        let (mut total, mut least) = (prices.constant(), vec![0.0; n * n]);
        for (item, picks) in picks.iter().enumerate() {
            let cheapest = picks.iter().copied().fold(f64::INFINITY, f64::min);
            total += cheapest;
            for (stage, pick) in picks.iter().enumerate() {
                least[stage * n + item] = pick - cheapest;
                allowances[stage * n + item] += cheapest;
            }
        }
        Ok(Self { total, prices, allowances, least })
    }
}
