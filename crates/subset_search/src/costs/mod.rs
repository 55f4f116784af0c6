//! The stage cost of each model.

pub(crate) mod barred;
pub(crate) mod ends;
pub(crate) mod geometric;
pub(crate) mod gmm;
pub(crate) mod named;
pub(crate) mod places;
pub(crate) mod profile;
pub(crate) mod two_sided_geometric;
