//! A smooth stand-in for the linked bound, in single precision and on a grid of thetas.
//!
//! It only guides the search for good prices, so none of its errors can make a bound invalid. An
//! item's picks are mixed by a soft minimum, and a pick takes its followers by degrees.

use multiversion::multiversion;
use rayon::prelude::*;
use stagewise_permutations::{Stop, Stopped};

use crate::bounds::linked::Prices;
use crate::costs::geometric::{ln_z, variance};
use crate::{FreeTheta, Item, StageCost};

const LANES: usize = 8;
type Lanes = [f32; LANES];

/// The items are divided among this many tasks, whatever the threads.
const TASKS: usize = 8;

/// A pick has no weight past this many temperatures from its item's best. A further one is left
/// alone until the prices have moved by about its distance.
const REACH: f32 = 9.0;
const LONGEST_REST: f32 = 1000.0;

/// The price that keeps an item from following itself.
const NEVER: f32 = 1e6;

/// The two widths of the smoothing.
#[derive(Debug, Clone, Copy)]
pub struct Softness {
    /// The temperature of the soft minimum over picks.
    pub picks: f32,
    /// The range of prices over which a follower is taken in part.
    pub followers: f32,
}

/// One item at one stage and theta.
#[derive(Debug, Clone, Copy, Default)]
struct Pick {
    /// The price below which an item follows.
    threshold: f32,
    /// How far the prices will have moved when it is next looked at.
    due: f32,
}

/// The smooth bound, and how far the mixed picks are from an ordering.
#[derive(Debug, Clone)]
pub struct Evaluation {
    pub value: f64,
    /// `[item][follower]`, `[stage][follower]` and `[item][stage]`: how much each is picked.
    pub followers: Vec<f32>,
    pub stage_followers: Vec<f32>,
    pub stages: Vec<f32>,
}

#[derive(Debug)]
pub struct Smoothed {
    n: usize,
    /// For each item, the share of ballots with each other one before it.
    ahead: Vec<Lanes>,
    /// Each stage's thetas, with `ln Z`.
    grids: Vec<Vec<(f32, f32)>>,
    picks: Vec<Vec<Pick>>,
    /// For each stage and item, how far its picks' prices have moved in all, in temperatures.
    moved: Vec<f32>,
}

impl Smoothed {
    /// Neighbouring thetas lie `spacing` standard errors of one ballot apart.
    pub fn new(cost: &FreeTheta, spacing: f64) -> Self {
        let n = cost.n();
        let grid = |stage: usize| {
            let k = (stage + 1) as f64;
            let next = |&theta: &f64| {
                (stage > 0 && theta < 12.0)
                    .then(|| theta + (spacing / variance(k, theta).sqrt()).min(8.0))
            };
            let thetas = std::iter::successors(Some(0.0), next);
            thetas.map(|theta| (theta as f32, ln_z(k, theta) as f32)).collect::<Vec<_>>()
        };
        let grids: Vec<_> = (0..n).map(grid).collect();
        let ahead: Vec<f64> =
            (0..n).flat_map(|item| cost.ahead_of(item as Item)).copied().collect();
        let picks = vec![vec![Pick::default(); grids.iter().map(Vec::len).sum()]; n];
        Self { n, ahead: in_lanes(&ahead, n, 0.0), grids, picks, moved: vec![0.0; n * n] }
    }

    /// For a stage and an item, `moved` is about how many temperatures their picks' prices have
    /// moved since the last call.
    pub fn evaluate(
        &mut self,
        prices: &Prices,
        softness: Softness,
        moved: impl Fn(usize) -> f32,
        stop: &Stop,
    ) -> Result<Evaluation, Stopped> {
        let (n, width) = (self.n, self.n.div_ceil(LANES));
        let mut pairs = in_lanes(&prices.pairs, n, NEVER);
        (0..n).for_each(|item| pairs[item * width + item / LANES][item % LANES] = NEVER);
        self.moved
            .iter_mut()
            .enumerate()
            .for_each(|(cell, sum)| *sum += moved(cell).min(LONGEST_REST));
        let shared = Shared {
            ahead: &self.ahead,
            pairs: &pairs,
            links: &in_lanes(&prices.links, n, 0.0),
            refunds: &prices.refunds(),
            grids: &self.grids,
            softness,
            now: &self.moved,
        };
        let size = n.div_ceil(TASKS);
        let task = |(task, picks): (usize, &mut [Vec<Pick>])| {
            let mut sums =
                Sums { stage_followers: vec![[0.0; LANES]; n * width], ..Sums::default() };
            for (item, picks) in (task * size..).zip(picks) {
                stop.check()?;
                mix_picks(&shared, item, picks, &mut sums);
            }
            Ok(sums)
        };
        let tasks: Vec<Sums> =
            self.picks.par_chunks_mut(size).enumerate().map(task).collect::<Result<_, _>>()?;
        let mut found = Evaluation {
            value: prices.constant(),
            followers: Vec::new(),
            stage_followers: vec![0.0; n * n],
            stages: Vec::new(),
        };
        for sums in tasks {
            found.value += sums.value;
            found.stages.extend(sums.stages);
            sums.followers
                .chunks(width)
                .for_each(|row| found.followers.extend(&row.as_flattened()[..n]));
            for (all, own) in
                found.stage_followers.chunks_mut(n).zip(sums.stage_followers.chunks(width))
            {
                all.iter_mut().zip(own.as_flattened()).for_each(|(all, own)| *all += own);
            }
        }
        Ok(found)
    }
}

fn in_lanes(matrix: &[f64], n: usize, padding: f32) -> Vec<Lanes> {
    let lanes =
        |run: &[f64]| std::array::from_fn(|at| run.get(at).map_or(padding, |&value| value as f32));
    matrix.chunks(n).flat_map(|row| row.chunks(LANES).map(lanes)).collect()
}

struct Shared<'a> {
    ahead: &'a [Lanes],
    pairs: &'a [Lanes],
    links: &'a [Lanes],
    refunds: &'a [f64],
    grids: &'a [Vec<(f32, f32)>],
    softness: Softness,
    now: &'a [f32],
}

#[derive(Default)]
struct Sums {
    value: f64,
    followers: Vec<Lanes>,
    stage_followers: Vec<Lanes>,
    stages: Vec<f32>,
}

// Lanes are independent and nothing is fused, so every target gives the same bits.
#[multiversion(targets("x86_64+avx2"))]
fn mix_picks(shared: &Shared, item: usize, picks: &mut [Pick], sums: &mut Sums) {
    let (n, Softness { picks: temperature, followers: range }) =
        (shared.grids.len(), shared.softness);
    let width = n.div_ceil(LANES);
    let (ahead, pairs) =
        (&shared.ahead[item * width..][..width], &shared.pairs[item * width..][..width]);
    let mut fixed = vec![[0.0; LANES]; width];
    let set_stage = |fixed: &mut [Lanes], stage: usize| {
        for ((fixed, pairs), links) in
            fixed.iter_mut().zip(pairs).zip(&shared.links[stage * width..])
        {
            *fixed = std::array::from_fn(|lane| pairs[lane] + links[lane]);
        }
    };
    // The stage, theta, index and price of each pick that is due.
    let (mut looked, mut best, mut first) = (Vec::new(), f32::INFINITY, 0);
    for (stage, grid) in shared.grids.iter().enumerate() {
        set_stage(&mut fixed, stage);
        let refund = shared.refunds[stage * n + item] as f32;
        for (index, &(theta, ln_z)) in (first..).zip(grid) {
            if picks[index].due <= shared.now[stage * n + item] {
                let threshold = &mut picks[index].threshold;
                let enough = best + 3.0 * REACH * temperature + refund - ln_z;
                let price = followers_price(ahead, &fixed, theta, stage, range, enough, threshold);
                best = best.min(price + ln_z - refund);
                looked.push((stage, theta, index, price + ln_z - refund));
            }
        }
        first += grid.len();
    }
    looked.retain_mut(|(stage, _, index, price)| {
        let distance = (*price - best) / temperature;
        picks[*index].due =
            shared.now[*stage * n + item] + (distance - REACH).clamp(0.0, LONGEST_REST);
        distance < REACH && {
            *price = (-distance).exp();
            true
        }
    });
    let total: f32 = looked.iter().map(|pick| pick.3).sum();
    sums.value += f64::from(best) - f64::from(temperature * total.ln());
    let (mut followers, mut stages) = (vec![[0.0; LANES]; width], vec![0.0; n]);
    for same_stage in looked.chunk_by(|a, b| a.0 == b.0) {
        let stage = same_stage[0].0;
        set_stage(&mut fixed, stage);
        let at_stage = &mut sums.stage_followers[stage * width..][..width];
        for &(_, theta, index, weight) in same_stage {
            let (weight, threshold) = (weight / total, picks[index].threshold);
            stages[stage] += weight;
            for (((ahead, fixed), own), all) in
                ahead.iter().zip(&fixed).zip(&mut followers).zip(&mut *at_stage)
            {
                let taken: Lanes = std::array::from_fn(|lane| {
                    weight * degree((threshold - theta * ahead[lane] - fixed[lane]) * range.recip())
                });
                *own = std::array::from_fn(|lane| own[lane] + taken[lane]);
                *all = std::array::from_fn(|lane| all[lane] + taken[lane]);
            }
        }
    }
    sums.followers.extend(followers);
    sums.stages.extend(stages);
}

/// How much of a follower is taken, when its price is `below` the threshold by so many ranges.
#[inline(always)]
fn degree(below: f32) -> f32 {
    let degree = if below > -0.5 { below + 0.5 } else { 0.0 };
    if degree < 1.0 { degree } else { 1.0 }
}

/// The smoothed price of the `count` cheapest followers, or a lower bound on it above `enough`.
/// Newton's method moves the threshold until the degrees add up to `count`.
#[inline(always)]
fn followers_price(
    ahead: &[Lanes],
    fixed: &[Lanes],
    theta: f32,
    count: usize,
    range: f32,
    enough: f32,
    threshold: &mut f32,
) -> f32 {
    let (mut low, mut high, mut stride, mut price) = (f32::NEG_INFINITY, f32::INFINITY, range, 0.0);
    for _ in 0..40 {
        let (mut taken, mut partly, mut gain) = ([0.0; LANES], [0.0; LANES], [0.0; LANES]);
        for (ahead, fixed) in ahead.iter().zip(fixed) {
            for lane in 0..LANES {
                let below = (*threshold - theta * ahead[lane] - fixed[lane]) * range.recip();
                let degree = degree(below);
                taken[lane] += degree;
                partly[lane] += if below.abs() < 0.5 { 1.0 } else { 0.0 };
                gain[lane] += degree * (below + 0.5 - 0.5 * degree);
            }
        }
        let sum = |lanes: Lanes| {
            ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6]))
                + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
        };
        let (missing, partly) = (count as f32 - sum(taken), sum(partly));
        price = count as f32 * *threshold - range * sum(gain);
        if missing.abs() < 0.01 || (price > enough && missing.abs() < 1.5) {
            break;
        }
        if missing > 0.0 {
            low = *threshold
        } else {
            high = *threshold
        }
        stride *= 2.0;
        let next = *threshold
            + if partly > 0.0 { missing * range / partly } else { missing.signum() * stride };
        *threshold = if low < next && next < high {
            next
        } else if (high - low).is_finite() {
            (low + high) / 2.0
        } else {
            break;
        };
    }
    price
}
