//! Lower bounds on the cost of the items left.

pub(crate) mod lagrangian;
