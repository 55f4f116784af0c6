//! A Lagrangian lower bound on the cost of ordering any set of remaining items.
//!
//! Each item picks its own stage and followers. Multipliers ("prices") on pairs and stages replace
//! the constraints that one item of each pair follows the other, and that each stage has one item.

use rayon::prelude::*;
use stagewise_permutations::Stop;

use crate::{Item, Relaxation};

/// The weight of earlier subgradients in the direction.
const MOMENTUM: f64 = 0.7;

/// After this many steps without a better bound, the stride is multiplied by the decay.
const PATIENCE: usize = 12;
const STRIDE_DECAY: f64 = 0.7;

/// The fraction of the gap that the bound may lose to inexactly solved subproblems.
const SLACK: f64 = 0.03;

/// A dual solution. Ordering a set `S` costs at least the sum of `items` over `S`, plus the first
/// `|S|` of `stages`, minus the sum of `pairs` over the pairs in `S`.
#[derive(Debug, Clone)]
pub struct Potential {
    /// A lower bound on each item's cheapest pick.
    pub items: Vec<f64>,
    /// The stage prices, indexed by the number of followers.
    pub stages: Vec<f64>,
    /// The pair prices: a symmetric row-major matrix with a zero diagonal.
    pub pairs: Vec<f64>,
}

impl Potential {
    /// The bound 0, which holds since no cost is negative.
    pub fn zero(n: usize) -> Self {
        Self { items: vec![0.0; n], stages: vec![0.0; n], pairs: vec![0.0; n * n] }
    }

    /// The bound for all the items.
    pub fn total(&self) -> f64 {
        let sum = |values: &[f64]| values.iter().sum::<f64>();
        sum(&self.items) + sum(&self.stages) - sum(&self.pairs) / 2.0
    }
}

/// Subgradient ascent on the prices.
#[derive(Debug)]
pub struct Ascent {
    /// The best prices so far.
    pub best: Potential,
    current: Potential,
    /// A running mean of the subgradients: pairs, then stages.
    direction: Vec<f64>,
    /// The step size, as a fraction of the step that would close the gap if the bound were linear.
    stride: f64,
    steps_without_gain: usize,
    peak: f64,
}

impl Ascent {
    /// Starts from pair prices that cancel each item's cost shares in `order`.
    pub fn new(cost: &dyn Relaxation, order: &[Item]) -> Self {
        let n = cost.n();
        let mut current = Potential::zero(n);
        for (place, &item) in order.iter().enumerate() {
            let followers = &order[place + 1..];
            for (&follower, share) in followers.iter().zip(cost.shares(item, followers)) {
                let (a, b) = (usize::from(item), usize::from(follower));
                (current.pairs[a * n + b], current.pairs[b * n + a]) = (-share, -share);
            }
        }
        Self {
            best: Potential::zero(n),
            current,
            direction: vec![0.0; n * n + n],
            stride: 1.0,
            steps_without_gain: 0,
            peak: f64::NEG_INFINITY,
        }
    }

    /// Takes one step towards `target`, the cost of a known ordering.
    pub fn step(&mut self, cost: &dyn Relaxation, target: f64, stop: &Stop) {
        let n = cost.n();
        let slack = SLACK * (target - self.best.total()) / n as f64;
        let Potential { items, stages, pairs } = &mut self.current;
        let pick = |(item, prices): (usize, &[f64])| {
            (!stop.is_due()).then(|| cost.cheapest_pick(item as Item, prices, stages, slack))
        };
        let Some(picks) = pairs.par_chunks(n).enumerate().map(pick).collect::<Option<Vec<_>>>()
        else {
            return;
        };

        let mut subgradient: Vec<f64> =
            (0..n * n).map(|cell| if cell % (n + 1) == 0 { 0.0 } else { -1.0 }).collect();
        subgradient.resize(n * n + n, 1.0);
        for (item, pick) in picks.iter().enumerate() {
            items[item] = pick.bound;
            subgradient[n * n + pick.followers.len()] -= 1.0;
            for follower in pick.followers.iter().copied().map(usize::from) {
                subgradient[item * n + follower] += 1.0;
                subgradient[follower * n + item] += 1.0;
            }
        }
        let bound = self.current.total();
        if bound > self.best.total() {
            self.best.clone_from(&self.current);
        }
        self.adapt_stride(bound);
        self.advance(&subgradient, (target - bound).max(0.0));
    }

    fn adapt_stride(&mut self, bound: f64) {
        self.steps_without_gain = if bound > self.peak { 0 } else { self.steps_without_gain + 1 };
        self.peak = self.peak.max(bound);
        if self.steps_without_gain == PATIENCE {
            self.steps_without_gain = 0;
            self.stride *= STRIDE_DECAY;
        }
    }

    /// Polyak's step, along the running mean of the subgradients.
    fn advance(&mut self, subgradient: &[f64], gap: f64) {
        for (mean, subgradient) in self.direction.iter_mut().zip(subgradient) {
            *mean = MOMENTUM * *mean + (1.0 - MOMENTUM) * subgradient;
        }
        let Potential { stages, pairs, .. } = &mut self.current;
        let square = |values: &[f64]| values.iter().map(|value| value * value).sum::<f64>();
        let (of_pairs, of_stages) = self.direction.split_at(pairs.len());
        let norm = (square(of_pairs) / 2.0 + square(of_stages)).max(1e-3);
        let length = self.stride * (1.0 - MOMENTUM) * gap / norm;
        for (price, direction) in pairs.iter_mut().chain(stages).zip(&self.direction) {
            *price += length * direction;
        }
    }
}
