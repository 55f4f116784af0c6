//! Exact and heuristic searches over orderings.
//!
//! [`solve`] finds the ordering that goes against the least pairwise weight: the Kemeny consensus
//! of ballots, or the linear ordering of a matrix.

mod components;
mod heuristics;
mod insertion;
mod loans;
mod margins;
mod memetic;
pub mod optima;
mod packing;
pub mod pairs;
mod part;
mod progress;
mod resampling;
mod search;
mod solve;
pub mod stages;
mod tie_break;
mod twins;
mod vectors;

pub use components::components;
pub use insertion::InsertionSearch;
pub use loans::{Ticket, work_off};
pub use margins::{Cost, Item, MAX_ITEMS, MAX_TOTAL, Margins, MatrixError, Work};
pub use progress::{Moment, Progress, Standing};
pub use resampling::{Voters, resampled_consensus};
pub use search::{Misfit, Search};
pub use solve::{Method, Settings, Solution, solve};
pub use tie_break::{TieBreak, by_share_of_wins};
