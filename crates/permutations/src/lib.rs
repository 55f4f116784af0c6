//! Permutations: their codes, distances, precedence counts and stagewise samplers.
//!
//! Items are the integers `0..n`, and an ordering lists them best first. This crate also holds
//! what every long computation shares: seeded random streams and the signal to stop.

mod ballots;
mod codes;
mod counts;
mod disjoint_sets;
mod judgements;
mod memory;
pub mod random;
mod rank_set;
mod row_counts;
mod sampling;
mod stop;
mod strong_components;
mod vectors;

pub use ballots::{BallotError, Ballots};
pub use codes::{Code, Coder, encode_ballots, kendall_distance};
pub use counts::{Unranked, Weight, count_wins, count_wins_by_place};
pub use disjoint_sets::DisjointSets;
pub use judgements::sort_judgements;
pub use memory::{on_huge_pages, zeros};
pub use row_counts::{Listing, Listings, RowCounter};
pub use sampling::{draw_rows, sample, sample_endless};
pub use stop::{Stop, Stopped};
pub use strong_components::strong_components;
pub use vectors::in_vectors;

/// An item's index in a search. Sixteen bits keep stored nodes small.
pub type Item = u16;
