//! The probability of each edge.

use stagewise_permutations::Stop;

use crate::bethe::Beliefs;
use crate::blocks::Block;
use crate::chain::{self, Goal};
use crate::effort::{Found, Question, Share, ask};
use crate::exact::Plan;
use crate::sinkhorn::balanced;
use crate::{Effort, Method, Problem, sampling};

/// The propagation beside a chain visits about this many edges, in at least this many iterations.
const CHECKED_BETHE: (usize, usize) = (20_000_000, 30);

/// The log normalising constant and its gradient in the log weights.
#[derive(Debug, Clone, PartialEq)]
pub struct Marginals {
    /// The logarithm of the total weight of the matchings. NaN if a chain was needed.
    pub log_z: f64,
    /// Each edge's probability.
    pub edges: Vec<f64>,
    /// Their standard errors, or where nothing bounds one, the distance to the further of 0 and 1.
    /// Empty if all are exact.
    pub errors: Vec<f64>,
    /// The roughest method that a block needed.
    pub method: Method,
    /// The number of nodes on the smaller side for which the chains have not mixed.
    pub unmixed: usize,
}

/// Every edge's probability, and the total.
pub fn marginals(problem: &Problem, effort: &Effort, stop: &Stop) -> Found<Marginals> {
    let (log_z, blocks) = ask(&Probabilities(effort), problem, effort, stop)?;
    let method = blocks.iter().map(|(block, _)| block.method).max().unwrap_or(Method::Exact);
    let count = problem.log_weights.len();
    let errors = vec![0.0; if method == Method::Exact { 0 } else { count }];
    let mut found = Marginals { log_z, edges: vec![0.0; count], errors, method, unmixed: 0 };
    for (block, sources) in blocks {
        (found.log_z, found.unmixed) = (found.log_z + block.log_z, found.unmixed + block.unmixed);
        for (&edge, chance) in sources.iter().zip(block.edges) {
            found.edges[edge as usize] = chance.min(1.0);
        }
        for (&edge, error) in sources.iter().zip(block.errors) {
            found.errors[edge as usize] = error;
        }
    }
    Ok(found)
}

struct Probabilities<'a>(&'a Effort);

impl Question for Probabilities<'_> {
    type Answer = (Marginals, Vec<u32>);

    fn exactly(&self, block: &Block, plan: &Plan, _: u64, stop: &Stop) -> Found<Self::Answer> {
        let (log_z, edges) = plan.marginals(block, stop)?;
        let found = Marginals { log_z, edges, errors: vec![], method: Method::Exact, unmixed: 0 };
        Ok((found, block.graph.sources.clone()))
    }

    fn otherwise(&self, block: &Block, share: Share, stop: &Stop) -> Found<Self::Answer> {
        let found = match self.0.method {
            Method::Bethe => self.by_bethe(block, stop)?,
            Method::Mcmc => self.by_chain(block, share, stop)?,
            _ => match self.by_samples(block, share, stop)? {
                Some(found) => found,
                None => self.by_chain(block, share, stop)?,
            },
        };
        Ok((found, block.graph.sources.clone()))
    }
}

impl Probabilities<'_> {
    fn by_bethe(&self, block: &Block, stop: &Stop) -> Found<Marginals> {
        let Beliefs { log_z, edges, .. } = Beliefs::new(&block.graph, self.0.iterations, stop)?;
        let errors = edges.iter().map(|chance| chance.max(1.0 - chance)).collect();
        Ok(Marginals { log_z, edges, errors, method: Method::Bethe, unmixed: 0 })
    }

    fn by_samples(&self, block: &Block, share: Share, stop: &Stop) -> Found<Option<Marginals>> {
        let Effort { method, size, .. } = *self.0;
        let Some(accepted) = sampling::sample(block, method, size, share, stop)? else {
            return Ok(None);
        };
        // As in a chain, the balanced weights count as one more draw, so that none is 0 or 1.
        let (mut edges, size) = (balanced(&block.graph, stop)?.weights, size as f64);
        for &edge in &accepted.edges {
            edges.get_mut(edge as usize).into_iter().for_each(|count| *count += 1.0);
        }
        // Without four added successes and failures, a seldom drawn edge would look too certain.
        let shares = edges.iter().map(|count| (count + 4.0) / (size + 9.0));
        let errors = shares.map(|share| (share * (1.0 - share) / (size + 9.0)).sqrt()).collect();
        edges.iter_mut().for_each(|count| *count /= size + 1.0);
        let method = method.min(Method::DeepRejection);
        Ok(Some(Marginals { log_z: accepted.log_z, edges, errors, method, unmixed: 0 }))
    }

    fn by_chain(&self, block: &Block, share: Share, stop: &Stop) -> Found<Marginals> {
        let graph = &block.graph;
        let goal = Goal { error: self.0.error, draws: 0 };
        let chains = || chain::run(block, &balanced(graph, stop)?, goal, share, stop);
        let is_free = graph.row_skips.iter().chain(&graph.column_skips).all(|&skip| skip > 0.0);
        let iterations = (CHECKED_BETHE.0 / graph.heads.len()).clamp(CHECKED_BETHE.1, 200);
        let is_wanted = self.0.method == Method::Auto && is_free;
        let bethe = || is_wanted.then(|| Beliefs::new(graph, iterations, stop).ok()).flatten();
        let (beliefs, ran) = rayon::join(bethe, chains);
        let (mut summary, _) = ran?;
        beliefs.iter().for_each(|beliefs| summary.adopt(graph, beliefs));
        let chain::Summary { edges, errors, unmixed, .. } = summary;
        Ok(Marginals { log_z: f64::NAN, edges, errors, method: Method::Mcmc, unmixed })
    }
}
