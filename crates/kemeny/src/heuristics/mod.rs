//! Good orderings and quick bounds, without a proof.

pub(crate) mod cycle_packing;
pub(crate) mod insertion;
pub(crate) mod memetic;
pub(crate) mod one_pass;
