//! Recording the steps of a certificate.

pub(crate) mod evidence;
pub(crate) mod log;
