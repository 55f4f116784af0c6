//! The triangle relaxation, by the proximal method of multipliers.
//!
//! With multipliers `y`, reduced prices `r` and a step `s`, it keeps `u = s * y`,
//! `z = anchor - s * r` and `x = clip(z)`. Sweeps make `x` obey the triangles in use; moving the
//! anchor to `x` then goes downhill. All of it is in floating point, and proves nothing itself.

use rand::{Rng, RngExt};
use stagewise_codes::Stop;
use stagewise_codes::random::Generator;

use super::live::LivePairs;
use super::separation::{Query, Scanner};
use super::sweep::{clip, sweep};
use super::{FixedPairs, Triangle, WarmStart};
use crate::{Item, Margins};

const MOVES_PER_ROUND: usize = 5;
const SWEEPS_PER_MOVE: usize = 3;

/// The step stays as it is while the anchor moves this many times as far as `u` does.
const BALANCE: std::ops::Range<f64> = 0.1..1.5;

/// Prices lie between 1 and 2^62, so a step outside this range can only be drift.
const STEPS: std::ops::Range<f64> = 1e-20..1e3;

/// A dive starts with this pull away from `x = 1/2`, and multiplies it by the next each round.
const FIRST_PULL: f64 = 0.05;
const PULL_GROWTH: f64 = 1.4;
const ROUNDS_PER_DIVE: usize = 10;
const SWEEPS_PER_DIVING_MOVE: usize = 2;

/// The working state of one node.
#[derive(Debug, Clone)]
pub struct Relaxation<'a> {
    n: usize,
    /// Multiplier units in one unit of price.
    grid: f64,
    /// The excess at `x = 0`.
    base: f64,
    step: f64,
    live: LivePairs<'a>,
    /// One for each live pair.
    anchor: Vec<f64>,
    z: Vec<f64>,
    /// The triangles in use, as slots of live pairs.
    triangles: Vec<[u32; 3]>,
    /// One for each triangle.
    u: Vec<f64>,
    scanner: Scanner,
}

impl<'a> Relaxation<'a> {
    /// Rebuilds the working arrays from plain data. O(pairs + triangles).
    pub fn new(
        margins: &'a Margins,
        grid_bits: u32,
        fixed: &'a FixedPairs,
        start: &WarmStart,
    ) -> Self {
        let mut live = LivePairs::new(margins, fixed);
        let against = || live.price.iter().filter(|&&price| price < 0.0);
        let base = -against().sum::<f64>();
        let step = start.step.unwrap_or_else(|| against().count().max(1) as f64 / base.max(1.0));
        let grid = (1u64 << grid_bits) as f64;
        let (triangles, u) = (start.triangles.iter())
            .map(|triangle| {
                (live.triangle_slots(triangle.items), triangle.multiplier as f64 * (step / grid))
            })
            .unzip();
        let mut anchor = Vec::new();
        for &(items, x) in &start.reversed {
            let slot = live.slot(items) as usize;
            anchor.resize(live.len(), 0.0);
            anchor[slot] = x.into();
        }
        anchor.resize(live.len(), 0.0);
        let (n, z) = (margins.n(), Vec::new());
        let mut this =
            Self { n, grid, base, step, live, anchor, z, triangles, u, scanner: Scanner::new(n) };
        this.refresh();
        this
    }

    /// The number of triangles in use.
    pub fn triangle_count(&self) -> usize {
        self.triangles.len()
    }

    /// Adds violated triangles, improves the multipliers, and returns an estimate of their bound.
    pub fn round(&mut self, rng: &mut Generator, stop: &Stop) -> f64 {
        self.separate(rng, stop);
        let (old_anchor, old_u) = (self.anchor.clone(), self.u.clone());
        self.iterate(SWEEPS_PER_MOVE, 0.0, stop);
        // A long step suits wide-ranging prices and a short one degenerate problems. Whichever
        // of the two sides still has further to go is given the longer stride.
        let balance = distance(&self.anchor, &old_anchor) / distance(&self.u, &old_u);
        let factor = (balance / balance.clamp(BALANCE.start, BALANCE.end)).sqrt().clamp(0.5, 2.0);
        let step = (self.step * factor).clamp(STEPS.start, STEPS.end);
        let factor = step / std::mem::replace(&mut self.step, step);
        self.u.iter_mut().for_each(|u| *u *= factor);
        self.drop_slack_triangles();
        self.refresh()
    }

    /// The items sorted by their expected place under `x`.
    pub fn rounded(&self) -> Vec<Item> {
        let mut place: Vec<f64> = (0..self.n).map(|item| item as f64).collect();
        for (&[i, j], &x) in self.live.items.iter().zip(&self.anchor) {
            place[usize::from(i)] += clip(x);
            place[usize::from(j)] -= clip(x);
        }
        let mut order: Vec<Item> = (0..self.n as Item).collect();
        order.sort_by(|&a, &b| place[usize::from(a)].total_cmp(&place[usize::from(b)]));
        order
    }

    /// Drives `x` to a nearby ordering with a growing concave penalty.
    ///
    /// Where many orderings tie, `x` settles in the middle of them and sorting it gives none of
    /// them. The penalty picks a corner while the triangles keep the choices consistent.
    pub fn dive(mut self, rng: &mut Generator, stop: &Stop) -> Vec<Item> {
        let mut pull = FIRST_PULL;
        for _ in 0..ROUNDS_PER_DIVE {
            self.iterate(SWEEPS_PER_DIVING_MOVE, pull, stop);
            if self.z.iter().all(|z| (z - 0.5).abs() > 0.45) || stop.is_due() {
                break;
            }
            self.drop_slack_triangles();
            self.separate(rng, stop);
            pull *= PULL_GROWTH;
        }
        self.rounded()
    }

    /// The pair to split on: free in `fixed`, undecided in `x`, and under heavy multipliers.
    pub fn branching_pair(&self, fixed: &FixedPairs) -> Option<[Item; 2]> {
        let mut load = vec![0.0; self.live.len()];
        for (slots, u) in self.triangles.iter().zip(&self.u) {
            slots.iter().for_each(|&slot| load[slot as usize] += u.abs());
        }
        let score = |(x, load): (&f64, f64)| {
            let doubt = x * (1.0 - x) + 1e-3;
            doubt * doubt * load
        };
        (self.live.items.iter().copied().zip(self.anchor.iter().zip(load).map(score)))
            .filter(|&([i, j], _)| fixed.is_free(i, j))
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(items, _)| items)
    }

    /// The multipliers, rounded to the grid.
    pub fn multipliers(&self) -> Vec<Triangle> {
        let scale = self.grid / self.step;
        let on_grid = |(&slots, u): (&[u32; 3], &f64)| Triangle {
            items: self.live.triangle_items(slots),
            multiplier: (u * scale) as i64,
        };
        self.triangles.iter().zip(&self.u).map(on_grid).collect()
    }

    /// The state as plain data.
    pub fn warm_start(&self) -> WarmStart {
        let reversed = (self.live.items.iter().zip(&self.anchor))
            .filter(|&(_, &x)| x > 0.0)
            .map(|(&items, &x)| (items, x as f32))
            .collect();
        WarmStart { triangles: self.multipliers(), reversed, step: Some(self.step) }
    }

    fn separate(&mut self, rng: &mut Generator, stop: &Stop) {
        self.scanner.reset(rng.next_u32());
        let mut in_use = vec![0; self.live.len()];
        for &slots in &self.triangles {
            let [_, j, k] = self.live.triangle_items(slots);
            in_use[slots[0] as usize] |= self.scanner.mark(k);
            in_use[slots[2] as usize] |= self.scanner.mark(j);
        }
        let mut queries = Vec::new();
        for ((&items, &z), in_use) in self.live.items.iter().zip(&self.z).zip(in_use) {
            self.scanner.set(items, clip(z));
            if z > 0.0 {
                queries.push(Query { items, in_use });
            }
        }
        for items in self.scanner.scan(&queries, stop) {
            // Each goes to a random place: neighbours that share a pair would stall the sweeps.
            let last = self.triangles.len();
            let place = rng.random_range(0..=last as u32) as usize;
            self.triangles.push(self.live.triangle_slots(items));
            self.u.push(0.0);
            self.triangles.swap(place, last);
            self.u.swap(place, last);
        }
        let LivePairs { price, pin, .. } = &self.live;
        self.z.extend((self.z.len()..price.len()).map(|slot| pin[slot] - self.step * price[slot]));
        self.anchor.resize(price.len(), 0.0);
    }

    fn iterate(&mut self, sweeps_per_move: usize, pull: f64, stop: &Stop) {
        for _ in (0..MOVES_PER_ROUND).take_while(|_| !stop.is_due()) {
            for _ in 0..sweeps_per_move {
                sweep(&self.triangles, &mut self.u, &mut self.z);
            }
            for (z, anchor) in self.z.iter_mut().zip(&mut self.anchor) {
                let moved = clip(*z) + pull * (clip(*z) - 0.5);
                *z += moved - *anchor;
                *anchor = moved;
            }
        }
    }

    fn drop_slack_triangles(&mut self) {
        let mut kept = 0;
        for at in 0..self.u.len() {
            (self.triangles[kept], self.u[kept]) = (self.triangles[at], self.u[at]);
            kept += usize::from(self.u[at] != 0.0);
        }
        self.triangles.truncate(kept);
        self.u.truncate(kept);
    }

    /// Recomputes `z` from `u`, which sheds the sweeps' rounding error, and estimates the bound.
    fn refresh(&mut self) -> f64 {
        let mut bound = self.base;
        let reduced = &mut self.z;
        reduced.clone_from(&self.live.price);
        let per_step = self.step.recip();
        for (slots, u) in self.triangles.iter().zip(&self.u) {
            let y = u * per_step;
            reduced[slots[0] as usize] -= y;
            reduced[slots[1] as usize] -= y;
            reduced[slots[2] as usize] += y;
            bound += y.min(0.0);
        }
        for ((z, &pin), anchor) in self.z.iter_mut().zip(&self.live.pin).zip(&self.anchor) {
            let reduced = *z;
            bound += if pin > reduced { reduced } else { 0.0 };
            *z = anchor + pin - self.step * reduced;
        }
        bound
    }
}

/// The Euclidean distance, kept off zero so that a ratio of two is defined.
fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt() + 1e-12
}
