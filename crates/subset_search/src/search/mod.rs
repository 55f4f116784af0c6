//! Exact and heuristic searches for the cheapest ordering.

pub(crate) mod anytime;
pub(crate) mod backward;
pub(crate) mod beam;
pub(crate) mod descent;
pub(crate) mod positions;
pub(crate) mod recursion;
pub(crate) mod windows;
