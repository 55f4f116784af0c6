//! The branch-and-bound tree: its nodes, their evaluation and branching.

pub(crate) mod branching;
pub(crate) mod evaluate;
pub(crate) mod fixed_pairs;
pub(crate) mod node;
pub(crate) mod open_nodes;
pub(crate) mod strong_branching;
pub(crate) mod visit;
