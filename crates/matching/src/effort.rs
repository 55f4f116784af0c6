//! The choice of a method for each block, within a budget of counted work.
//!
//! Work is counted in steps of about a nanosecond, so that a result never depends on the clock
//! unless the time limit is near.

use rand::Rng;
use rayon::prelude::*;
use stagewise_permutations::Stop;
use stagewise_permutations::random::stream;

use crate::blocks::{Block, Blocks};
use crate::exact::Plan;
use crate::{MatchingError, Problem};

/// A problem with fewer edges is not worth handing to other threads block by block.
const SHARED_EDGES: usize = 2000;

/// A method. In a result it is the roughest that any block needed, and later ones are rougher.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    /// Recursion or Glynn's formula.
    Exact,
    /// Rejection under Huber and Law's bound.
    HuberLaw,
    /// Rejection under the sorted bound, treating ever more columns exactly while that pays.
    DeepRejection,
    /// Markov chains.
    Mcmc,
    /// Belief propagation.
    Bethe,
    /// Deep rejection if its budget suffices. Otherwise chains, or for a permanent Bethe's bounds.
    Auto,
}

/// What to spend on one problem.
#[derive(Debug, Clone, Copy)]
pub struct Effort {
    /// For the blocks that are not computed exactly. [`Method::Exact`] refuses them.
    pub method: Method,
    /// A block that needs no more work than this is exact.
    pub exact_each: f64,
    /// Further blocks are exact, the cheapest first, while their work adds up to no more.
    pub exact: f64,
    /// The work of rejection sampling. The blocks share it under [`Method::Auto`].
    pub sampling: f64,
    /// The work of the chains, which the blocks share. Each makes one short run regardless.
    pub chain: f64,
    /// The number of draws.
    pub size: usize,
    /// The standard error at which the chains' marginals are good enough.
    pub error: f64,
    /// The most iterations of belief propagation.
    pub iterations: usize,
    /// A seed gives the same result on any number of threads.
    pub seed: u64,
}

impl Effort {
    /// Exact results, or an error.
    pub const EXACT: Self = Self {
        method: Method::Exact,
        exact_each: 0.0,
        exact: 0.0,
        sampling: 0.0,
        chain: 0.0,
        size: 1,
        error: 0.0,
        iterations: 1,
        seed: 0,
    };
}

/// One block's part of an [`Effort`].
#[derive(Debug, Clone, Copy)]
pub struct Share {
    pub sampling: f64,
    pub chain: f64,
    pub seed: u64,
}

/// What can be asked of a block.
pub trait Question: Sync {
    type Answer: Send;
    const NEEDS_ONLY_TOTAL: bool = false;

    /// Whether another method would be better, although this plan is affordable.
    fn declines(&self, _: &Plan) -> bool {
        false
    }

    fn exactly(&self, block: &Block, plan: &Plan, seed: u64, stop: &Stop) -> Found<Self::Answer>;

    fn otherwise(&self, block: &Block, share: Share, stop: &Stop) -> Found<Self::Answer>;
}

pub type Found<T> = Result<T, MatchingError>;

/// A signal that leaves some of the time for what comes after.
pub fn most_of(stop: &Stop) -> Stop {
    stop.within(stop.time_left().map(|left| left.mul_f64(0.6)))
}

/// The largest amount such that all the works up to it add up to at most `total`.
pub fn affordable(mut works: Vec<f64>, mut total: f64) -> f64 {
    works.sort_by(f64::total_cmp);
    let within = |equal: &&[f64]| {
        total -= equal.iter().sum::<f64>();
        total >= 0.0
    };
    works.chunk_by(|a, b| a == b).take_while(within).last().map_or(0.0, |equal| equal[0])
}

/// The work of the exact marginals of each block that has them.
pub fn exact_work(problem: &Problem, stop: &Stop) -> Found<Vec<f64>> {
    let blocks = Blocks::new(Block::scaled(problem, stop)?.0);
    let plans = (0..blocks.count()).filter_map(|index| Plan::new(&blocks.get(index), false));
    Ok(plans.map(|plan| plan.work).collect())
}

/// A block that is answered at once, or else waits for its share of the work.
enum First<T> {
    Answered(T),
    Waiting(Box<(Block, Option<Plan>, u64)>),
}

/// The logarithm of the problem's scale, and the answer for each of its blocks.
pub fn ask<Q: Question>(
    question: &Q,
    problem: &Problem,
    effort: &Effort,
    stop: &Stop,
) -> Found<(f64, Vec<Q::Answer>)> {
    /// Blocks this quick are done before it is known whether another is past the limits.
    const QUICK: f64 = 1e6;
    let is_exact = effort.method == Method::Exact;
    let first = |index: usize, block: Block| {
        let is_wanted = is_exact || effort.exact_each > 0.0 || block.is_forced();
        let plan = is_wanted.then(|| Plan::new(&block, Q::NEEDS_ONLY_TOTAL)).flatten();
        let plan = plan.filter(|plan| is_exact || !question.declines(plan));
        let seed = stream(effort.seed, index as u64).next_u64();
        let limit =
            if is_exact || block.is_forced() { QUICK } else { effort.exact_each.min(QUICK) };
        if index % 64 == 63 || plan.as_ref().is_none_or(|plan| plan.work > QUICK / 100.0) {
            stop.check()?;
        }
        match plan {
            Some(plan) if plan.work <= limit => {
                question.exactly(&block, &plan, seed, stop).map(First::Answered)
            }
            None if is_exact => Err(block.too_large()),
            plan => Ok(First::Waiting(Box::new((block, plan, seed)))),
        }
    };
    let (whole, log_scale) = Block::scaled(problem, stop)?;
    let firsts: Vec<Found<_>> = if whole.is_complete() {
        vec![first(0, whole)]
    } else {
        let is_shared = whole.graph.heads.len() > SHARED_EDGES;
        let blocks = Blocks::new(whole);
        let of = |index| first(index, blocks.get(index));
        if is_shared {
            (0..blocks.count()).into_par_iter().map(of).collect()
        } else {
            (0..blocks.count()).map(of).collect()
        }
    };
    let (mut answers, mut waiting) = (Vec::with_capacity(firsts.len()), Vec::new());
    for first in firsts {
        match first? {
            First::Answered(answer) => answers.push(answer),
            First::Waiting(block) => waiting.push(*block),
        }
    }
    if !waiting.is_empty() {
        answers.extend(ask_the_rest(question, &waiting, effort, stop)?);
    }
    Ok((log_scale, answers))
}

fn ask_the_rest<Q: Question>(
    question: &Q,
    blocks: &[(Block, Option<Plan>, u64)],
    effort: &Effort,
    stop: &Stop,
) -> Found<Vec<Q::Answer>> {
    let is_exact = effort.method == Method::Exact;
    let works = blocks.iter().filter_map(|(_, plan, _)| Some(plan.as_ref()?.work));
    let limit = affordable(works.collect(), effort.exact).max(effort.exact_each);
    let fits = |plan: &&Plan| is_exact || plan.work <= limit;
    let inexact = || blocks.iter().filter(|(_, plan, _)| plan.as_ref().filter(fits).is_none());
    let count = inexact().count().max(1) as f64;
    let rows: usize = inexact().map(|(block, ..)| block.graph.rows()).sum();
    let answer = |(block, plan, seed): &(Block, Option<Plan>, u64)| {
        stop.check()?;
        match plan.as_ref().filter(fits) {
            Some(plan) if is_exact => return question.exactly(block, plan, *seed, stop),
            Some(plan) => {
                if let Ok(answer) = question.exactly(block, plan, *seed, &most_of(stop)) {
                    return Ok(answer);
                }
            }
            None => {}
        }
        let share = Share {
            sampling: effort.sampling / if effort.method == Method::Auto { count } else { 1.0 },
            chain: effort.chain * block.graph.rows() as f64 / rows.max(block.graph.rows()) as f64,
            seed: *seed,
        };
        question.otherwise(block, share, stop)
    };
    blocks.par_iter().map(answer).collect::<Vec<_>>().into_iter().collect()
}
