//! The linear relaxation, by the proximal method with Hildreth's ascent over active triangles.

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use stagewise_permutations::random::Generator;
use stagewise_permutations::{Stop, in_vectors};

use super::Prices;
use super::fixed::Fixed;
use crate::branch_and_cut::lp::sweep::clip;
use crate::{Cost, Item};

/// Sweeps over the triangles in one proximal step.
const SWEEPS: usize = 12;

/// The step is steered so that the multipliers move this many times as far as the point, squared.
const BALANCE: f64 = 30.0;

/// The share of a triangle's violation that one update removes.
const RELAXATION: f64 = 0.45;

/// Puts a fixed pair out of any multiplier's reach.
const PINNED: f64 = 1e9;

const LEAST_VIOLATION: f32 = 1e-5;

/// With fewer items, the search for violated triangles stays on one thread.
const FEWEST_SHARED: usize = 120;

/// The inequality `y[i, k] <= y[i, j] + y[j, k]`, and its multiplier.
#[derive(Debug, Clone, Copy)]
pub struct Triangle {
    pub items: [Item; 3],
    multiplier: f64,
}

/// A point and multipliers. They affect speed, never validity.
#[derive(Debug, Clone)]
pub struct Relaxation {
    n: usize,
    /// Row by row.
    pub y: Vec<f32>,
    triangles: Vec<Triangle>,
    /// How far a unit of reduced cost moves `y`.
    step: f64,
    /// Multipliers count in whole units of one over this.
    pub scale: Cost,
}

/// Where a pair lies, next to its mirror image.
#[inline(always)]
fn slot(n: usize, first: Item, second: Item) -> usize {
    2 * (usize::from(first.min(second)) * n + usize::from(first.max(second)))
        + usize::from(first > second)
}

/// The nearest point at which a pair's two variables are not negative, and add up to at most 1.
#[inline(always)]
fn projected(z: &[f64], slot: usize) -> f64 {
    let (own, shared) = (z[slot], (z[slot] - z[slot ^ 1] + 1.0) / 2.0);
    clip(if own < shared { own } else { shared })
}

impl Relaxation {
    /// Starts from a weak order.
    pub fn new(prices: &Prices, levels: &[u32]) -> Self {
        let sizes = || prices.cells().iter().map(|price| price.abs()).filter(|&size| size > 0);
        let mean = sizes().sum::<Cost>() as f64 / sizes().count().max(1) as f64;
        Self {
            n: prices.n(),
            y: levels.iter().flat_map(|a| levels.iter().map(move |b| f32::from(a < b))).collect(),
            triangles: Vec::new(),
            step: mean.max(1.0).recip(),
            scale: 1 << 50_u32.saturating_sub(sizes().max().unwrap_or(1).ilog2()).min(20),
        }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.y[..]) + size_of_val(&self.triangles[..])
    }

    /// Without multipliers, the bound of a node in which every pair is fixed is its cost.
    pub fn forget(&mut self) {
        self.triangles.clear();
    }

    /// One proximal step.
    pub fn iterate(&mut self, prices: &Prices, fixed: &Fixed, rng: &mut Generator, stop: &Stop) {
        let (n, step) = (self.n, self.step);
        let mut z = vec![0.0; 2 * n * n];
        let pairs = || (0..n).flat_map(|a| (0..n).filter(move |&b| b != a).map(move |b| (a, b)));
        pairs().for_each(|(a, b)| {
            z[slot(n, a as Item, b as Item)] = match fixed.get(a, b) {
                None => f64::from(self.y[a * n + b]) - step * prices.at(a, b) as f64,
                Some(is_before) => {
                    if is_before {
                        PINNED
                    } else {
                        -PINNED
                    }
                }
            };
        });
        let slots = |[i, j, k]: [Item; 3]| {
            [slot(n, i, j), slot(n, j, k), slot(n, i, k)].map(|at| at as u32)
        };
        let mut active: Vec<_> =
            self.triangles.iter().map(|at| (slots(at.items), at.multiplier * step)).collect();
        let shift = |z: &mut [f64], [ij, jk, ik]: [u32; 3], change: f64| {
            z[ij as usize] += change;
            z[jk as usize] += change;
            z[ik as usize] -= change;
        };
        active.iter().for_each(|&(slots, scaled)| shift(&mut z, slots, scaled));
        for _ in 0..SWEEPS {
            for (slots @ &mut [ij, jk, ik], scaled) in
                active.iter_mut().map(|at| (&mut at.0, &mut at.1))
            {
                let violation = projected(&z, ik as usize)
                    - projected(&z, ij as usize)
                    - projected(&z, jk as usize);
                let change = if RELAXATION * violation > -*scaled {
                    RELAXATION * violation
                } else {
                    -*scaled
                };
                *scaled += change;
                shift(&mut z, *slots, change);
            }
            if active.len() > 100_000 && stop.is_due() {
                break;
            }
        }
        let (mut primal, mut dual) = (0.0, 0.0);
        pairs().for_each(|(a, b)| {
            let value = projected(&z, slot(n, a as Item, b as Item)) as f32;
            primal += f64::from(value - std::mem::replace(&mut self.y[a * n + b], value)).powi(2);
        });
        for (triangle, (_, scaled)) in self.triangles.iter_mut().zip(active) {
            dual += (scaled - triangle.multiplier * step).powi(2);
            triangle.multiplier = scaled / step;
        }
        if primal > 0.0 || dual > 0.0 {
            self.step *= (BALANCE * primal / dual).powf(0.1).clamp(0.8, 1.25);
        }
        self.triangles.retain(|triangle| triangle.multiplier > 0.0);
        self.add_violated(rng, stop);
    }

    /// Adds each pair's most violated triangle, and shuffles: neighbours that share a pair would
    /// stall the sweeps.
    fn add_violated(&mut self, rng: &mut Generator, stop: &Stop) {
        let (n, y) = (self.n, &self.y);
        let columns: Vec<f32> = (0..n * n).map(|cell| y[cell % n * n + cell / n]).collect();
        let turn = rng.random_range(0..n);
        let of_row = |i: usize| {
            let row = &y[i * n..][..n];
            let worst = |k: usize| {
                let sums =
                    || row.iter().zip(&columns[k * n..][..n]).map(|(a, b)| (a + b).to_bits());
                // Floats that are not negative sort as their bits do, and integers vectorise.
                let least = in_vectors(
                    #[inline(always)]
                    || sums().fold(u32::MAX, u32::min),
                );
                let middle = (turn + 7 * i + 13 * k) % n;
                let is_least = |&j: &usize| (row[j] + columns[k * n + j]).to_bits() == least;
                (row[k] - f32::from_bits(least) > LEAST_VIOLATION)
                    .then(|| (middle..n).chain(0..middle).find(is_least))?
            };
            let is_stopped = n >= FEWEST_SHARED && stop.is_due();
            let found = (0..n)
                .filter(|&k| row[k] > LEAST_VIOLATION && !is_stopped)
                .filter_map(|k| Some([i, worst(k)?, k]));
            found
                .map(|items| Triangle { items: items.map(|at| at as Item), multiplier: 0.0 })
                .collect::<Vec<_>>()
        };
        let rows = (0..n).into_par_iter().with_min_len(if n < FEWEST_SHARED { n } else { 8 });
        self.triangles.extend(rows.map(of_row).collect::<Vec<_>>().into_iter().flatten());
        let key = |[i, j, k]: [Item; 3]| u64::from(i) << 32 | u64::from(j) << 16 | u64::from(k);
        self.triangles.sort_unstable_by_key(|triangle| key(triangle.items));
        self.triangles.dedup_by(|new, old| {
            new.items == old.items && {
                old.multiplier += new.multiplier;
                true
            }
        });
        self.triangles.shuffle(rng);
    }

    /// The multipliers in whole units.
    pub fn multipliers(&self) -> impl Iterator<Item = ([Item; 3], Cost)> {
        let whole =
            |at: &Triangle| (at.items, ((at.multiplier * self.scale as f64) as Cost).min(1 << 62));
        self.triangles.iter().map(whole).filter(|(_, multiplier)| *multiplier > 0)
    }

    /// A lower bound on the excess of every weak order that obeys `fixed`, in units of one over
    /// the scale. It is summed in integers, and holds for any multipliers.
    pub fn bound(&self, prices: &Prices, fixed: &Fixed) -> i128 {
        let (n, scale) = (self.n, i128::from(self.scale));
        let mut reduced: Vec<i128> =
            prices.cells().iter().map(|&price| i128::from(price) * scale).collect();
        for (items, multiplier) in self.multipliers() {
            let ([i, j, k], multiplier) = (items.map(usize::from), i128::from(multiplier));
            reduced[i * n + k] += multiplier;
            reduced[i * n + j] -= multiplier;
            reduced[j * n + k] -= multiplier;
        }
        let cheapest = |(a, b): (usize, usize)| match [(a, b), (b, a)]
            .map(|(a, b)| (fixed.get(a, b), reduced[a * n + b]))
        {
            [(Some(true), price), _] | [_, (Some(true), price)] => price,
            both => both.iter().filter(|at| at.0.is_none()).fold(0, |least, at| least.min(at.1)),
        };
        (0..n).flat_map(|a| (0..a).map(move |b| (a, b))).map(cheapest).sum::<i128>()
            - i128::from(prices.floor()) * scale
    }

    /// The items by how many they beat, less how many beat them.
    pub fn order(&self) -> Vec<usize> {
        let n = self.n;
        let net = |a: usize| (0..n).map(|b| self.y[b * n + a] - self.y[a * n + b]).sum::<f32>();
        let (nets, mut order): (Vec<f32>, Vec<usize>) =
            ((0..n).map(net).collect(), (0..n).collect());
        order.sort_by(|&a, &b| nets[a].total_cmp(&nets[b]));
        order
    }

    /// The free pair to branch on: a fractional one, on which the multipliers press hardest.
    pub fn branching_pair(&self, fixed: &Fixed) -> Option<[usize; 2]> {
        let (n, mut pressure) = (self.n, vec![1e-9; self.n * self.n]);
        for Triangle { items, multiplier } in &self.triangles {
            let [i, j, k] = items.map(usize::from);
            [i * n + j, j * n + k, i * n + k]
                .into_iter()
                .for_each(|cell| pressure[cell] += multiplier);
        }
        let worth =
            |cell: usize| (f64::from(self.y[cell] * (1.0 - self.y[cell])) + 1e-4) * pressure[cell];
        let free = (0..n * n).filter(|cell| fixed.get(cell / n, cell % n).is_none());
        free.max_by(|&a, &b| worth(a).total_cmp(&worth(b))).map(|cell| [cell / n, cell % n])
    }
}
