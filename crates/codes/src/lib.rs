//! Permutations, ballots and their precedence counts.
//!
//! Items are the integers `0..n`, and an ordering lists them best first. This crate also holds
//! what every long computation shares: seeded random streams and the signal to stop.

mod ballots;
mod counts;
pub mod random;
mod stop;

pub use ballots::{BallotError, Ballots};
pub use counts::{Unranked, Weight, count_wins};
pub use stop::{Stop, Stopped};
