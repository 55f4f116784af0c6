//! The open nodes of one component, worked off in rounds.

use std::cmp::Reverse;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Evaluator, Node};
use crate::{Cost, Item, Standing};

/// The most nodes in a round. It must not depend on the threads, or the result would.
const NODES_PER_ROUND: usize = 32;

/// Past this many bytes in open nodes, the search goes depth first, which closes nodes as fast as
/// it opens them. Past twice as many, children reuse their parent's start, which costs nothing.
const MEMORY_BUDGET: usize = 192 << 20;

/// A round has only as many nodes as can be evaluated at once in about this many bytes.
const WORKING_BUDGET: usize = 256 << 20;

/// A branch and bound in progress.
#[derive(Debug)]
pub struct Tree {
    /// Sorted so that the next to evaluate come last.
    open: Vec<Node>,
    order: Vec<Item>,
    excess: Cost,
    /// Every ordering outside the open nodes has at least this excess.
    cutoff: Cost,
    nodes: u64,
}

impl Tree {
    /// Starts from one node and an incumbent ordering.
    pub fn new(root: Node, order: Vec<Item>, excess: Cost) -> Self {
        Self { open: vec![root], order, excess, cutoff: excess, nodes: 0 }
    }

    /// Whether a better ordering may still exist.
    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// The best ordering found.
    pub fn order(&self) -> &[Item] {
        &self.order
    }

    /// The best excess and the least bound.
    pub fn standing(&self) -> Standing {
        let bound = self.open.iter().map(|node| node.bound).fold(self.cutoff, Cost::min);
        Standing { excess: self.excess, bound, nodes: self.nodes }
    }

    /// Keeps an ordering unless it is worse than the best, so that local search can cross ties.
    pub fn offer(&mut self, excess: Cost, order: &[Item]) {
        if excess <= self.excess {
            self.excess = excess;
            self.order.copy_from_slice(order);
            self.lower_cutoff(excess);
        }
    }

    /// Evaluates the most promising nodes in parallel, and takes their outcomes in a fixed order.
    pub fn advance(&mut self, evaluator: &Evaluator, report: &(dyn Fn(Standing) + Sync)) {
        let bytes: usize = self.open.iter().map(Node::bytes).sum();
        if bytes > MEMORY_BUDGET {
            self.open.sort_by_key(|node| (node.depth, Reverse(node.bound)));
        } else {
            self.open.sort_by_key(|node| (Reverse(node.bound), node.depth));
        }
        // An evaluation holds dense matrices, and a node's sparse state many times over.
        let working = 24 * self.order.len().pow(2) + 16 * bytes / self.open.len().max(1);
        let affordable = WORKING_BUDGET / working;
        let round = self
            .open
            .split_off(self.open.len().saturating_sub(affordable.clamp(2, NODES_PER_ROUND)));

        let outcomes: Vec<_> = (round.par_iter().with_max_len(1))
            .map(|node| {
                // Only the root's bound holds for the whole component.
                evaluator.evaluate(node, self.excess, &|excess, bound| {
                    if node.depth == 0 {
                        report(Standing { excess, bound: bound.min(excess), nodes: 0 });
                    }
                })
            })
            .collect();
        for (parent, mut outcome) in round.iter().zip(outcomes) {
            self.nodes += 1;
            if let Some((excess, order)) = outcome.improved {
                self.offer(excess, &order);
            }
            if bytes > 2 * MEMORY_BUDGET {
                outcome
                    .children
                    .iter_mut()
                    .for_each(|child| child.start = Arc::clone(&parent.start));
            }
            self.open.extend(outcome.children);
        }
        self.lower_cutoff(evaluator.cutoff(self.excess));
    }

    fn lower_cutoff(&mut self, cutoff: Cost) {
        self.cutoff = self.cutoff.min(cutoff);
        self.open.retain(|node| node.bound < self.cutoff);
    }
}
