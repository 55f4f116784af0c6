//! Lower bounds on the cost of ordering the remaining items.

pub(crate) mod lagrangian;
