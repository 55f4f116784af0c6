//! Beam search over the sets of remaining items, stage by stage, pruned by a lower bound.

use std::cmp::Ordering;

use rand::Rng;
use rayon::prelude::*;
use stagewise_permutations::random::stream;
use stagewise_permutations::{Stop, Stopped};

use crate::bounds::lagrangian::Potential;
use crate::sets::{RowSums, for_members, full_set, toggle};
use crate::{Item, SLOW_EFFORT, StageCost};

const STATES_PER_TASK: usize = 64;

/// States expanded between two trimmings. It must not depend on the threads, or the result would.
const STATES_PER_WAVE: usize = 64 * STATES_PER_TASK;

/// What one pass through the stages found.
#[derive(Debug)]
pub struct Pass {
    /// An ordering that costs less than the cutoff.
    pub order: Option<Vec<Item>>,
    /// A lower bound. If the beam was wide enough, it is that ordering's cost, or else the cutoff.
    pub bound: f64,
    /// The sets expanded.
    pub states: u64,
}

/// A set of remaining items, stored as a set of the previous stage and the item removed from it.
#[derive(Debug, Clone, Copy)]
struct Child {
    /// The cost so far plus the potential's bound on the rest.
    bound: f64,
    hash: u64,
    parent: u32,
    item: Item,
}

/// The distinct sets that one stage leaves.
struct Layer {
    words: usize,
    sets: Vec<u64>,
    states: Vec<Child>,
}

impl Layer {
    fn set(&self, state: usize) -> &[u64] {
        &self.sets[state * self.words..][..self.words]
    }

    fn words_of(&self, child: &Child) -> impl Iterator<Item = u64> {
        let (word, bit) = (usize::from(child.item) / 64, 1 << (child.item % 64));
        let words = self.set(child.parent as usize).iter().enumerate();
        words.map(move |(index, &bits)| if index == word { bits ^ bit } else { bits })
    }

    /// Merges the children that leave the same set, keeps the best `width`, and returns the least
    /// bound of those that did not fit.
    fn trim(&self, children: &mut Vec<Child>, width: usize) -> f64 {
        children.par_sort_unstable_by(|a, b| a.hash.cmp(&b.hash).then_with(|| by_bound(a, b)));
        children.dedup_by(|a, b| a.hash == b.hash && self.words_of(a).eq(self.words_of(b)));
        if children.len() <= width {
            return f64::INFINITY;
        }
        let dropped = children.select_nth_unstable_by(width, by_bound).1.bound;
        children.truncate(width);
        dropped
    }

    fn next(&self, mut states: Vec<Child>) -> Self {
        // Expanding the best parents first tightens the next stage's threshold early.
        states.par_sort_unstable_by(by_bound);
        let mut sets = Vec::with_capacity(states.len() * self.words);
        for state in &states {
            let first = sets.len();
            sets.extend(self.set(state.parent as usize));
            toggle(&mut sets[first..], state.item);
        }
        Self { words: self.words, sets, states }
    }
}

/// A total order, so that a parallel sort is deterministic.
fn by_bound(a: &Child, b: &Child) -> Ordering {
    a.bound.total_cmp(&b.bound).then((a.parent, a.item).cmp(&(b.parent, b.item)))
}

/// Expands the sets whose bound is below `cutoff`, keeping at most `width` of them at each stage.
///
/// O(n × width × n²) time at most, and 6 bytes for each set kept.
pub fn pass(
    cost: &impl StageCost,
    potential: &Potential,
    cutoff: f64,
    width: usize,
    stop: &Stop,
) -> Result<Pass, Stopped> {
    let n = cost.n();
    let pair_sums = RowSums::new(n, &potential.pairs);
    let mut rng = stream(0, 0);
    let item_hashes: Vec<u64> = (0..n).map(|_| rng.next_u64()).collect();
    let root = Child { bound: potential.total(), hash: 0, parent: 0, item: 0 };
    let mut layer = Layer { words: n.div_ceil(64), sets: full_set(n), states: vec![root] };
    let mut trail: Vec<(Vec<u32>, Vec<Item>)> = Vec::new();
    let (mut bound, mut states, is_slow) = (cutoff, 0, cost.effort() > SLOW_EFFORT);

    for stage_price in potential.stages.iter().rev() {
        let (mut children, mut threshold) = (Vec::new(), cutoff);
        for first in (0..layer.states.len()).step_by(STATES_PER_WAVE) {
            let wave = &layer.states[first..layer.states.len().min(first + STATES_PER_WAVE)];
            let expand = |(task, parents): (usize, &[Child])| {
                let (mut costs, mut pairs, mut found) = (vec![0.0; n], vec![0.0; n], Vec::new());
                for (parent_index, parent) in (first + task * STATES_PER_TASK..).zip(parents) {
                    if is_slow {
                        stop.check()?;
                    }
                    cost.costs(layer.set(parent_index), &mut costs);
                    pair_sums.sum(layer.set(parent_index), &mut pairs);
                    for_members(layer.set(parent_index), |item| {
                        let reduced =
                            costs[item] + pairs[item] - potential.items[item] - stage_price;
                        let (bound, hash) =
                            (parent.bound + reduced, parent.hash ^ item_hashes[item]);
                        if bound < threshold {
                            found.push(Child {
                                bound,
                                hash,
                                parent: parent_index as u32,
                                item: item as Item,
                            });
                        }
                    });
                }
                stop.check().map(|()| found)
            };
            let found: Vec<_> = wave
                .par_chunks(STATES_PER_TASK)
                .enumerate()
                .map(expand)
                .collect::<Result<_, _>>()?;
            children.extend(found.into_iter().flatten());
            states += wave.len() as u64;
            if children.len() > 2 * width {
                threshold = threshold.min(layer.trim(&mut children, width));
            }
        }
        bound = bound.min(threshold).min(layer.trim(&mut children, width));
        layer = layer.next(children);
        trail.push(layer.states.iter().map(|state| (state.parent, state.item)).unzip());
    }

    let order = layer.states.first().map(|last| {
        bound = bound.min(last.bound);
        let mut state = 0;
        let step_back = |(parents, items): &(Vec<u32>, Vec<Item>)| {
            let item = items[state];
            state = parents[state] as usize;
            item
        };
        let mut order: Vec<Item> = trail.iter().rev().map(step_back).collect();
        order.reverse();
        order
    });
    Ok(Pass { order, bound, states })
}
