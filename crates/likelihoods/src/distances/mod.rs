//! The inner loops of the Mallows models under Cayley's, Ulam's and Spearman's distances.

mod cayley;
mod median;
pub mod spearman;
pub mod tableaux;
mod ulam;

pub use self::cayley::Cayley;
pub use self::median::{MAX_MEDIAN_ITEMS, Median, Metric, median};
pub use self::ulam::Ulam;
