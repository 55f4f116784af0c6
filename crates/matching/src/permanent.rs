//! The logarithm of the total weight of all matchings.

use stagewise_permutations::Stop;

use crate::blocks::Block;
use crate::effort::{Found, Question, Share, ask, most_of};
use crate::exact::Plan;
use crate::interval::interval;
use crate::{Effort, MatchingError, Method, Problem, sampling};

/// A log permanent, and how far off it may be.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Permanent {
    /// `-inf` if there is no matching.
    pub value: f64,
    /// A standard error from a sampler. From [`Method::Bethe`], a proved bound on the error.
    pub error: f64,
    /// The roughest method that a block needed.
    pub method: Method,
}

/// The log permanent. A Markov chain gives none, so [`Method::Mcmc`] counts as [`Method::Auto`].
///
/// ```
/// use stagewise_matching::{Effort, Problem, log_permanent};
///
/// let ones = Problem { rows: 2, columns: 2, log_weights: &[0.0; 4], ends: None, unmatched: true };
/// let found = log_permanent(&ones, &Effort::EXACT, &Default::default()).unwrap();
/// assert!((found.value - 7f64.ln()).abs() < 1e-12);
/// ```
pub fn log_permanent(problem: &Problem, effort: &Effort, stop: &Stop) -> Found<Permanent> {
    let (log_scale, blocks) = match ask(&Total(effort), problem, effort, stop) {
        Err(MatchingError::NoMatching(_)) => (f64::NEG_INFINITY, Vec::new()),
        found => found?,
    };
    let method = blocks.iter().map(|block| block.method).max().unwrap_or(Method::Exact);
    if method == Method::Bethe && blocks.iter().any(|block| block.method == Method::DeepRejection) {
        // A standard error cannot be part of a proof.
        return log_permanent(problem, &Effort { method, ..*effort }, stop);
    }
    let errors = blocks.iter().map(|block| block.error);
    let error = if method == Method::Bethe { errors.sum() } else { errors.fold(0.0, f64::hypot) };
    let value = blocks.iter().fold(log_scale, |sum, block| sum + block.value);
    Ok(Permanent { value, error, method })
}

struct Total<'a>(&'a Effort);

impl Question for Total<'_> {
    type Answer = Permanent;
    const NEEDS_ONLY_TOTAL: bool = true;

    fn exactly(&self, block: &Block, plan: &Plan, _: u64, stop: &Stop) -> Found<Permanent> {
        Ok(Permanent { value: plan.log_total(block, stop)?, error: 0.0, method: Method::Exact })
    }

    fn otherwise(&self, block: &Block, share: Share, stop: &Stop) -> Found<Permanent> {
        let Effort { method, size, iterations, .. } = *self.0;
        let accepted = match method {
            Method::Bethe => None,
            Method::Auto | Method::Mcmc => {
                sampling::sample(block, Method::Auto, size, share, &most_of(stop))?
            }
            _ => sampling::sample(block, method, size, share, stop)?,
        };
        if let Some(accepted) = accepted {
            let method = method.min(Method::DeepRejection);
            return Ok(Permanent {
                value: accepted.log_z,
                error: accepted.variance.sqrt(),
                method,
            });
        }
        let graph = &block.graph;
        let is_tree = graph.heads.len() < graph.rows() + graph.columns();
        // On a tree the Bethe value is exact.
        if let Some(plan) = is_tree.then(|| Plan::new(block, true)).flatten() {
            let exact = self.exactly(block, &plan, 0, stop)?;
            return Ok(Permanent {
                error: 1e-12 * (1.0 + exact.value),
                method: Method::Bethe,
                ..exact
            });
        }
        let (low, high) = interval(graph, iterations, stop)?;
        Ok(Permanent {
            value: (low + high) / 2.0,
            error: (high - low) / 2.0,
            method: Method::Bethe,
        })
    }
}
