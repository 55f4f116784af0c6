//! The Babington Smith model: an ordering's log weight is a sum of one term per pair.

use rand::RngExt;
use stagewise_permutations::{Stop, Stopped, draw_rows};

/// The most items. One pass over all their subsets takes about a tenth of a second.
pub const MAX_PAIR_MODEL_ITEMS: usize = 20;

const SETS_PER_POLL: usize = 1 << 12;

/// A subset reached with a smaller probability contributes less than rounding error.
const LEAST_CHANCE: f64 = 1e-22;

/// The model, with the log normalising constant of every subset. O(2ⁿ × n) time and 8 × 2ⁿ bytes.
#[derive(Debug)]
pub struct PairModel {
    n: usize,
    /// For each half of the items and each subset of it, the weight of each item before that subset.
    halves: [Vec<f64>; 2],
    ln_totals: Vec<f64>,
}

fn members(mut set: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        member
    })
}

impl PairModel {
    /// `weights[a * n + b]` is the log weight of `a` before `b`. The diagonal is 0.
    pub fn new(n: usize, weights: &[f64], stop: &Stop) -> Result<Self, Stopped> {
        assert!(n <= MAX_PAIR_MODEL_ITEMS && weights.len() == n * n);
        let half = |(first, count): (usize, usize)| {
            let sum =
                |cell: usize| members(cell / n).map(|b| weights[cell % n * n + first + b]).sum();
            (0..n << count).map(sum).collect()
        };
        let halves = [(0, n / 2), (n / 2, n - n / 2)].map(half);
        let mut model = Self { n, halves, ln_totals: vec![0.0] };
        let mut terms = Vec::new();
        for set in 1..1 << n {
            if set % SETS_PER_POLL == 0 {
                stop.check()?;
            }
            terms.clear();
            terms.extend(model.openings(set).map(|(_, ln_weight)| ln_weight));
            let peak = terms.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let total: f64 = terms.iter().map(|term| (term - peak).exp()).sum();
            model.ln_totals.push(peak + total.ln());
        }
        Ok(model)
    }

    /// The logarithm of the normalising constant.
    pub fn ln_z(&self) -> f64 {
        self.ln_totals[self.ln_totals.len() - 1]
    }

    /// The probability that `a` comes before `b`, at `a * n + b`.
    pub fn pair_probabilities(&self, stop: &Stop) -> Result<Vec<f64>, Stopped> {
        let n = self.n;
        let mut reached = vec![0.0; 1 << n];
        reached[(1 << n) - 1] = 1.0;
        let mut flows = self.halves.each_ref().map(|half| vec![0.0; half.len()]);
        for set in (1..1 << n).rev() {
            if set % SETS_PER_POLL == 0 {
                stop.check()?;
            }
            let (chance, [low, high]) = (reached[set], self.rows(set));
            if chance > LEAST_CHANCE {
                for (item, ln_weight) in self.openings(set) {
                    let flow = chance * (ln_weight - self.ln_totals[set]).exp();
                    reached[set ^ 1 << item] += flow;
                    flows[0][low + item] += flow;
                    flows[1][high + item] += flow;
                }
            }
        }
        let mut before = vec![0.0; n * n];
        for (flows, first) in flows.iter().zip([0, n / 2]) {
            for (cell, flow) in flows.iter().enumerate() {
                members(cell / n).for_each(|b| before[cell % n * n + first + b] += flow);
            }
        }
        before.iter_mut().step_by(n + 1).for_each(|itself| *itself = 0.0);
        Ok(before)
    }

    /// `size` independent orderings, end to end.
    pub fn sample(&self, size: usize, seed: u64, stop: &Stop) -> Result<Vec<u32>, Stopped> {
        draw_rows(size, self.n, seed, stop, |rows: &mut [u32], rng| {
            for row in rows.chunks_exact_mut(self.n) {
                let mut set = (1 << self.n) - 1;
                for slot in row {
                    let mut mass: f64 = rng.random();
                    for (item, ln_weight) in self.openings(set) {
                        *slot = item as u32;
                        mass -= (ln_weight - self.ln_totals[set]).exp();
                        if mass < 0.0 {
                            break;
                        }
                    }
                    set ^= 1 << *slot;
                }
            }
        })
    }

    fn rows(&self, set: usize) -> [usize; 2] {
        [set % (1 << (self.n / 2)) * self.n, (set >> (self.n / 2)) * self.n]
    }

    /// Each member, with the log weight of the set's orderings that begin with it.
    fn openings(&self, set: usize) -> impl Iterator<Item = (usize, f64)> {
        let [low, high] = self.rows(set);
        members(set).map(move |item| {
            let first = self.halves[0][low + item] + self.halves[1][high + item];
            (item, first + self.ln_totals[set ^ 1 << item])
        })
    }
}
