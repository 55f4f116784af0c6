//! Branch-and-bound nodes and their warm starts, as plain data.
//!
//! A node refers to nothing but its component's item numbers, which never change during a search.
//! Evaluating it needs only the component's margins and the best excess known.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::branch_and_cut::FixedPairs;
use crate::branch_and_cut::cuts::ladder::Ladders;
use crate::{Cost, Item};

/// The multiplier of one triangle inequality.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Triangle {
    /// Three items, in increasing order.
    pub items: [Item; 3],
    /// In units of `2^-grid_bits`. Positive on the inequality's lower side, negative on its upper.
    pub multiplier: i64,
}

/// The starting point of a node's LP relaxation. It affects speed, never validity.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct WarmStart {
    /// The nonzero multipliers.
    pub triangles: Vec<Triangle>,
    /// The active ladders.
    pub ladders: Ladders,
    /// The pairs `i < j` with nonzero `x`.
    pub reversed: Vec<([Item; 2], f32)>,
    /// The step size: how far a unit of reduced cost moves `x`. `None` chooses it from the prices.
    pub step: Option<f64>,
    /// The history of the node's own bound. It is empty unless the node is an unfinished root.
    pub ascent: Ascent,
}

impl WarmStart {
    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.triangles[..])
            + size_of_val(&self.ladders.multipliers[..])
            + size_of_val(&self.reversed[..])
    }
}

/// The history of one node's lower bound.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ascent {
    /// The best estimate so far, after each iteration.
    pub peaks: Vec<f64>,
    /// The iteration of the latest dive.
    pub last_dive: usize,
    /// Whether each iteration separates new ladders.
    pub is_cutting: bool,
}

/// A subproblem: the orderings that obey some fixed pairs.
#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    /// The pairs decided by branching and by reduced-cost fixing.
    pub fixed: FixedPairs,
    /// No ordering that obeys `fixed` has a smaller excess.
    pub bound: Cost,
    /// The parent's final state, which siblings share.
    pub start: Arc<WarmStart>,
    /// The number of branchings above this node.
    pub depth: u32,
    /// Seeds this node's random choices and its children's seeds, and identifies it in the proof
    /// log.
    pub seed: u64,
}

impl Node {
    /// All the orderings of `n` items.
    pub fn root(n: usize, seed: u64) -> Self {
        Self { fixed: FixedPairs::none(n), bound: 0, start: Arc::default(), depth: 0, seed }
    }

    /// A new root that has this node's warm start, and separates ladders.
    pub(crate) fn cutting_root(&self, n: usize) -> Self {
        let ascent = Ascent { is_cutting: true, ..Ascent::default() };
        let start = Arc::new(WarmStart { ascent, ..WarmStart::clone(&self.start) });
        Self { start, ..Self::root(n, !self.seed) }
    }

    /// The memory that the node keeps alive, counting shared state in full.
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>() + self.fixed.bytes() + self.start.bytes()
    }
}
