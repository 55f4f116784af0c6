//! Rejection sampling in parallel waves, which deepens its exact part while that pays.

use rayon::prelude::*;
use stagewise_permutations::Stop;
use stagewise_permutations::random::stream;

use super::RowBound;
use super::rejection::Rejection;
use crate::MatchingError;
use crate::square::Square;

/// Passes are made in waves of this many tasks. It must not depend on the threads.
const TASKS_PER_WAVE: u64 = 16;
const MOST_WORK_PER_TASK: u64 = 2_000_000;

/// The most sums in a deep-rejection table (256 MB), and about the nanoseconds that each takes.
const MOST_DEEP_SUMS: usize = 1 << 25;
const WORK_PER_SUM: u64 = 6;

/// The passes over one block so far.
#[derive(Debug, Default)]
pub struct Tally {
    /// For each accepted pass, each row's column.
    pub drawn: Vec<u16>,
    accepted: u64,
    passes: u64,
    /// The first bound's logarithm.
    log_bound: f64,
    /// The equivalent number of passes under the first bound.
    exposure: f64,
}

impl Tally {
    pub fn log_permanent(&self) -> f64 {
        self.log_bound + (self.accepted as f64 / self.exposure).ln()
    }

    pub fn variance(&self) -> f64 {
        1.0 / self.accepted as f64 - 1.0 / (self.passes + 1) as f64
    }
}

/// Makes passes until `size` are accepted, within `budget` steps of about a nanosecond. It gives
/// up at once where the Bethe value of the square shows that this cannot suffice.
///
/// Which passes are made depends on how many were accepted, never on what they drew, so the
/// draws stay exact and independent as the depth changes.
pub fn reject(
    square: &Square,
    bound: RowBound,
    size: usize,
    seed: u64,
    mut budget: u64,
    log_bethe: impl Fn() -> f64,
    stop: &Stop,
) -> Result<Tally, MatchingError> {
    let n = square.n;
    let mut sampler = Rejection::new(square, bound);
    let mut tally = Tally { log_bound: sampler.log_bound(), ..Tally::default() };
    let deepest = if bound == RowBound::Sorted {
        (n - 1).min((MOST_DEEP_SUMS / (n + 1)).ilog2() as usize)
    } else {
        0
    };
    let (mut work_per_task, mut work_at_depth) = (2000, 0);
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
        budget = budget.saturating_sub(work_now);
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
        let can_deepen = depth > sampler.depth() && table_work <= budget / 2 && !stop.is_due();
        if can_deepen
            && work_at_depth > table_work / 8
            && work_left(observed_rate) > 2.0 * table_work as f64
        {
            // Being stopped here is reported after the next wave, with the acceptance rate.
            sampler.deepen(depth, stop).unwrap_or_default();
            (budget, work_at_depth) = (budget - table_work, 0);
            continue;
        }

        let is_spent = budget == 0 || stop.is_due();
        if is_spent || (!can_deepen && work_at_depth > MOST_WORK_PER_TASK) {
            let predicted_log_rate = log_bethe() - sampler.log_bound();
            // The Bethe value is seldom below the permanent by a factor of more than a few n.
            let generous_rate = if tally.accepted >= 10 {
                3.0 * observed_rate
            } else {
                (predicted_log_rate.exp() * 100.0 * n as f64)
                    .max(tally.accepted as f64 * observed_rate)
            };
            if is_spent || work_left(generous_rate) > budget as f64 {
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
