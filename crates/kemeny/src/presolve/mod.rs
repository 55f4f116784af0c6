//! Making a problem smaller without losing an optimum.

pub(crate) mod components;
pub(crate) mod twins;
