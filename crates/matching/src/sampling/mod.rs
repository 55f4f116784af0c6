//! Exact samples of a block, by rejection.

mod bounds;
mod rejection;
mod waves;

use std::cell::LazyCell;

use stagewise_permutations::Stop;

pub use self::bounds::RowBound;
use self::rejection::Rejection;
use crate::bethe::Beliefs;
use crate::blocks::Block;
use crate::effort::Share;
use crate::square::{MAX_PADDED_SIZE, Square};
use crate::{MatchingError, Method};

const BETHE_ITERATIONS: usize = 200;

/// Scaling a matrix and tabling its bounds costs as much as this many passes.
const SET_UP_PASSES: f64 = 500.0;

/// Up to this size, deep rejection closes much of the gap between a permanent and its bound.
const DEEP_REACH: usize = 48;

/// Independent draws, and the estimate of the log total from their acceptance rate.
#[derive(Debug)]
pub struct Accepted {
    /// For each draw, each row's edge.
    pub edges: Vec<u32>,
    pub log_z: f64,
    pub variance: f64,
}

/// Draws by the sampler that `method` names.
///
/// Under [`Method::Auto`], a block that is too large or too slow gives `None`.
pub fn sample(
    block: &Block,
    method: Method,
    size: usize,
    share: Share,
    stop: &Stop,
) -> Result<Option<Accepted>, MatchingError> {
    let (n, is_trial) = (Square::size(&block.graph), method == Method::Auto);
    // How many passes the budget has for each draw.
    let passes = (share.sampling / (n * n) as f64 - SET_UP_PASSES) / size as f64;
    let is_sparse = n > DEEP_REACH && block.graph.heads.len() < n * n / 8;
    if n > MAX_PADDED_SIZE || (is_trial && (passes < 1.0 || is_sparse)) {
        return if is_trial { Ok(None) } else { Err(block.too_large()) };
    }
    let bound = if method == Method::HuberLaw { RowBound::HuberLaw } else { RowBound::Sorted };
    let mut square = Square::new(&block.graph);
    bound.prepare(&mut square, stop);
    let log_bethe = LazyCell::new(|| {
        let beliefs = Beliefs::new(&block.graph, BETHE_ITERATIONS, stop);
        beliefs.map_or(f64::NAN, |beliefs| beliefs.log_z - square.log_scale)
    });
    if is_trial && (n > DEEP_REACH || block.graph.may_skip() != (false, false)) {
        let log_rate = *log_bethe - Rejection::new(&square, bound).log_bound();
        if log_rate + (passes * n as f64).ln() < 0.0 {
            return Ok(None);
        }
    }
    let budget = share.sampling as u64;
    match waves::reject(&square, bound, size, share.seed, budget, || *log_bethe, stop) {
        Err(MatchingError::Budget { .. }) if is_trial => Ok(None),
        Err(error) => Err(error),
        Ok(tally) => Ok(Some(Accepted {
            edges: square.edges_of(&block.graph, &tally.drawn[..size * n]),
            log_z: square.log_scale + tally.log_permanent(),
            variance: tally.variance(),
        })),
    }
}
