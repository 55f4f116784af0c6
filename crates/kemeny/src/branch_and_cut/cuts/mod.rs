//! Cutting planes: separation of the inequalities that tighten the LP relaxation.

pub(crate) mod active_ladders;
pub(crate) mod ladder;
pub(crate) mod odd_walks;
pub(crate) mod separation;
pub(crate) mod walk_trees;
