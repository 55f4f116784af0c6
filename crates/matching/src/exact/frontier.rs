//! Dynamic programming along an order, over the sets of open nodes that are already matched.
//!
//! The cost is exponential in the number of slots alone, so a long thin graph is quick.

use std::borrow::Cow;

use multiversion::multiversion;
use stagewise_permutations::random::Generator;
use stagewise_permutations::{Stop, Stopped};

use super::layers::next_layer;
use super::order::{Order, Step};
use super::subsets::{choose, members};
use crate::NONE;

/// Both passes keep their largest sum at 1, and lose the sums below 1e-308. These cannot matter
/// while the passes overlap by this much.
const LEAST_OVERLAP: f64 = 1e-250;

/// Fewer steps cannot drive the passes that far apart.
const SAFE_STEPS: usize = 100;

const SUMS_PER_POLL: usize = 1 << 14;

/// The forward pass.
#[derive(Debug)]
pub struct Frontier<'a> {
    order: &'a Order,
    /// Before each step, and for each set of slots, the weight of the ways to match just those.
    layers: Vec<Vec<f64>>,
    pub log_total: f64,
}

impl<'a> Frontier<'a> {
    pub fn new(order: &'a Order, stop: &Stop) -> Result<Self, Stopped> {
        let (mut layers, mut sums, mut log_total) = (Vec::new(), vec![1.0], 0.0);
        for (index, step) in order.steps.iter().enumerate() {
            poll(index, sums.len(), stop)?;
            let mut next = stages(&sums, step).pop().unwrap_or_default();
            log_total += normalise(&mut next).ln();
            layers.push(std::mem::replace(&mut sums, next));
        }
        Ok(Self { order, layers, log_total })
    }

    /// The forward pass, unless the range of floats is too narrow for it.
    pub fn checked(order: &'a Order, stop: &Stop) -> Result<Option<Self>, Stopped> {
        let found = Self::new(order, stop)?;
        let is_safe = order.steps.len() <= SAFE_STEPS || found.marginals(stop)?.is_some();
        Ok(is_safe.then_some(found))
    }

    /// Each edge's probability, unless the range of floats is too narrow for them.
    pub fn marginals(&self, stop: &Stop) -> Result<Option<Vec<f64>>, Stopped> {
        let mut edges = vec![0.0; self.order.edges];
        // For each set of slots, the weight with which the later steps settle just those. Read
        // backwards, it pairs each earlier set with its complement.
        let mut later = vec![1.0];
        for (index, (step, earlier)) in self.order.steps.iter().zip(&self.layers).enumerate().rev()
        {
            poll(index, earlier.len(), stop)?;
            for &(slot, skip) in step.closed.iter().rev() {
                later = reopen(&later, slot, skip);
            }
            // No earlier step has matched a node that opens here.
            let first = later.len() - earlier.len();
            let mut next = next_layer(&later, &step.node).split_off(first);
            let total = overlap(earlier, &next, earlier.len());
            if total.is_nan() || total < LEAST_OVERLAP {
                return Ok(None);
            }
            for (slot, &weight) in step.node.weights.iter().enumerate().filter(|at| *at.1 > 0.0) {
                let others = if 1 << slot < earlier.len() {
                    overlap(earlier, &later[first..], 1 << slot)
                } else {
                    overlap(earlier, &later[first - (1 << slot)..][..earlier.len()], earlier.len())
                };
                edges[step.edges[slot] as usize] = weight * others / total;
            }
            normalise(&mut next);
            later = next;
        }
        Ok(Some(edges))
    }

    /// For each of `size` random matchings, the edge of each step or [`NONE`]. All go back through
    /// the steps together, so that the sums within a step are computed once more, and not stored.
    pub fn draw(&self, size: usize, rng: &mut Generator, stop: &Stop) -> Result<Vec<u32>, Stopped> {
        let steps = &self.order.steps;
        let (mut edges, mut sets) = (vec![NONE; size * steps.len()], vec![0; size]);
        for (index, (step, earlier)) in steps.iter().zip(&self.layers).enumerate().rev() {
            let stages = stages(earlier, step);
            for (draw, set) in sets.iter_mut().enumerate() {
                if draw % SUMS_PER_POLL == 0 {
                    stop.check()?;
                }
                for (&(slot, skip), sums) in step.closed.iter().zip(&stages).rev() {
                    let low = *set & ((1 << slot) - 1);
                    let free = (*set - low) << 1 | low;
                    let ways =
                        [(free, skip * sums[free]), (free | 1 << slot, sums[free | 1 << slot])];
                    *set = choose(ways.into_iter(), ways[0].1 + ways[1].1, rng).unwrap_or_default();
                }
                let sum = |set: usize| earlier.get(set).copied().unwrap_or(0.0);
                let taken = members(*set)
                    .map(|slot| (Some(slot), step.node.weights[slot] * sum(*set ^ 1 << slot)));
                let ways = taken.chain([(None, step.node.skip * sum(*set))]);
                if let Some(slot) = choose(ways, stages[0][*set], rng).flatten() {
                    *set ^= 1 << slot;
                    edges[draw * steps.len() + index] = step.edges[slot];
                }
            }
        }
        Ok(edges)
    }
}

/// The sums after a step's own node, and then after each of its closings.
fn stages(earlier: &[f64], step: &Step) -> Vec<Vec<f64>> {
    let mut widened = Cow::Borrowed(earlier);
    if earlier.len() < 1 << step.edges.len() {
        widened.to_mut().resize(1 << step.edges.len(), 0.0);
    }
    let mut stages = vec![next_layer(&widened, &step.node)];
    for (done, &(slot, skip)) in step.closed.iter().enumerate() {
        stages.push(close(&stages[done], slot, skip));
    }
    stages
}

fn poll(step: usize, sums: usize, stop: &Stop) -> Result<(), Stopped> {
    if sums >= SUMS_PER_POLL / 16 || step % 16 == 15 { stop.check() } else { Ok(()) }
}

/// Sums out a slot: its node is matched, or stays single.
fn close(sums: &[f64], slot: usize, skip: f64) -> Vec<f64> {
    let mut fewer = Vec::with_capacity(sums.len() / 2);
    for (free, matched) in sums.chunks_exact(2 << slot).map(|pair| pair.split_at(1 << slot)) {
        fewer.extend(free.iter().zip(matched).map(|(free, matched)| skip * free + matched));
    }
    fewer
}

/// The adjoint of [`close`], on complements.
fn reopen(sums: &[f64], slot: usize, skip: f64) -> Vec<f64> {
    let mut more = Vec::with_capacity(sums.len() * 2);
    for run in sums.chunks_exact(1 << slot) {
        more.extend(run.iter().copied());
        more.extend(run.iter().map(|sum| skip * sum));
    }
    more
}

/// Divides by the largest sum, and returns it.
fn normalise(sums: &mut [f64]) -> f64 {
    let largest = sums.iter().fold(0.0, |largest, &sum| if sum > largest { sum } else { largest });
    sums.iter_mut().for_each(|sum| *sum /= largest);
    largest
}

/// The sum of `earlier[set] * later[complement]` over the sets without `bit`, where the complement
/// lacks it too. A `bit` past the last stands for none.
#[multiversion(targets("x86_64+avx2"))]
fn overlap(earlier: &[f64], later: &[f64], bit: usize) -> f64 {
    const LANES: usize = 8;
    let mut totals = [0.0; LANES];
    let flip = (earlier.len() - 1) & !bit;
    if earlier.len() < LANES {
        return (0..earlier.len())
            .filter(|set| set & bit == 0)
            .map(|set| earlier[set] * later[set ^ flip])
            .sum();
    }
    let (runs, others) = (earlier.as_chunks::<LANES>().0, later.as_chunks::<LANES>().0);
    for (index, run) in runs.iter().enumerate().filter(|(index, _)| (index * LANES) & bit == 0) {
        let other = &others[index ^ (flip / LANES)];
        // Constant patterns become shuffles.
        let mut add =
            |flip: usize| (0..LANES).for_each(|at| totals[at] += run[at] * other[at ^ flip]);
        match bit {
            1 => add(6),
            2 => add(5),
            4 => add(3),
            _ => add(7),
        }
    }
    (0..LANES).filter(|lane| lane & bit == 0).map(|lane| totals[lane]).sum()
}
