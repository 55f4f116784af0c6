//! Heuristics: good orderings and cheap lower bounds, with no proof of optimality.

pub(crate) mod cycle_packing;
pub(crate) mod insertion;
pub(crate) mod memetic;
pub(crate) mod one_pass;
