//! The searches, which work for any stage cost.

pub(crate) mod anytime;
pub(crate) mod beam;
pub(crate) mod descent;
pub(crate) mod positions;
pub(crate) mod recursion;
pub(crate) mod windows;
