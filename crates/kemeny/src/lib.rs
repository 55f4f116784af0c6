//! The Kemeny consensus, exact and heuristic.
//!
//! [`solve`] finds the ordering that goes against the least pairwise weight: the Kemeny consensus
//! of ballots, or the linear ordering of a matrix.

pub mod branch_and_cut;
mod checkpoint;
mod component_search;
mod counting;
mod evidence;
mod heuristics;
mod large;
mod many;
mod margins;
pub mod optima;
mod piece;
mod presolve;
mod problem;
mod progress;
mod resampling;
mod search;
mod solve;
mod sparse;
mod tie_break;
pub mod ties;
mod width;
mod work_sharing;

pub use crate::counting::{Counted, Storage};
pub use crate::evidence::by_share_of_wins;
pub use crate::heuristics::cycle_packing::cycle_packing;
pub use crate::heuristics::insertion::InsertionSearch;
pub use crate::many::share_time;
pub use crate::margins::{
    Cost, Index, Item, MAX_DENSE_ITEMS, MAX_ITEMS, MAX_TOTAL, Margins, MatrixError, Work,
};
pub use crate::presolve::components::components;
pub use crate::problem::Problem;
pub use crate::progress::{Moment, Progress, Standing};
pub use crate::resampling::{Voters, resampled_consensus};
pub use crate::search::{CheckpointMismatch, Search};
pub use crate::solve::{Method, Settings, Sizes, Solution, solve};
pub use crate::tie_break::TieBreak;
pub use crate::width::Width;
pub use crate::work_sharing::{Ticket, work_off};
