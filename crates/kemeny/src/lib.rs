//! The Kemeny consensus, exact and heuristic.
//!
//! [`solve`] finds the ordering that goes against the least pairwise weight: the Kemeny consensus
//! of ballots, or the linear ordering of a matrix.

pub mod branch_and_cut;
mod checkpoint;
mod component_search;
mod heuristics;
mod margins;
pub mod optima;
mod presolve;
mod progress;
mod resampling;
mod search;
mod solve;
mod tie_break;
mod vectors;
mod work_sharing;

pub use crate::heuristics::insertion::InsertionSearch;
pub use crate::margins::{Cost, Item, MAX_ITEMS, MAX_TOTAL, Margins, MatrixError, Work};
pub use crate::presolve::components::components;
pub use crate::progress::{Moment, Progress, Standing};
pub use crate::resampling::{Voters, resampled_consensus};
pub use crate::search::{CheckpointMismatch, Search};
pub use crate::solve::{Method, Settings, Solution, solve};
pub use crate::tie_break::{TieBreak, by_share_of_wins};
pub use crate::work_sharing::{Ticket, work_off};
