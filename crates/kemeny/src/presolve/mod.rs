//! Presolve: reductions that shrink a problem and keep its optimal cost.

pub(crate) mod components;
pub(crate) mod twins;
