//! Exact permanents and edge marginals, by the method that suits the problem's shape.

use stagewise_permutations::Stop;

use crate::layers::Layers;
use crate::scaling::Scaled;
use crate::square::{Block, blocks};
use crate::subsets::SubsetSums;
use crate::{Marginals, MatchingError, Problem, glynn};

/// The largest irreducible block whose permanent is computed: some seconds of work.
pub const MAX_PERMANENT_SIZE: usize = 34;

/// The largest block whose marginals are computed: about a second, and 256 MB.
pub const MAX_MARGINAL_SIZE: usize = 24;

/// Up to this size, dynamic programming on the whole matrix is faster than splitting or balancing
/// it.
const SMALL: usize = 10;

/// How a problem is computed exactly.
pub enum Plan {
    Layers,
    /// Square blocks, and the logarithm of the factor that multiplies their permanents.
    Blocks(Vec<Block>, f64),
}

impl Plan {
    /// Fails if the problem needs a block larger than `limit`.
    pub fn new(problem: &Problem, scaled: &Scaled, limit: usize) -> Result<Self, MatchingError> {
        if !problem.is_perfect() && Layers::size(problem.rows, problem.columns).is_some() {
            return Ok(Self::Layers);
        }
        let (blocks, log_scale) = blocks(scaled)?;
        match blocks.iter().map(Block::n).max() {
            Some(largest) if largest > limit => Err(MatchingError::TooLarge(largest)),
            _ => Ok(Self::Blocks(blocks, log_scale)),
        }
    }
}

/// The logarithm of the total weight of the matchings; `-inf` if there is none.
///
/// ```
/// use stagewise_matching::{Problem, log_permanent};
///
/// let ones = Problem { rows: 2, columns: 2, log_weights: &[0.0; 4], unmatched: true };
/// assert_eq!(log_permanent(&ones, &Default::default()), Ok(7f64.ln()));
/// ```
pub fn log_permanent(problem: &Problem, stop: &Stop) -> Result<f64, MatchingError> {
    let scaled = match Scaled::new(problem, stop) {
        Err(MatchingError::NoMatching(_)) => return Ok(f64::NEG_INFINITY),
        scaled => scaled?,
    };
    let Plan::Blocks(blocks, mut log_z) = Plan::new(problem, &scaled, MAX_PERMANENT_SIZE)? else {
        return Ok(scaled.log_scale + Layers::over_rows(&scaled, stop)?.total().ln());
    };
    for mut block in blocks {
        let total = if block.n() <= SMALL.max(glynn::LEAST_SIZE) {
            SubsetSums::new(block.n(), &block.weights, stop)?.total()
        } else {
            block.balance(stop);
            glynn::permanent(block.n(), &block.weights, stop)?
        };
        log_z += block.log_scale + total.ln();
    }
    Ok(log_z)
}

/// Every edge's probability, and the total.
pub fn marginals(problem: &Problem, stop: &Stop) -> Result<Marginals, MatchingError> {
    let (Problem { rows, columns, .. }, scaled) = (*problem, Scaled::new(problem, stop)?);
    if problem.is_perfect() && rows <= SMALL {
        let sums = SubsetSums::new(rows, &scaled.weights, stop)?;
        return Ok(Marginals {
            log_z: scaled.log_scale + sums.total().ln(),
            edges: sums.marginals(stop)?,
        });
    }
    let Plan::Blocks(blocks, mut log_z) = Plan::new(problem, &scaled, MAX_MARGINAL_SIZE)? else {
        let layers = Layers::over_rows(&scaled, stop)?;
        return Ok(Marginals {
            log_z: scaled.log_scale + layers.total().ln(),
            edges: layers.marginals(stop)?,
        });
    };
    let mut edges = vec![0.0; rows * columns];
    for block in blocks {
        let sums = SubsetSums::new(block.n(), &block.weights, stop)?;
        log_z += sums.total().ln();
        for (&row, chances) in block.rows.iter().zip(sums.marginals(stop)?.chunks_exact(block.n()))
        {
            for (&column, &chance) in block.columns.iter().zip(chances) {
                if row < rows && column < columns {
                    edges[row * columns + column] = chance;
                }
            }
        }
    }
    Ok(Marginals { log_z, edges })
}
