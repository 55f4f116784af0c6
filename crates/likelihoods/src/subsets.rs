//! The Mallows model's marginal probability of a ballot that ranks only a subset of the items.
//!
//! An interval of the centre follows a Mallows model of its own, so only the unranked items between
//! the ballot's extremes matter. They are inserted one at a time, in the centre's order. Later
//! insertions depend only on how many lie in each gap between listed items, so equal states merge.
//! When there are too many states, resampling keeps a few, as in a particle filter, and the
//! estimated probability stays unbiased.

use std::collections::HashMap;

use rand::{Rng, RngExt};
use rayon::prelude::*;
use stagewise_permutations::random::{Generator, stream};
use stagewise_permutations::{Ballots, Stop, Stopped};

/// A sum that takes more steps than this is estimated.
const MOST_EXACT_STEPS: f64 = 20_000.0;

/// An estimate is the mean of this many independent runs, each with this many states.
const RUNS: usize = 4;
const STATES: usize = 64;

/// The most exact results that one task caches.
const MOST_REMEMBERED: usize = 1 << 16;

/// One ballot's log-probability.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Marginal {
    /// The log-probability.
    pub score: f64,
    /// Its sampling variance, which is 0 only if it is exact.
    pub variance: f64,
    /// The approximate number of steps that computing it takes.
    pub steps: f64,
}

/// The marginal of every ballot under every centre, centre by centre. `places` holds each centre's
/// place of each item. Theta may be 0 or infinite.
pub fn mallows_marginals(
    ballots: &Ballots,
    places: &[u32],
    theta: f64,
    seed: u64,
    stop: &Stop,
) -> Result<Vec<Marginal>, Stopped> {
    let (n, count) = (ballots.n_items(), ballots.len());
    let powers = Powers::new(theta, n);
    let score = |known: &mut HashMap<Pattern, Marginal>, index: usize| {
        let pattern = Pattern::new(ballots, index % count, &places[index / count * n..][..n]);
        if let Some(&marginal) = known.get(&pattern) {
            return stop.check().map(|()| marginal);
        }
        let marginal = pattern.marginal(&powers, &mut stream(seed, (index % count) as u64), stop);
        // An interrupted sum is invalid, so it is neither cached nor returned.
        stop.check()?;
        if marginal.variance == 0.0 && known.len() < MOST_REMEMBERED {
            known.insert(pattern, marginal);
        }
        Ok(marginal)
    };
    (0..places.len() / n * count).into_par_iter().map_init(HashMap::new, score).collect()
}

/// Tables of the powers of `q = exp(-theta)`.
struct Powers {
    theta: f64,
    /// `q^k`.
    of: Vec<f64>,
    /// `1 + q + ... + q^k`.
    sums: Vec<f64>,
    /// The logarithm of the normalising constant for `k` items.
    ln_z: Vec<f64>,
}

impl Powers {
    fn new(theta: f64, n: usize) -> Self {
        let running = |values: &mut dyn Iterator<Item = f64>| -> Vec<f64> {
            values.scan(0.0, |sum, value| Some(*sum + value).inspect(|&next| *sum = next)).collect()
        };
        let of: Vec<f64> = (0..=n).map(|k| (-times(theta, k)).exp()).collect();
        let sums = running(&mut of.iter().copied());
        let ln_z = running(&mut std::iter::once(0.0).chain(sums.iter().map(|sum| sum.ln())));
        Self { theta, of, sums, ln_z }
    }
}

/// `theta * count`, in which a count of 0 costs nothing even under an infinite theta.
fn times(theta: f64, count: usize) -> f64 {
    if count == 0 { 0.0 } else { theta * count as f64 }
}

/// A ballot as places in the centre, counted from its best-placed item.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Pattern {
    /// Increasing within each tied group.
    listed: Vec<u32>,
    /// For each entry, the number of entries from it to the end of its tied group.
    choices: Vec<u32>,
}

/// One way to break the ties, and how many unranked items lie in each of its gaps.
#[derive(Clone)]
struct State {
    order: usize,
    counts: Vec<u32>,
    /// A 128-bit hash of the state. Collisions are negligible.
    key: u128,
    weight: f64,
}

/// A state with one more item, in `gap`.
struct Child {
    key: u128,
    parent: u32,
    gap: u32,
    weight: f64,
}

impl Pattern {
    fn new(ballots: &Ballots, ballot: usize, places: &[u32]) -> Self {
        let mut listed: Vec<u32> =
            ballots.listed(ballot).iter().map(|&item| places[item as usize]).collect();
        let first = listed.iter().copied().min().unwrap_or_default();
        listed.iter_mut().for_each(|place| *place -= first);
        let mut choices = Vec::with_capacity(listed.len());
        for group in ballots.groups(ballot) {
            choices.extend((1..=group.len() as u32).rev());
            listed[group].sort_unstable();
        }
        Self { listed, choices }
    }

    fn marginal(&self, powers: &Powers, rng: &mut Generator, stop: &Stop) -> Marginal {
        let m = self.listed.len();
        if self.choices.first().is_none_or(|&tied| tied as usize == m) {
            return Marginal::default();
        }
        if let [a, b] = self.listed[..] {
            let reversed = ln_reversed(powers.theta, f64::from(a.abs_diff(b)));
            let score = if a > b { reversed } else { (-reversed.exp()).ln_1p() };
            return Marginal { score, variance: 0.0, steps: 1.0 };
        }
        let mut is_listed =
            vec![false; self.listed.iter().max().map_or(0, |&place| place as usize + 1)];
        self.listed.iter().for_each(|&place| is_listed[place as usize] = true);
        let unranked: Vec<u32> =
            (0..).zip(&is_listed).filter(|entry| !entry.1).map(|entry| entry.0).collect();
        let later =
            |(entry, a): (usize, &u32)| self.listed[entry..].iter().filter(|&b| b < a).count();
        let inversions = self.listed.iter().enumerate().map(later).sum();
        let base = -times(powers.theta, inversions) - powers.ln_z[is_listed.len()];
        let ln_ties: f64 = self.choices.iter().map(|&k| powers.sums[k as usize - 1].ln()).sum();
        if unranked.is_empty() || base == f64::NEG_INFINITY {
            return Marginal { score: (base + ln_ties).min(0.0), variance: 0.0, steps: m as f64 };
        }

        let orders: f64 = self.choices.iter().copied().map(f64::from).product();
        let states = (1..unranked.len()).map(|k| (m + 1 + k) as f64 / k as f64).product::<f64>();
        let steps = orders * states * (m + 1) as f64;
        if steps <= MOST_EXACT_STEPS {
            let sum = insert_all(&self.all_orders(powers), &unranked, powers, None, stop);
            return Marginal { score: (base + sum).min(0.0), variance: 0.0, steps };
        }
        let runs: [f64; RUNS] = std::array::from_fn(|_| {
            let count = if orders > 1.0 { STATES } else { 1 };
            let drawn = (0..count).map(|_| (self.drawn_order(powers, rng), 1.0 / count as f64));
            insert_all(&drawn.collect::<Vec<_>>(), &unranked, powers, Some(rng), stop)
        });
        let peak = runs.into_iter().fold(f64::MIN, f64::max);
        let values = runs.map(|run| (run - peak).exp());
        let mean = values.iter().sum::<f64>() / RUNS as f64;
        let spread: f64 = values.iter().map(|value| (value / mean - 1.0).powi(2)).sum();
        Marginal {
            score: (base + ln_ties + peak + mean.ln()).min(0.0),
            variance: (spread / (RUNS * (RUNS - 1)) as f64).max(f64::MIN_POSITIVE),
            steps: (RUNS * STATES * m * unranked.len()) as f64,
        }
    }

    /// Breaks the ties by a code: `pick` says how many of an entry's choices to pass over.
    fn order(&self, mut pick: impl FnMut(usize) -> usize) -> Vec<u32> {
        let mut order = self.listed.clone();
        for (entry, &choices) in self.choices.iter().enumerate() {
            order[entry..=entry + pick(choices as usize)].rotate_right(1);
        }
        order
    }

    fn all_orders(&self, powers: &Powers) -> Vec<(Vec<u32>, f64)> {
        let weighted = |mut code: usize| {
            let mut weight = 1.0;
            let order = self.order(|choices| {
                let value = code % choices;
                (code, weight) = (code / choices, weight * powers.of[value]);
                value
            });
            (order, weight)
        };
        (0..self.choices.iter().product::<u32>() as usize).map(weighted).collect()
    }

    fn drawn_order(&self, powers: &Powers, rng: &mut Generator) -> Vec<u32> {
        self.order(|choices| {
            let mass = rng.random::<f64>() * powers.sums[choices - 1];
            powers.sums[..choices - 1].partition_point(|&sum| sum <= mass)
        })
    }
}

/// The log-probability that two items `gap` places apart in the centre are reversed (Mallows,
/// 1957).
fn ln_reversed(theta: f64, gap: f64) -> f64 {
    if theta * (gap + 1.0) < 1e-3 {
        return (0.5 - theta * (2.0 * gap + 1.0) / 12.0).ln();
    }
    let term = |k: f64| k / -(-k * theta).exp_m1();
    (term(gap) - (-theta).exp() * term(gap + 1.0)).ln() - theta * gap
}

/// The log weight of all the ways to add the unranked items to any of the weighted orders: exactly,
/// or by resampling if there is a generator.
fn insert_all(
    orders: &[(Vec<u32>, f64)],
    unranked: &[u32],
    powers: &Powers,
    mut rng: Option<&mut Generator>,
    stop: &Stop,
) -> f64 {
    let (gaps, mut keys) = (orders[0].0.len() + 1, stream(0, 0));
    let mut new_key = || u128::from(keys.next_u64()) << 64 | u128::from(keys.next_u64());
    let gap_keys: Vec<u128> = (0..gaps).map(|_| new_key()).collect();
    let start = |(order, &(_, weight)): (usize, &(Vec<u32>, f64))| State {
        order,
        counts: vec![0; gaps],
        key: new_key(),
        weight,
    };
    let mut states: Vec<State> = orders.iter().enumerate().map(start).collect();
    let (mut ln_total, mut children) = (0.0, Vec::new());
    for (placed, &item) in unranked.iter().enumerate().take_while(|_| !stop.is_due()) {
        let ahead = orders[0].0.iter().filter(|&&listed| listed < item).count();
        children.clear();
        for (parent, state) in (0..).zip(&states) {
            // In the first gap the item is inverted with every item that the centre puts before it.
            let mut inversions = ahead + placed;
            for (gap, &count) in state.counts.iter().enumerate() {
                inversions -= count as usize;
                let weight = state.weight * powers.of[inversions] * powers.sums[count as usize];
                let key = state.key.wrapping_add(gap_keys[gap]);
                children.push(Child { key, parent, gap: gap as u32, weight });
                match orders[state.order].0.get(gap) {
                    Some(&listed) if listed < item => inversions -= 1,
                    _ => inversions += 1,
                }
            }
        }
        let total: f64 = children.iter().map(|child| child.weight).sum();
        if total < f64::MIN_POSITIVE {
            return f64::NEG_INFINITY;
        }
        ln_total += total.ln();
        if let Some(rng) = &mut rng {
            resample(&mut children, total, rng);
        }
        children.sort_by_key(|child| child.key);
        let merge = |equal: &[Child]| {
            let mut state = states[equal[0].parent as usize].clone();
            state.counts[equal[0].gap as usize] += 1;
            state.weight = equal.iter().map(|child| child.weight).sum::<f64>() / total;
            State { key: equal[0].key, ..state }
        };
        states = children.chunk_by(|a, b| a.key == b.key).map(merge).collect();
    }
    ln_total
}

/// Keeps the heavy children and a systematic sample of the light ones, preserving each expected
/// weight.
fn resample(children: &mut Vec<Child>, total: f64, rng: &mut Generator) {
    let unit = total / STATES as f64;
    let mut until_next = rng.random::<f64>() * unit;
    children.retain_mut(|child| {
        if child.weight < unit {
            until_next -= child.weight;
            if until_next >= 0.0 {
                return false;
            }
            (child.weight, until_next) = (unit, until_next + unit);
        }
        true
    });
}
