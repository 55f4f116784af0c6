//! Permanents, edge marginals and exact samplers of weighted bipartite matchings.
//!
//! A matching's weight is the product of its edges' weights. Everything takes their logarithms,
//! with `-inf` for an edge that is forbidden.

mod bethe;
mod bounds;
mod exact;
mod glynn;
mod layers;
mod problem;
mod rejection;
mod sampler;
mod scaling;
mod square;
mod subsets;

pub use bethe::{bethe, bethe_bounds};
pub use bounds::RowBound;
pub use exact::{MAX_MARGINAL_SIZE, MAX_PERMANENT_SIZE, log_permanent, marginals};
pub use problem::{Marginals, MatchingError, Problem, UNMATCHED};
pub use sampler::{Sampler, Samples, log_upper_bound, sample};
