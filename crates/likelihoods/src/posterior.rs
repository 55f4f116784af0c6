//! Markov chain Monte Carlo for the posterior of a Mallows model's centre and theta.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use stagewise_permutations::Stop;
use stagewise_permutations::random::{Generator, stream};

/// The chains synchronise after this many sweeps, or fewer if those would visit more than
/// [`PAIRS_PER_TURN`] pairs.
const SWEEPS_PER_TURN: usize = 16;
const PAIRS_PER_TURN: usize = 1 << 22;
/// The warm-up may take this fraction of the time limit, and lag that schedule by [`GRACE`].
const WARM_UP_SHARE: f64 = 0.45;
const GRACE: f64 = 0.1;
const THETA_MOVES_PER_SWEEP: usize = 6;

/// The warm-up anneals theta, starting from this fraction of the fitted value.
const HOTTEST: f64 = 0.01;

/// A place this much less likely than the best, in nats, has a probability below rounding error.
const NEGLIGIBLE: f64 = 40.0;

/// The posterior under a uniform prior on the centre and an exponential one on theta.
#[derive(Debug, Clone, Copy)]
pub struct MallowsPosterior<'a> {
    /// Row-major: the weight of the ballots with `a` before `b`, less that with `b` before `a`.
    pub margins: &'a [f64],
    /// The sum over pairs of the smaller weight.
    pub floor: f64,
    /// The net weight of the stages with 1, 2, ... choices; one for each item.
    pub reach: &'a [f64],
    /// The rate of theta's prior.
    pub rate: f64,
    /// A point estimate of theta, at which the chains start.
    pub theta: f64,
    /// The approximate posterior standard deviation of `ln theta`, which scales the proposals.
    pub spread: f64,
}

/// How much to sample.
#[derive(Debug, Clone, Copy)]
pub struct Plan {
    /// The number of chains.
    pub chains: u64,
    /// The sweeps that each chain discards.
    pub warm_up: usize,
    /// The sweeps that each chain keeps.
    pub draws: usize,
    /// The seed of all the chains.
    pub seed: u64,
}

/// The states of one chain after its warm-up.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Draws {
    /// The centres, end to end.
    pub centers: Vec<u16>,
    /// Each draw's theta.
    pub thetas: Vec<f64>,
    /// Each centre's cost.
    pub costs: Vec<f64>,
}

/// One chain's state.
struct Chain {
    center: Vec<u16>,
    theta: f64,
    rng: Generator,
    kept: Draws,
}

impl MallowsPosterior<'_> {
    /// Runs chains from random centres, for `warm_up` sweeps and then `draws` more, or until
    /// stopped. A sweep draws each item's place given the others, then theta. O(n²) per sweep.
    ///
    /// A warm-up that would leave no time for draws skips sweeps, and the result says if it did.
    pub fn sample(&self, plan: Plan, stop: &Stop, sweeps: &AtomicUsize) -> (Vec<Draws>, bool) {
        let start = |number| {
            let mut rng = stream(plan.seed, number);
            let mut center: Vec<u16> = (0..self.reach.len() as u16).collect();
            center.shuffle(&mut rng);
            Chain { center, theta: self.theta, rng, kept: Draws::default() }
        };
        let mut chains: Vec<Chain> = (0..plan.chains).map(start).collect();
        let end = plan.warm_up + plan.draws;
        let per_turn = (PAIRS_PER_TURN / self.margins.len()).clamp(1, SWEEPS_PER_TURN);
        let (began, allowed) = (Instant::now(), stop.time_left());
        let (mut first, mut is_hurried) = (0, false);
        // The chains advance in step, so that a time limit leaves them all with draws.
        while first < end && !stop.is_due() {
            let spent = allowed.map_or(0.0, |allowed| began.elapsed().div_duration_f64(allowed));
            let due = (((spent - GRACE) / WARM_UP_SHARE).min(1.0) * plan.warm_up as f64) as usize;
            is_hurried |= due > first;
            first = first.max(due);
            chains.par_iter_mut().for_each(|chain| {
                let turn = first..end.min(first + per_turn);
                turn.take_while(|_| !stop.is_due())
                    .for_each(|sweep| self.sweep(chain, sweep, plan));
            });
            first = end.min(first + per_turn);
            sweeps.store(first, Ordering::Relaxed);
        }
        (chains.into_iter().map(|chain| chain.kept).collect(), is_hurried)
    }

    fn sweep(&self, Chain { center, theta, rng, kept }: &mut Chain, number: usize, plan: Plan) {
        // Cooling slowly keeps a sharp posterior from trapping the chain in a poor centre.
        let cooling = plan.warm_up / 2;
        if number < cooling {
            *theta = self.theta * HOTTEST.powf(1.0 - number as f64 / cooling as f64);
        }
        let mut chances = vec![0.0; center.len()];
        for item in 0..center.len() as u16 {
            self.reinsert(center, item, *theta, &mut chances, rng);
        }
        let cost = self.cost(center);
        *theta = self.next_theta(*theta, cost, rng);
        if number >= plan.warm_up {
            kept.centers.extend(&*center);
            kept.thetas.push(*theta);
            kept.costs.push(cost);
        }
    }

    fn margins_of(&self, item: u16) -> &[f64] {
        &self.margins[usize::from(item) * self.reach.len()..][..self.reach.len()]
    }

    fn cost(&self, center: &[u16]) -> f64 {
        let against = |(place, &item): (usize, &u16)| {
            let margins = self.margins_of(item);
            center[..place]
                .iter()
                .map(|&earlier| margins[usize::from(earlier)].max(0.0))
                .sum::<f64>()
        };
        self.floor + center.iter().enumerate().map(against).sum::<f64>()
    }

    /// A Gibbs step: the item's place, given the order of the others.
    fn reinsert(
        &self,
        center: &mut Vec<u16>,
        item: u16,
        theta: f64,
        chances: &mut [f64],
        rng: &mut Generator,
    ) {
        center.retain(|&other| other != item);
        let margins = self.margins_of(item);
        chances[0] = 0.0;
        for (place, &other) in center.iter().enumerate() {
            chances[place + 1] = chances[place] + margins[usize::from(other)];
        }
        let least = chances.iter().copied().fold(0.0, f64::min);
        let mut total = 0.0;
        for chance in chances.iter_mut() {
            let nats = theta * (*chance - least);
            total += if nats < NEGLIGIBLE { (-nats).exp() } else { 0.0 };
            *chance = total;
        }
        let drawn = rng.random::<f64>() * total;
        center.insert(chances.partition_point(|&below| below <= drawn).min(center.len()), item);
    }

    /// Metropolis steps on `ln theta`. Every other proposal is wide, to reach the tail near 0.
    fn next_theta(&self, mut theta: f64, cost: f64, rng: &mut Generator) -> f64 {
        let mut density = self.log_density(theta, cost);
        for step in 0..THETA_MOVES_PER_SWEEP {
            let reach = 3.0 * if step % 2 == 0 { self.spread } else { self.spread.powf(0.25) };
            let proposed = theta * rng.random_range(-reach..=reach).exp();
            let its_density = self.log_density(proposed, cost);
            if rng.random::<f64>().ln() < its_density - density {
                (theta, density) = (proposed, its_density);
            }
        }
        theta
    }

    /// The conditional log density of `ln theta`, up to a constant.
    fn log_density(&self, theta: f64, cost: f64) -> f64 {
        let ratio = (-theta).exp() / (-theta).exp_m1();
        let ln_z = |later: usize| ((-theta * later as f64).exp_m1() * ratio).ln_1p();
        let stages = self.reach.iter().enumerate().filter(|&(_, &weight)| weight != 0.0);
        let normaliser: f64 = stages.map(|(followers, weight)| weight * ln_z(followers)).sum();
        theta.ln() - theta * (cost + self.rate) - normaliser
    }
}
