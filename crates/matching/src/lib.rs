//! Permanents, edge marginals, samples and the best of weighted bipartite matchings.
//!
//! A matching's weight is the product of its edges' weights. Everything takes their logarithms,
//! with `-inf` for an edge that is forbidden. A problem is scaled, split into independent blocks,
//! and each block gets its own method.

mod assignment;
mod bethe;
mod blocks;
mod chain;
mod draws;
mod effort;
mod exact;
mod graph;
mod interval;
mod marginals;
mod murty;
mod permanent;
mod problem;
mod sampling;
mod sinkhorn;
mod square;

pub use draws::{Samples, sample};
pub use effort::{Effort, Method, affordable, exact_work};
pub use exact::{MAX_MARGINAL_SIZE, MAX_PERMANENT_SIZE};
pub use marginals::{Marginals, marginals};
pub use murty::best;
pub use permanent::{Permanent, log_permanent};
pub use problem::{MatchingError, NONE, Problem};
pub use square::MAX_PADDED_SIZE;
