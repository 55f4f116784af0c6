//! Random matchings.

use stagewise_permutations::Stop;

use crate::blocks::Block;
use crate::chain::{self, Goal};
use crate::effort::{Found, Question, Share, ask};
use crate::exact::Plan;
use crate::sinkhorn::balanced;
use crate::{Effort, Method, NONE, Problem, sampling};

/// Past this much work, rejection is nearly always quicker than the recursion over subsets.
const DENSE_WORK: f64 = 1e7;

/// Draws of a matching.
#[derive(Debug, Clone, PartialEq)]
pub struct Samples {
    /// For each draw, each row's edge or [`NONE`].
    pub edges: Vec<u32>,
    /// The roughest method that a block needed. The draws are exact and independent unless it is
    /// [`Method::Mcmc`].
    pub method: Method,
    /// The number of nodes on the smaller side for which the chains have not mixed.
    pub unmixed: usize,
}

/// Draws `effort.size` matchings. [`Method::Bethe`] gives none, and counts as [`Method::Mcmc`].
pub fn sample(problem: &Problem, effort: &Effort, stop: &Stop) -> Found<Samples> {
    let (_, blocks) = ask(&Draws(effort), problem, effort, stop)?;
    let mut edges = vec![NONE; effort.size * problem.rows];
    for (draw, own) in edges.chunks_exact_mut(problem.rows.max(1)).enumerate() {
        for block in &blocks {
            let rows = block.edges.len() / effort.size;
            for &edge in block.edges[draw * rows..][..rows].iter().filter(|&&edge| edge != NONE) {
                own[problem.row_of(edge)] = edge;
            }
        }
        if draw % 256 == 255 || problem.rows > 10_000 {
            stop.check()?;
        }
    }
    let method = blocks.iter().map(|block| block.method).max().unwrap_or(Method::Exact);
    Ok(Samples { edges, method, unmixed: blocks.iter().map(|block| block.unmixed).sum() })
}

struct Draws<'a>(&'a Effort);

impl Question for Draws<'_> {
    type Answer = Samples;

    fn declines(&self, plan: &Plan) -> bool {
        plan.is_dense() && plan.work > DENSE_WORK
    }

    fn exactly(&self, block: &Block, plan: &Plan, seed: u64, stop: &Stop) -> Found<Samples> {
        Ok(of_problem(block, plan.sample(block, self.0.size, seed, stop)?, Method::Exact, 0))
    }

    fn otherwise(&self, block: &Block, share: Share, stop: &Stop) -> Found<Samples> {
        let Effort { method, size, .. } = *self.0;
        if !matches!(method, Method::Mcmc | Method::Bethe)
            && let Some(accepted) = sampling::sample(block, method, size, share, stop)?
        {
            return Ok(of_problem(block, accepted.edges, method.min(Method::DeepRejection), 0));
        }
        let goal = Goal { error: 0.5 / (size.max(100) as f64).sqrt(), draws: size };
        let (summary, edges) =
            chain::run(block, &balanced(&block.graph, stop)?, goal, share, stop)?;
        Ok(of_problem(block, edges, Method::Mcmc, summary.unmixed))
    }
}

/// Renumbers a block's edges as the problem's.
fn of_problem(block: &Block, mut edges: Vec<u32>, method: Method, unmixed: usize) -> Samples {
    for edge in edges.iter_mut().filter(|edge| **edge != NONE) {
        *edge = block.graph.sources[*edge as usize];
    }
    Samples { edges, method, unmixed }
}
