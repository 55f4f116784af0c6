//! Exact totals, marginals and draws of a block, by the method that suits its shape.

mod forest;
mod frontier;
mod glynn;
pub mod layers;
mod order;
pub mod subsets;

use rayon::prelude::*;
use stagewise_permutations::Stop;
use stagewise_permutations::random::stream;

use self::forest::Forest;
use self::frontier::Frontier;
use self::order::Order;
use self::subsets::SubsetSums;
use crate::blocks::Block;
use crate::square::Square;
use crate::{MatchingError, NONE};

/// The largest dense block whose permanent is computed: some seconds of work.
pub const MAX_PERMANENT_SIZE: usize = 34;

/// The largest dense block whose marginals are computed: about a second, and 256 MB.
pub const MAX_MARGINAL_SIZE: usize = 24;

/// Up to this size, the recursion over subsets is faster than any balancing or planning.
const SMALL: usize = 10;

/// Draws per random stream.
const DRAWS_PER_TASK: usize = 256;

/// How a block is computed exactly.
#[derive(Debug)]
pub struct Plan {
    /// About the nanoseconds that it takes.
    pub work: f64,
    way: Way,
}

#[derive(Debug)]
enum Way {
    Subsets,
    Glynn,
    /// The trees are summed out, and then what is left, node by node.
    Sweep(Box<(Forest, Order)>),
}

impl Plan {
    /// The quickest plan within the limits of size, if there is one.
    pub fn new(block: &Block, needs_only_total: bool) -> Option<Self> {
        let (graph, n) = (&block.graph, Square::size(&block.graph));
        let terms = n as f64 * (n as f64).exp2();
        let dense = if needs_only_total && n > SMALL.max(glynn::LEAST_SIZE) {
            (n <= MAX_PERMANENT_SIZE).then_some(Self { work: terms / 40.0, way: Way::Glynn })
        } else {
            (n <= MAX_MARGINAL_SIZE).then_some(Self { work: terms * 1.5, way: Way::Subsets })
        };
        let is_square = graph.may_skip() == (false, false);
        if n <= SMALL / 2 + 1 || (is_square && (n <= SMALL || graph.weights.len() == n * n)) {
            return dense;
        }
        let forest = Forest::new(graph);
        let sweep = Order::new(&forest.core).map(|order| Self {
            work: order.work + 50.0 * graph.weights.len() as f64,
            way: Way::Sweep(Box::new((forest, order))),
        });
        dense.into_iter().chain(sweep).min_by(|a, b| a.work.total_cmp(&b.work))
    }

    /// Whether it takes the block as a dense matrix.
    pub fn is_dense(&self) -> bool {
        !matches!(self.way, Way::Sweep(_))
    }

    /// The logarithm of the block's total.
    pub fn log_total(&self, block: &Block, stop: &Stop) -> Result<f64, MatchingError> {
        if let Way::Sweep(sweep) = &self.way {
            let frontier = Frontier::checked(&sweep.1, stop)?.ok_or_else(|| block.too_large())?;
            return Ok(sweep.0.log_scale + frontier.log_total);
        }
        let mut square = Square::new(&block.graph);
        let total = if matches!(self.way, Way::Glynn) {
            square.balance(stop);
            glynn::permanent(square.n, &square.weights, stop)?
        } else {
            SubsetSums::new(square.n, &square.weights, stop)?.total()
        };
        Ok(square.log_scale + total.ln())
    }

    /// That logarithm, and each edge's probability.
    pub fn marginals(&self, block: &Block, stop: &Stop) -> Result<(f64, Vec<f64>), MatchingError> {
        if let Way::Sweep(sweep) = &self.way {
            let (forest, frontier) = (&sweep.0, Frontier::new(&sweep.1, stop)?);
            let core = frontier.marginals(stop)?.ok_or_else(|| block.too_large())?;
            return Ok((forest.log_scale + frontier.log_total, forest.marginals(&core)));
        }
        let Square { n, weights, log_scale, .. } = Square::new(&block.graph);
        let sums = SubsetSums::new(n, &weights, stop)?;
        let (cells, mut edges) = (sums.marginals(stop)?, vec![0.0; block.graph.weights.len()]);
        block.graph.edges().for_each(|(row, column, _, edge)| {
            edges[edge as usize] = cells[row as usize * n + column as usize];
        });
        Ok((log_scale + sums.total().ln(), edges))
    }

    /// For each of `size` draws, each row's edge.
    pub fn sample(
        &self,
        block: &Block,
        size: usize,
        seed: u64,
        stop: &Stop,
    ) -> Result<Vec<u32>, MatchingError> {
        let rows = block.graph.rows();
        if let Way::Sweep(sweep) = &self.way {
            let frontier = Frontier::checked(&sweep.1, stop)?.ok_or_else(|| block.too_large())?;
            let (mut edges, mut rng) = (vec![NONE; size * rows], stream(seed, 0));
            let core = frontier.draw(size, &mut rng, stop)?;
            for (draw, own) in edges.chunks_exact_mut(rows).enumerate() {
                let steps = core.len() / size;
                sweep.0.draw(&core[draw * steps..][..steps], own, &mut rng);
                if draw % DRAWS_PER_TASK == 0 || rows > DRAWS_PER_TASK {
                    stop.check()?;
                }
            }
            return Ok(edges);
        }
        let square = Square::new(&block.graph);
        let sums = SubsetSums::new(square.n, &square.weights, stop)?;
        let mut drawn = vec![0; size * square.n];
        let tasks = drawn.par_chunks_mut(DRAWS_PER_TASK * square.n).enumerate();
        tasks.try_for_each(|(task, draws)| {
            let mut rng = stream(seed, task as u64);
            draws.chunks_exact_mut(square.n).for_each(|own| sums.draw(own, &mut rng));
            stop.check()
        })?;
        Ok(square.edges_of(&block.graph, &drawn))
    }
}
