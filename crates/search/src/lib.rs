//! Exact and heuristic searches over orderings.
//!
//! [`solve`] finds the ordering that goes against the least pairwise weight: the Kemeny consensus
//! of ballots, or the linear ordering of a matrix.

mod components;
mod heuristics;
mod insertion;
mod margins;
pub mod optima;
mod packing;
pub mod pairs;
mod part;
mod progress;
mod resampling;
mod solve;
pub mod stages;

pub use components::components;
pub use insertion::InsertionSearch;
pub use margins::{Cost, Item, MAX_ITEMS, MAX_TOTAL, Margins, MatrixError};
pub use progress::{Moment, Progress, Standing};
pub use resampling::{Voters, resampled_consensus};
pub use solve::{Method, Settings, Solution, solve};
