//! Exact sampling of matchings, by dynamic programming or by rejection.

use rand::Rng;
use rayon::prelude::*;
use stagewise_permutations::random::{Generator, stream};
use stagewise_permutations::{Stop, Stopped};

use crate::bethe::log_bethe_permanent;
use crate::exact::Plan;
use crate::layers::Layers;
use crate::rejection::Rejection;
use crate::scaling::Scaled;
use crate::square::{Block, blocks};
use crate::subsets::SubsetSums;
use crate::{MAX_MARGINAL_SIZE, MatchingError, Problem, RowBound, UNMATCHED};

/// Draws per random stream, for the samplers that never reject.
const DRAWS_PER_TASK: usize = 256;

/// Passes are made in waves of this many tasks. It must not depend on the threads.
const TASKS_PER_WAVE: u64 = 16;
const MOST_WORK_PER_TASK: u64 = 2_000_000;

/// The most sums in a deep-rejection table (256 MB), and about the nanoseconds that each takes.
const MOST_DEEP_SUMS: usize = 1 << 25;
const WORK_PER_SUM: u64 = 6;

/// How to sample. All are exact.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sampler {
    /// Dynamic programming over subsets, which never rejects. It has the marginals' size limit.
    Subsets,
    /// Rejection under Huber and Law's bound.
    HuberLaw,
    /// Rejection under the sorted bound, treating ever more columns exactly while that pays.
    DeepRejection,
    /// Dynamic programming if its table is quick and within the budget, or else deep rejection.
    Auto,
}

/// Independent draws, and an estimate of the log permanent.
#[derive(Debug, Clone, PartialEq)]
pub struct Samples {
    /// For each draw, each row's column or [`UNMATCHED`].
    pub columns: Vec<i32>,
    /// The log permanent: exact if nothing was rejected, and otherwise from the acceptance rate.
    pub log_z: f64,
    /// The variance of that estimate.
    pub variance: f64,
}

/// Draws `size` matchings. A seed gives the same ones on any number of threads.
///
/// `budget` limits the rejection samplers, in counted steps of about a nanosecond. They give up
/// at once where the Bethe approximation shows that it cannot suffice.
pub fn sample(
    problem: &Problem,
    sampler: Sampler,
    size: usize,
    seed: u64,
    mut budget: u64,
    stop: &Stop,
) -> Result<Samples, MatchingError> {
    let (Problem { rows, columns: width, .. }, scaled) = (*problem, Scaled::new(problem, stop)?);
    let mut samples = Samples { columns: vec![UNMATCHED; size * rows], log_z: 0.0, variance: 0.0 };
    let is_quick = |sums: usize| sums as u64 * WORK_PER_SUM <= budget.min(1 << 28);
    let has_layers = Layers::size(rows, width).is_some_and(is_quick) && !problem.is_perfect();
    let plan = match sampler {
        Sampler::Subsets => Plan::new(problem, &scaled, MAX_MARGINAL_SIZE)?,
        Sampler::Auto if has_layers => Plan::Layers,
        _ => blocks(&scaled).map(|(blocks, log_scale)| Plan::Blocks(blocks, log_scale))?,
    };
    let Plan::Blocks(blocks, log_scale) = plan else {
        let layers = Layers::over_rows(&scaled, stop)?;
        draw_all(&mut samples.columns, rows, seed, stop, |own, rng| {
            layers
                .draw(rng, |column, row| row.into_iter().for_each(|row| own[row] = column as i32));
        })?;
        return Ok(Samples { log_z: scaled.log_scale + layers.total().ln(), ..samples });
    };

    samples.log_z = log_scale;
    let mut seeds = stream(seed, 0);
    for mut block in blocks {
        let (n, seed) = (block.n(), seeds.next_u64());
        let by_subsets =
            n == 1 || sampler == Sampler::Subsets || (sampler == Sampler::Auto && n <= 18);
        let drawn = if by_subsets {
            let (sums, mut drawn) = (SubsetSums::new(n, &block.weights, stop)?, vec![0; size * n]);
            draw_all(&mut drawn, n, seed, stop, |own, rng| sums.draw(own, rng))?;
            samples.log_z += sums.total().ln();
            drawn
        } else {
            let bound =
                if sampler == Sampler::HuberLaw { RowBound::HuberLaw } else { RowBound::Sorted };
            bound.prepare(&mut block, stop);
            let tally = reject(&block, bound, size, seed, &mut budget, stop)?;
            samples.log_z += block.log_scale + tally.log_permanent();
            samples.variance += tally.variance();
            tally.drawn
        };
        let draws = samples.columns.chunks_exact_mut(rows.max(1));
        for (own, drawn) in draws.zip(drawn.chunks_exact(n)) {
            for (&row, &column) in block.rows.iter().zip(drawn) {
                if row < rows && block.columns[usize::from(column)] < width {
                    own[row] = block.columns[usize::from(column)] as i32;
                }
            }
        }
    }
    Ok(samples)
}

/// The logarithm of the bound that a sampler starts from, after its scaling.
pub fn log_upper_bound(
    problem: &Problem,
    bound: RowBound,
    stop: &Stop,
) -> Result<f64, MatchingError> {
    let (blocks, log_scale) = blocks(&Scaled::new(problem, stop)?)?;
    let of_block = |mut block: Block| {
        bound.prepare(&mut block, stop);
        block.log_scale + Rejection::new(&block, bound).log_bound()
    };
    Ok(log_scale + blocks.into_iter().map(of_block).sum::<f64>())
}

fn draw_all<T: Send>(
    draws: &mut [T],
    length: usize,
    seed: u64,
    stop: &Stop,
    draw: impl Fn(&mut [T], &mut Generator) + Sync,
) -> Result<(), Stopped> {
    draws.par_chunks_mut(DRAWS_PER_TASK * length.max(1)).enumerate().try_for_each(
        |(task, draws)| {
            let mut rng = stream(seed, task as u64);
            draws.chunks_exact_mut(length).for_each(|own| draw(own, &mut rng));
            stop.check()
        },
    )
}

/// The passes over one block so far.
#[derive(Debug, Default)]
struct Tally {
    drawn: Vec<u16>,
    accepted: u64,
    passes: u64,
    /// The first bound's logarithm.
    log_bound: f64,
    /// The equivalent number of passes under the first bound.
    exposure: f64,
}

impl Tally {
    fn log_permanent(&self) -> f64 {
        self.log_bound + (self.accepted as f64 / self.exposure).ln()
    }

    fn variance(&self) -> f64 {
        1.0 / self.accepted as f64 - 1.0 / (self.passes + 1) as f64
    }
}

/// Makes passes until `size` are accepted.
///
/// Which passes are made depends on how many were accepted, never on what they drew, so the
/// draws stay exact and independent as the depth changes.
fn reject(
    block: &Block,
    bound: RowBound,
    size: usize,
    seed: u64,
    budget: &mut u64,
    stop: &Stop,
) -> Result<Tally, MatchingError> {
    let n = block.n();
    let mut sampler = Rejection::new(block, bound);
    let mut tally = Tally { log_bound: sampler.log_bound(), ..Tally::default() };
    let deepest = if bound == RowBound::Sorted {
        (n - 1).min((MOST_DEEP_SUMS / (n + 1)).ilog2() as usize)
    } else {
        0
    };
    let (mut work_per_task, mut work_at_depth, mut log_bethe) = (2000, 0, None);
    for wave in 0.. {
        let tasks = (0..TASKS_PER_WAVE).into_par_iter().map(|task| {
            let (mut rng, mut own, mut left) =
                (stream(seed, wave * TASKS_PER_WAVE + task), vec![0; n], Vec::new());
            let (mut drawn, mut passes, mut work) = (Vec::new(), 0, 0);
            // The number of passes is fixed in advance. Stopping on work done would bias the
            // acceptance rate, since an accepted pass takes longer than most.
            for _ in 0..work_per_task / (40 * n as u64) + 1 {
                passes += 1;
                if sampler.pass(&mut own, &mut left, &mut work, &mut rng) {
                    drawn.extend(&own);
                }
            }
            (drawn, passes, work)
        });
        let (worth, mut work_now, mut passes_now) =
            ((tally.log_bound - sampler.log_bound()).exp(), 0, 0);
        for (drawn, passes, work) in tasks.collect::<Vec<(Vec<u16>, u64, u64)>>() {
            tally.accepted += (drawn.len() / n) as u64;
            tally.drawn.extend(drawn);
            (work_now, passes_now) = (work_now + work, passes_now + passes);
        }
        tally.passes += passes_now;
        tally.exposure += worth * passes_now as f64;
        *budget = budget.saturating_sub(work_now);
        if tally.accepted >= size as u64 {
            break;
        }
        work_at_depth += work_now;
        work_per_task = MOST_WORK_PER_TASK.min(work_per_task * 3 / 2);

        // A deeper table is built once the passes at this depth have cost an eighth of its work,
        // unless sampling is nearly done.
        let missing = (size as u64 - tally.accepted) as f64;
        let work_per_pass = work_now as f64 / passes_now as f64;
        let work_left = |rate: f64| missing / rate * work_per_pass;
        let observed_rate = (tally.accepted + 1) as f64 / tally.exposure * worth;
        let depth = deepest.min(sampler.depth().max(2) + 2);
        let table_work = ((n as u64) << depth) * WORK_PER_SUM;
        let can_deepen = depth > sampler.depth() && table_work <= *budget / 2 && !stop.is_due();
        if can_deepen
            && work_at_depth > table_work / 8
            && work_left(observed_rate) > 2.0 * table_work as f64
        {
            // Being stopped here is reported after the next wave, with the acceptance rate.
            sampler.deepen(depth, stop).unwrap_or_default();
            (*budget, work_at_depth) = (*budget - table_work, 0);
            continue;
        }

        let is_spent = *budget == 0 || stop.is_due();
        if is_spent || (!can_deepen && work_at_depth > MOST_WORK_PER_TASK) {
            let log_bethe = *log_bethe
                .get_or_insert_with(|| log_bethe_permanent(block, stop).unwrap_or(f64::NAN));
            let predicted_log_rate = log_bethe - sampler.log_bound();
            // The Bethe value is seldom below the permanent by a factor of more than a few n.
            let generous_rate = if tally.accepted >= 10 {
                3.0 * observed_rate
            } else {
                (predicted_log_rate.exp() * 100.0 * n as f64)
                    .max(tally.accepted as f64 * observed_rate)
            };
            if is_spent || work_left(generous_rate) > *budget as f64 {
                return Err(MatchingError::Budget {
                    accepted: tally.accepted,
                    passes: tally.passes,
                    predicted_log_rate,
                });
            }
        }
    }
    Ok(tally)
}
