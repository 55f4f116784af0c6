//! Lower bounds on the cost of an ordering.

pub(crate) mod annealing;
pub(crate) mod lagrangian;
pub(crate) mod linked;
mod smoothed;
