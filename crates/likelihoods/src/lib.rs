//! Log-likelihoods, gradients and samplers of the ranking models with no stagewise closed form.
//!
//! Each function scores ballots under given parameters; Python does the optimising. A ballot with
//! ties or unranked items stands for all the complete orderings that agree with it. Results are
//! the same on any number of threads.

mod babington_smith;
mod bradley_terry;
pub mod distances;
mod kernel;
mod laplacian;
mod plackett_luce;
mod plackett_luce_ties;
mod posterior;
mod scoring;
mod subsets;
mod thurstone;

pub use babington_smith::{MAX_PAIR_MODEL_ITEMS, PairModel};
pub use bradley_terry::bradley_terry;
pub use kernel::kernel_sums;
pub use laplacian::Laplacian;
pub use plackett_luce::plackett_luce;
pub use posterior::{Draws, MallowsPosterior, Plan};
pub use scoring::{Scored, Weighted};
pub use subsets::{Marginal, mallows_marginals};
pub use thurstone::thurstone;
