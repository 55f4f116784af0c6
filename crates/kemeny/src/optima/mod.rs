//! Sensitivity of a proved optimum: the orderings that tie with it, or come closest to it.
//!
//! Each function takes margins whose items are numbered by an optimal ordering.

mod exploring;
mod listing;
mod moves;
mod narrowing;
mod places;
mod rivals;
mod winners;

pub use crate::optima::listing::{Listing, list};
pub use crate::optima::moves::is_unique;
pub(crate) use crate::optima::moves::shuffle_ties;
pub use crate::optima::places::{Places, places};
pub use crate::optima::rivals::{Rival, rival};
pub use crate::optima::winners::other_winners;
