//! Branch and bound over one component's weak orders, in parallel batches of nodes.

use std::cmp::Reverse;
use std::sync::Arc;

use rand::Rng;
use rayon::prelude::*;
use stagewise_permutations::Stop;
use stagewise_permutations::random::stream;

use super::fixed::Fixed;
use super::relaxation::Relaxation;
use super::tiers::descend;
use super::{Levels, Prices};
use crate::branch_and_cut::ProofLog;
use crate::branch_and_cut::tree::open_nodes::MEMORY_BUDGET;
use crate::piece::Report;
use crate::{Cost, Item, Standing};

/// It must not depend on the threads, or the result would.
const NODES_PER_BATCH: usize = 16;

/// A bound has stalled if, at its pace over the last window of iterations, it would need more than
/// this many windows. The root has the longer window.
const PATIENCE: i128 = 8;
const WINDOWS: (usize, usize) = (20, 4);

/// The weak orders that obey some fixed relations.
#[derive(Debug, Clone)]
pub struct Node {
    pub fixed: Fixed,
    /// None of them has a smaller excess.
    pub bound: Cost,
    pub start: Arc<Relaxation>,
    pub depth: u32,
    /// Seeds its random choices and its children's seeds, and names it in the proof log.
    pub seed: u64,
}

impl Node {
    pub fn root(prices: &Prices, levels: &Levels, seed: u64) -> Self {
        let start = Arc::new(Relaxation::new(prices, levels));
        Self { fixed: Fixed::none(prices.n()), bound: 0, start, depth: 0, seed }
    }

    pub fn child(&self, [first, second]: [usize; 2], is_before: bool) -> Self {
        Self {
            fixed: self.fixed.with(first, second, is_before),
            start: Arc::clone(&self.start),
            depth: self.depth + 1,
            seed: stream(self.seed, 1 + u64::from(is_before)).next_u64(),
            ..*self
        }
    }

    /// Raises the bound until it reaches the cutoff or stalls, and keeps the best relaxation.
    /// Returns the bound that this proves by itself.
    ///
    /// `offer` takes each weak order that is found and the bound so far, and returns the cutoff.
    pub fn evaluate(
        &mut self,
        prices: &Prices,
        stop: &Stop,
        mut offer: impl FnMut(Option<Levels>, Cost) -> Cost,
    ) -> Cost {
        let (mut relaxation, mut rng) = (Relaxation::clone(&self.start), stream(self.seed, 0));
        let only = self.fixed.only();
        if only.is_some() {
            relaxation.forget();
            self.start = Arc::new(relaxation.clone());
        }
        let (mut cutoff, scale) = (offer(only, self.bound), i128::from(relaxation.scale));
        let rounded =
            |total: i128| (-(-total).div_euclid(scale)).clamp(0, Cost::MAX.into()) as Cost;
        // The best total after each iteration.
        let mut peaks = vec![relaxation.bound(prices, &self.fixed)];
        let window = if self.depth == 0 { WINDOWS.0 } else { WINDOWS.1 };
        loop {
            let (iterations, best) = (peaks.len() - 1, peaks[peaks.len() - 1]);
            let missing = i128::from(cutoff - 1) * scale - best;
            let has_stalled = iterations >= 2 * window
                && (best - peaks[iterations - window]) * PATIENCE <= missing;
            if missing < 0 || has_stalled || stop.is_due() {
                self.bound = self.bound.max(rounded(best));
                return rounded(best);
            }
            relaxation.iterate(prices, &self.fixed, &mut rng, stop);
            let total = relaxation.bound(prices, &self.fixed);
            if total >= best {
                self.start = Arc::new(relaxation.clone());
            }
            peaks.push(total.max(best));
            let found = (iterations % 4 == 3).then(|| descend(prices, &relaxation.order(), stop));
            cutoff = offer(found, rounded(total.max(best)));
        }
    }

    /// Whether the multipliers that it starts from already prove a larger excess.
    pub fn is_beyond(&self, prices: &Prices, excess: Cost) -> bool {
        self.start.bound(prices, &self.fixed) > i128::from(excess) * i128::from(self.start.scale)
    }

    /// The pair to branch on, and the two children: with it strictly in order, and not.
    pub fn branch(&self) -> Option<([usize; 2], [Self; 2])> {
        let pair = self.start.branching_pair(&self.fixed)?;
        Some((pair, [true, false].map(|is_before| self.child(pair, is_before))))
    }
}

/// A search in progress.
#[derive(Debug)]
pub struct Tree {
    prices: Prices,
    tolerance: f64,
    pub best: Levels,
    excess: Cost,
    open: Vec<Node>,
    pub root_seed: u64,
    nodes: u64,
}

impl Tree {
    pub fn new(prices: Prices, tolerance: f64, seed: u64, stop: &Stop) -> Self {
        let mut order: Vec<usize> = (0..prices.n()).collect();
        order.sort_by_cached_key(|&a| {
            (0..prices.n()).map(|b| prices.at(a, b) - prices.at(b, a)).sum::<Cost>()
        });
        let best = descend(&prices, &order, stop);
        let excess = prices.excess(&best);
        let open = (excess > 0).then(|| Node::root(&prices, &best, seed)).into_iter().collect();
        Self { prices, tolerance, best, excess, open, root_seed: seed, nodes: 0 }
    }

    /// A node is closed once its bound reaches this.
    fn cutoff(&self, excess: Cost) -> Cost {
        excess - (self.tolerance * excess as f64) as Cost
    }

    pub fn standing(&self) -> Standing {
        let bound =
            self.open.iter().map(|node| node.bound).fold(self.cutoff(self.excess), Cost::min);
        Standing { excess: self.excess, bound, nodes: self.nodes }
    }

    /// Evaluates the most promising nodes, and returns whether any are left.
    pub fn advance(&mut self, proof_log: Option<&ProofLog>, stop: &Stop, report: Report) -> bool {
        let bytes: usize = self.open.iter().map(|node| node.start.bytes()).sum();
        // Going depth first closes nodes as fast as it opens them.
        let is_full = bytes > MEMORY_BUDGET;
        self.open.sort_by_key(|node| {
            (if is_full { node.depth } else { 0 }, Reverse(node.bound), node.depth)
        });
        let count = (MEMORY_BUDGET / (64 * self.prices.cells().len())).clamp(2, NODES_PER_BATCH);
        let batch = self.open.split_off(self.open.len().saturating_sub(count));
        let evaluate = |mut node: Node| {
            let (mut best, is_root) = ((self.excess, None), node.depth == 0);
            let own = node.evaluate(&self.prices, stop, |found, bound| {
                let excess = found.as_ref().map_or(Cost::MAX, |levels| self.prices.excess(levels));
                if excess < best.0 {
                    best = (excess, found);
                }
                if is_root {
                    report(Standing { excess: best.0, bound: bound.min(best.0), nodes: 0 });
                }
                self.cutoff(best.0)
            });
            let branched = (node.bound < self.cutoff(best.0)).then(|| node.branch()).flatten();
            if let Some(proof_log) = proof_log {
                let rows = node
                    .start
                    .multipliers()
                    .flat_map(|([i, j, k], size)| [i.into(), j.into(), k.into(), size]);
                let branch = branched.as_ref().map(|(pair, children)| {
                    (pair.map(|item| item as Item), children.each_ref().map(|child| child.seed))
                });
                proof_log.record_triangles(node.seed, own, node.start.scale, rows, branch);
            }
            (best, branched)
        };
        let outcomes: Vec<_> = batch.into_par_iter().with_max_len(1).map(evaluate).collect();
        for ((excess, found), branched) in outcomes {
            if let Some(levels) = found.filter(|_| excess < self.excess) {
                (self.excess, self.best) = (excess, levels);
            }
            self.nodes += 1;
            self.open.extend(branched.into_iter().flat_map(|(_, children)| children));
        }
        let cutoff = self.cutoff(self.excess);
        self.open.retain(|node| node.bound < cutoff);
        report(self.standing());
        !self.open.is_empty()
    }
}
