//! The orderings that tie with a proved optimum, or come closest to it.
//!
//! Each function takes margins whose items are numbered by an optimal ordering.

mod exploring;
mod listing;
mod moves;
mod narrowing;
mod places;
mod rivals;
mod winners;

pub use listing::{Listing, list};
pub use moves::is_unique;
pub(crate) use moves::shuffle_ties;
pub use places::{Places, places};
pub use rivals::{Rival, rival};
pub use winners::other_winners;
