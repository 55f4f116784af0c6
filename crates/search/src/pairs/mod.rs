//! Branch and bound over the order of pairs, with bounds from triangle inequalities.
//!
//! The search runs on one component whose items are numbered by a good ordering, so that few
//! pairs are reversed. `x[i, j]`, for `i < j`, is 1 if `j` comes first, at the price
//! `margins[i][j]`. An ordering is exactly an `x` in which every `i < j < k` obeys
//! `0 <= x[i, j] + x[j, k] - x[i, k] <= 1` (Grötschel, Jünger and Reinelt, 1984).

mod bound;
mod branching;
mod colours;
mod cuts;
mod evaluate;
mod evidence;
mod fixed;
mod journal;
mod ladder;
mod live;
mod node;
mod odd_walks;
mod packed;
mod probe;
mod relaxation;
mod separation;
mod sweep;
mod tree;
mod triangles;
mod visit;
mod walk_trees;

pub use bound::{Bound, grid_bits};
pub use evaluate::{Effort, Evaluator, Outcome};
pub use fixed::FixedPairs;
pub use journal::Journal;
pub(crate) use journal::PartClaim;
pub use node::{Node, Triangle, WarmStart};
pub(crate) use packed::PackedNodes;
pub(crate) use tree::{PackedTree, Tree};
