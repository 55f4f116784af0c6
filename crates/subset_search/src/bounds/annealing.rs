//! Raising the linked bound: L-BFGS on its smooth stand-in, which is made ever sharper.

use std::collections::VecDeque;

use stagewise_permutations::{Stop, Stopped};

use crate::bounds::lagrangian::Potential;
use crate::bounds::linked::{Bound, Prices};
use crate::bounds::smoothed::{Evaluation, Smoothed, Softness};
use crate::{FreeTheta, StageCost};

/// The changes that L-BFGS remembers.
const MEMORY: usize = 12;

/// The temperature as a share of the gap for each item: at first, and at least.
const TEMPERATURES: (f64, f64) = (0.06, 0.012);
const COOLING: f64 = 0.35;

/// Below this temperature, single precision is mostly noise.
const COLDEST: f64 = 2e-5;

#[derive(Debug)]
pub struct Annealing<'a> {
    cost: &'a FreeTheta,
    prices: Prices,
    /// The temperature of the last phase.
    temperature: f64,
}

impl<'a> Annealing<'a> {
    /// Starts from prices without links.
    pub fn new(cost: &'a FreeTheta, start: &Potential) -> Self {
        let links = vec![0.0; start.pairs.len()];
        let prices = Prices { pairs: start.pairs.clone(), links, stages: start.stages.clone() };
        Self { cost, prices, temperature: f64::INFINITY }
    }

    /// Takes `steps` with a smoothing that suits the `gap` that is left, and is sharper than the
    /// last. Returns the true bound at the prices reached.
    pub fn phase(&mut self, gap: f64, steps: usize, stop: &Stop) -> Result<Bound, Stopped> {
        let n = self.cost.n();
        let each = gap / n as f64;
        let cooler =
            (COOLING * self.temperature).clamp(TEMPERATURES.1 * each, TEMPERATURES.0 * each);
        self.temperature = cooler.max(COLDEST);
        // These factors make the three kinds of smoothing lose about equally much.
        let softness = Softness {
            picks: self.temperature as f32,
            followers: (16.0 * self.temperature / n as f64) as f32,
        };
        let mut smoothed =
            Smoothed::new(self.cost, (10.0 * self.temperature).sqrt().clamp(0.03, 0.3));
        let first = smoothed.evaluate(&self.prices, softness, |_| 0.0, stop)?;
        let axes = Axes::new(n, &first, softness);
        let mut here = (first.value, axes.gradient(&first));
        let (mut history, mut resized) = (VecDeque::new(), None);
        let mut refunds = axes.net_refunds(&self.prices);
        for _ in 0..steps {
            let (step, failures) =
                resized.take().unwrap_or_else(|| (direction(&here.1, &history), 0));
            let prices = axes.moved(&self.prices, &step);
            // How far the picks' prices move: by their followers roughly, and otherwise exactly.
            let by_followers =
                1.0 + 20.0 * (dot(&step, &step) / (n as f32 * softness.picks)).sqrt();
            let new = axes.net_refunds(&prices);
            let old = std::mem::replace(&mut refunds, new);
            let moved = |cell: usize| {
                by_followers + ((refunds[cell] - old[cell]).abs() / self.temperature) as f32
            };
            let there = smoothed.evaluate(&prices, softness, moved, stop)?;
            let gradient = axes.gradient(&there);
            let (before, after) = (dot(&here.1, &step), dot(&gradient, &step));
            // Single precision and resting picks make the value a little uncertain.
            if there.value >= here.0 - 0.1 * self.temperature {
                if after > 0.9 * before {
                    // Along a straight stretch there is no curvature to learn from.
                    resized = Some((step.iter().map(|step| 4.0 * step).collect(), 0));
                } else if before > after {
                    let fall = here.1.iter().zip(&gradient).map(|(old, new)| old - new).collect();
                    history.truncate(MEMORY - 1);
                    history.push_front((step, fall, before - after));
                }
                (self.prices, here) = (prices, (there.value, gradient));
            } else if failures < 2 {
                let shorter = (before / (before - after)).clamp(0.1, 0.5);
                resized = Some((step.iter().map(|step| step * shorter).collect(), failures + 1));
            } else {
                // A pick that was resting may have become the best, and made the value here wrong.
                let again = smoothed.evaluate(&self.prices, softness, |_| f32::INFINITY, stop)?;
                (here, history) = ((again.value, axes.gradient(&again)), VecDeque::new());
            }
        }
        Bound::new(self.cost, self.prices.clone(), 0.003 * each, stop)
    }
}

/// The optimiser's coordinates: pairs, links and stages, each scaled to a like curvature.
struct Axes {
    n: usize,
    scales: Vec<f32>,
    /// For each stage, the share of each item that comes later. A link's price moves its stage's
    /// price by as much, or the two would fight.
    later: Vec<f32>,
}

impl Axes {
    fn new(n: usize, at: &Evaluation, softness: Softness) -> Self {
        let later = later(n, at);
        let curvature = softness.followers.recip() + 4.0 * softness.picks.recip();
        let scale =
            |share: f32| (curvature * ((share * (1.0 - share)).max(0.0) + 0.05)).sqrt().recip();
        let of_pair = |cell: usize| {
            scale((1.0 + at.followers[cell] - at.followers[cell % n * n + cell / n]) / 2.0)
        };
        let links = later.iter().map(|&share| scale(share));
        let stages = std::iter::repeat_n(softness.picks.sqrt(), n);
        Self { n, scales: (0..n * n).map(of_pair).chain(links).chain(stages).collect(), later }
    }

    /// Only the pairs below the diagonal are coordinates.
    fn gradient(&self, at: &Evaluation) -> Vec<f32> {
        let n = self.n;
        let mut gradient = vec![0.0; n * n];
        for (a, b) in (0..n).flat_map(|a| (0..a).map(move |b| (a, b))) {
            gradient[a * n + b] = at.followers[a * n + b] + at.followers[b * n + a] - 1.0;
        }
        let mut unfilled = vec![1.0; n];
        at.stages.chunks(n).for_each(|own| unfilled.iter_mut().zip(own).for_each(|(a, b)| *a -= b));
        let (later, links) = (later(n, at), at.stage_followers.iter().zip(&self.later).enumerate());
        gradient.extend(
            links.map(|(cell, (taken, usual))| taken - later[cell] + usual * unfilled[cell / n]),
        );
        gradient.extend(unfilled);
        gradient.iter_mut().zip(&self.scales).for_each(|(slope, scale)| *slope *= scale);
        gradient
    }

    /// Each pick's refund, less the link prices of its stage's usual followers.
    fn net_refunds(&self, prices: &Prices) -> Vec<f64> {
        let mut refunds = prices.refunds();
        let stages = prices.links.chunks(self.n).zip(self.later.chunks(self.n));
        for (refunds, (links, later)) in refunds.chunks_mut(self.n).zip(stages) {
            let usual: f64 =
                links.iter().zip(later).map(|(link, &share)| link * f64::from(share)).sum();
            refunds.iter_mut().for_each(|refund| *refund -= usual);
        }
        refunds
    }

    fn moved(&self, prices: &Prices, step: &[f32]) -> Prices {
        let (n, mut moved) = (self.n, prices.clone());
        let change = |index: usize| f64::from(step[index] * self.scales[index]);
        for (a, b) in (0..n).flat_map(|a| (0..a).map(move |b| (a, b))) {
            moved.pairs[a * n + b] += change(a * n + b);
            moved.pairs[b * n + a] += change(a * n + b);
        }
        for (stage, price) in moved.stages.iter_mut().enumerate() {
            *price += change(2 * n * n + stage);
            for cell in stage * n..(stage + 1) * n {
                moved.links[cell] += change(n * n + cell);
                *price += change(n * n + cell) * f64::from(self.later[cell]);
            }
        }
        moved
    }
}

fn later(n: usize, at: &Evaluation) -> Vec<f32> {
    let mut later = vec![0.0; n * n];
    for (stage, item) in (1..n).flat_map(|stage| (0..n).map(move |item| (stage, item))) {
        later[stage * n + item] = later[(stage - 1) * n + item] + at.stages[item * n + stage - 1];
    }
    later
}

/// A step, the fall of the gradient along it, and their product.
type Change = (Vec<f32>, Vec<f32>, f32);

/// The two-loop recursion of L-BFGS, with the newest change first.
fn direction(gradient: &[f32], history: &VecDeque<Change>) -> Vec<f32> {
    let add = |to: &mut [f32], factor: f32, other: &[f32]| {
        to.iter_mut().zip(other).for_each(|(to, other)| *to += factor * other);
    };
    let (mut direction, mut parts) = (gradient.to_vec(), Vec::new());
    for (step, fall, product) in history {
        parts.push(dot(step, &direction) / product);
        add(&mut direction, -parts[parts.len() - 1], fall);
    }
    let scale = history.front().map_or(0.1, |(_, fall, product)| product / dot(fall, fall));
    direction.iter_mut().for_each(|entry| *entry *= scale);
    for ((step, fall, product), part) in history.iter().zip(parts).rev() {
        let back = dot(fall, &direction) / product;
        add(&mut direction, part - back, step);
    }
    direction
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_runs, a_rest), (b_runs, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a_runs.iter().zip(b_runs) {
        (0..16).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
