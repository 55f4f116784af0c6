//! Proof logging, for certificates that the independent checker verifies.

pub(crate) mod evidence;
pub(crate) mod log;
