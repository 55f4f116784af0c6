//! The active ladder cuts of a node, stored contiguously for the sweeps.

use std::sync::Arc;

use crate::Item;
use crate::branch_and_cut::cuts::ladder::{Ladder, Pool};
use crate::branch_and_cut::lp::live_pairs::LivePairs;
use crate::branch_and_cut::lp::sweep::{between, clip};

/// The root keeps this many inactive ladders per active one, newest first.
const SPARE_LADDERS: f64 = 0.5;

/// An inactive ladder is reactivated once `x` violates it by this much.
const LEAST_VIOLATION: f32 = 0.05;

/// An active ladder inequality.
#[derive(Debug, Clone)]
pub struct Cut {
    /// Its index in the pool.
    pub number: u32,
    length: u32,
    pub least: f64,
    /// The change in `u` per unit of violation: one over the squared norm of the coefficients.
    pub stride: f64,
    /// The multiplier, times the step.
    pub u: f64,
}

/// A slot and its coefficient.
pub type Term = (u32, f32);

#[derive(Debug, Clone, Default)]
pub struct Cuts {
    pub pool: Pool,
    cuts: Vec<Cut>,
    /// The terms of all the cuts, concatenated.
    terms: Vec<Term>,
}

impl Cuts {
    pub fn new(
        pool: &Pool,
        in_use: impl Iterator<Item = (u32, f64)>,
        live: &mut LivePairs,
    ) -> Self {
        let mut this = Self { pool: Arc::clone(pool), ..Self::default() };
        // Sorting by length lets the processor predict where the sweep's inner loops end.
        let mut in_use: Vec<_> = in_use.collect();
        in_use.sort_by_key(|&(number, _)| pool[number as usize].terms().len());
        in_use.into_iter().for_each(|(number, u)| this.push(number, u, live));
        this
    }

    pub fn term_count(&self) -> usize {
        self.terms.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Cut, &[Term])> {
        let mut rest = &self.terms[..];
        self.cuts.iter().map(move |cut| {
            let terms;
            (terms, rest) = rest.split_at(cut.length as usize);
            (cut, terms)
        })
    }

    /// Activates new ladders, and rebuilds the pool without the oldest inactive ones.
    pub fn add(&mut self, mut found: Vec<Ladder>, live: &mut LivePairs) {
        found.sort_by_key(|ladder| ladder.terms().len());
        let spare = self.spare().rev().take((self.cuts.len() as f64 * SPARE_LADDERS) as usize);
        let mut kept: Vec<u32> = spare.collect();
        kept.reverse();
        for cut in &mut self.cuts {
            kept.push(std::mem::replace(&mut cut.number, kept.len() as u32));
        }
        let old = kept.iter().map(|&number| self.pool[number as usize].clone());
        self.pool = old.chain(found).collect();
        (kept.len()..self.pool.len()).for_each(|number| self.push(number as u32, 0.0, live));
    }

    /// Reactivates the pool's ladders that `x` violates.
    pub fn recall(&mut self, x: impl Fn([Item; 2]) -> f32, live: &mut LivePairs) {
        let is_violated = |&number: &u32| {
            let ladder = &self.pool[number as usize];
            let sum: f32 = ladder
                .terms()
                .iter()
                .map(|&(pair, coefficient)| coefficient as f32 * x(pair))
                .sum();
            sum < ladder.least() as f32 - LEAST_VIOLATION
        };
        let violated: Vec<u32> = self.spare().filter(is_violated).collect();
        violated.into_iter().for_each(|number| self.push(number, 0.0, live));
    }

    pub fn sweep(&mut self, z: &mut [f64]) {
        let mut rest = &self.terms[..];
        for cut in &mut self.cuts {
            let terms;
            (terms, rest) = rest.split_at(cut.length as usize);
            let value =
                |&(slot, coefficient): &Term| f64::from(coefficient) * clip(z[slot as usize]);
            let (twos, last) = terms.as_chunks::<2>();
            let sums = twos.iter().fold([0.0; 2], |[a, b], [c, d]| [a + value(c), b + value(d)]);
            let sum = sums[0] + sums[1] + last.first().map_or(0.0, value);
            let u = between(cut.u + cut.stride * (cut.least - sum), 0.0, f64::MAX);
            let change = u - std::mem::replace(&mut cut.u, u);
            terms.iter().for_each(|&(slot, coefficient)| {
                z[slot as usize] += f64::from(coefficient) * change
            });
        }
    }

    /// Subtracts the multipliers `u * scale` from the prices, and returns their term of the bound.
    pub fn reduce(&self, prices: &mut [f64], scale: f64) -> f64 {
        let reduce = |(cut, terms): (&Cut, &[Term])| {
            let y = cut.u * scale;
            terms.iter().for_each(|&(slot, coefficient)| {
                prices[slot as usize] -= y * f64::from(coefficient)
            });
            y * cut.least
        };
        self.iter().map(reduce).sum()
    }

    /// Drops the cuts whose multiplier is 0, and scales the other multipliers by `factor`.
    pub fn keep_tight(&mut self, factor: f64) {
        let (mut from, mut to) = (0, 0);
        self.cuts.retain_mut(|cut| {
            let length = cut.length as usize;
            cut.u *= factor;
            if cut.u > 0.0 {
                self.terms.copy_within(from..from + length, to);
                to += length;
            }
            from += length;
            cut.u > 0.0
        });
        self.terms.truncate(to);
    }

    fn spare(&self) -> impl DoubleEndedIterator<Item = u32> {
        let mut is_spare = vec![true; self.pool.len()];
        self.cuts.iter().for_each(|cut| is_spare[cut.number as usize] = false);
        (0..self.pool.len() as u32).filter(move |&number| is_spare[number as usize])
    }

    fn push(&mut self, number: u32, u: f64, live: &mut LivePairs) {
        let ladder = &self.pool[number as usize];
        let terms = ladder.terms();
        self.terms
            .extend(terms.iter().map(|&(pair, coefficient)| (live.slot(pair), coefficient as f32)));
        let norm: f64 = terms.iter().map(|&(_, coefficient)| f64::from(coefficient).powi(2)).sum();
        let (length, least) = (terms.len() as u32, ladder.least().into());
        self.cuts.push(Cut { number, length, least, stride: norm.recip(), u });
    }
}
