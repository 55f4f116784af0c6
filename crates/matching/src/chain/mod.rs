//! Several chains from scattered starts, run for twice as long until they agree.

mod moves;
mod summary;

use rand::RngExt;
use rayon::prelude::*;
use stagewise_permutations::random::{Generator, stream};
use stagewise_permutations::{Stop, Stopped};

use self::moves::{Chain, Kernel};
pub use self::summary::Summary;
use crate::assignment::Assignment;
use crate::blocks::Block;
use crate::effort::{Share, most_of};
use crate::graph::Graph;
use crate::{MatchingError, NONE};

/// Short excursions get half the work. Otherwise one large cluster would take nearly all of it.
const SHORT: usize = 16;

/// Past this many options there are four chains, and not eight.
const MANY_OPTIONS: usize = 200_000;

/// The fewest sweeps of a chain's burn-in, and of each half of its record.
const LEAST_SWEEPS: usize = 16;

const WORK_PER_STEP: f64 = 20.0;

/// What is wanted of the chains.
#[derive(Debug, Clone, Copy)]
pub struct Goal {
    /// No edge's standard error should be larger.
    pub error: f64,
    /// The number of states to keep.
    pub draws: usize,
}

/// The numbers of excursions in a sweep, which takes about one step per row for each kind.
#[derive(Debug, Clone, Copy)]
struct Sweep {
    short: usize,
    long: usize,
    longest: usize,
}

/// A chain and its record.
struct Run<'a> {
    chain: Chain<'a>,
    /// How often each option was held, in the two halves of the run.
    counts: Vec<[u32; 2]>,
    /// States from the second half, as each row's option.
    draws: Vec<u32>,
}

impl Run<'_> {
    /// Folds the second half into the first, and records a new one.
    fn extend(
        &mut self,
        sweep: Sweep,
        sweeps: usize,
        draws: usize,
        stop: &Stop,
    ) -> Result<(), Stopped> {
        self.counts.iter_mut().for_each(|counts| *counts = [counts[0] + counts[1], 0]);
        self.draws.clear();
        for done in 0..sweeps {
            self.chain.run(sweep.short, SHORT, stop)?;
            self.chain.run(sweep.long, sweep.longest, stop)?;
            self.chain.own.iter().for_each(|own| self.counts[own.option as usize][1] += 1);
            if (done + 1) * draws / sweeps > done * draws / sweeps {
                self.draws.extend(self.chain.own.iter().map(|own| own.option));
            }
        }
        Ok(())
    }
}

/// Runs until the goal is met or the share of work is spent. Near the time limit it gives the last
/// finished round. Also returns the draws, as each row's edge.
pub fn run(
    block: &Block,
    balanced: &Graph,
    goal: Goal,
    share: Share,
    stop: &Stop,
) -> Result<(Summary, Vec<u32>), MatchingError> {
    let (kernel, rows) = (Kernel::new(balanced, &block.best), balanced.rows());
    let options = &kernel.options;
    let count = if options.heads.len() > MANY_OPTIONS { 4 } else { 8 };
    let start = |index: usize| {
        let mut rng = stream(share.seed, index as u64);
        let scattered = if index == 0 { None } else { scattered(options, &mut rng, stop)? };
        let own = scattered.unwrap_or_else(|| options_of(options, &block.best));
        let counts = vec![[0; 2]; options.heads.len()];
        Ok(Run { chain: Chain::new(&kernel, &own, rng), counts, draws: Vec::new() })
    };
    let mut runs: Vec<Run> =
        (0..count).into_par_iter().map(start).collect::<Result<_, Stopped>>()?;
    let sweep = measured_sweep(&mut runs, stop)?;

    // The first round is such that doubling it ends at the budget.
    let draws = goal.draws.div_ceil(count);
    let least = LEAST_SWEEPS.max(draws);
    let mut sweeps = (share.chain / WORK_PER_STEP / (4 * count * rows) as f64).min(1e9) as usize;
    let most = sweeps;
    while sweeps >= 2 * least {
        sweeps /= 2;
    }
    sweeps = sweeps.max(least);
    runs.par_iter_mut().try_for_each(|run| {
        run.extend(sweep, sweeps / 2, 0, stop)?;
        run.counts.fill([0; 2]);
        run.extend(sweep, sweeps, 0, stop)?;
        run.extend(sweep, sweeps, draws, stop)
    })?;
    let soon = most_of(stop);
    loop {
        let counts: Vec<&[[u32; 2]]> = runs.iter().map(|run| &run.counts[..]).collect();
        let summary = Summary::new(balanced, options, &counts, sweeps);
        let states = runs.iter().flat_map(|run| &run.draws).take(goal.draws * rows);
        let drawn = states.map(|&option| options.sources[option as usize]).collect();
        let spent = runs.iter().map(|run| run.chain.steps as f64).sum::<f64>() * WORK_PER_STEP;
        sweeps *= 2;
        if summary.meets(goal.error)
            || sweeps > most
            || spent > share.chain
            || runs
                .par_iter_mut()
                .try_for_each(|run| run.extend(sweep, sweeps, draws, &soon))
                .is_err()
        {
            return Ok((summary, drawn));
        }
    }
}

/// Measures the excursions. Their numbers are then fixed, since ending a sweep by the work done
/// would favour the states that follow long ones.
fn measured_sweep(runs: &mut [Run], stop: &Stop) -> Result<Sweep, Stopped> {
    let rows = runs[0].chain.own.len();
    let longest = (256 * rows).min((4 * rows).max(1 << 22));
    let mut per_sweep = |longest: usize| {
        let measure = |run: &mut Run| {
            let (first, mut count) = (run.chain.steps, 0);
            while run.chain.steps < first + (2 * rows).max(20_000) as u64 {
                let more = count / 8 + 1;
                run.chain.run(more, longest, stop)?;
                count += more;
            }
            Ok((count, (run.chain.steps - first) as usize))
        };
        let measured: Vec<_> = runs.par_iter_mut().map(measure).collect::<Result<_, Stopped>>()?;
        let (count, steps) = measured.iter().fold((0, 0), |sum, at| (sum.0 + at.0, sum.1 + at.1));
        Ok((rows * count).div_ceil(steps))
    };
    Ok(Sweep { short: per_sweep(SHORT)?, long: per_sweep(longest)?, longest })
}

/// Each row's option that has a given source.
fn options_of(options: &Graph, sources: &[u32]) -> Vec<u32> {
    let of_row = |(row, &source): (usize, &u32)| {
        options.span(row).find(|&option| options.sources[option] == source).map(|at| at as u32)
    };
    sources.iter().enumerate().filter_map(of_row).collect()
}

/// The best matching once Gumbel noise is added to every log weight. Chains that all started from
/// one matching would agree even if none could leave it.
fn scattered(
    options: &Graph,
    rng: &mut Generator,
    stop: &Stop,
) -> Result<Option<Vec<u32>>, Stopped> {
    let log = |weight: f64| weight.max(f64::MIN_POSITIVE).ln();
    let mut noisy = |weight: f64| log(weight) - log(-log(rng.random()));
    let edges = options.edges().filter(|edge| edge.1 != NONE);
    let mut graph =
        Graph::new(vec![f64::NEG_INFINITY; options.rows()], options.column_skips.clone(), edges);
    for (weight, &column) in graph.weights.iter_mut().zip(&graph.heads) {
        *weight = noisy(*weight) - log(options.column_skips[column as usize]);
    }
    for (row, _, skip, _) in options.edges().filter(|edge| edge.1 == NONE) {
        graph.row_skips[row as usize] = noisy(skip);
    }
    let found = match Assignment::solve(&graph, stop) {
        Err(MatchingError::Stopped(stopped)) => return Err(stopped),
        found => found.ok(),
    };
    Ok(found.and_then(|found| {
        // A column that must be taken only has a large bonus, and so might be left.
        let is_needed = |column: u32| options.column_skips.get(column as usize) == Some(&0.0);
        let needed = (0..options.columns() as u32).filter(|&column| is_needed(column)).count();
        let source =
            |edge: u32| graph.sources.get(edge as usize).map(|&at| options.sources[at as usize]);
        let sources: Vec<u32> =
            found.own.iter().map(|own| source(own.edge).unwrap_or(NONE)).collect();
        let taken = found.own.iter().filter(|own| is_needed(own.column)).count();
        (taken == needed).then(|| options_of(options, &sources))
    }))
}
