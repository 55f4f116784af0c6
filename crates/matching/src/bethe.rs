//! The Bethe approximation, by belief propagation (Huang and Jebara, 2009; Vontobel, 2013).

use stagewise_permutations::{Stop, Stopped};

use crate::scaling::Scaled;
use crate::square::{Block, blocks};
use crate::{Marginals, MatchingError, Problem};

/// Letting any node stay unmatched at this weight changes nothing visible, and keeps the messages
/// of forced edges finite.
const LEAST_SKIP: f64 = 1e-100;

/// Propagation ends when no belief moves by more than this.
const TOLERANCE: f64 = 1e-9;

/// The iteration limit when the log permanent itself is wanted.
const MOST_ITERATIONS: usize = 2000;

/// Approximate marginals for a problem of any size, in at most `iterations` of O(edges) each.
///
/// They are exact where the allowed edges form no cycle, and otherwise tend to be overconfident.
pub fn bethe(
    problem: &Problem,
    iterations: usize,
    stop: &Stop,
) -> Result<Marginals, MatchingError> {
    let scaled = Scaled::new(problem, stop)?;
    let found =
        propagate(&scaled.weights, &scaled.row_skips, &scaled.column_skips, iterations, stop)?;
    Ok(Marginals { log_z: found.log_z + scaled.log_scale, ..found })
}

/// Bounds on the log permanent: the Bethe value of each block lies below it (Gurvits, 2011), by at
/// most `n / 2 * ln 2` (Anari and Rezaei, 2019). They hold as far as propagation has converged.
pub fn bethe_bounds(problem: &Problem, stop: &Stop) -> Result<(f64, f64), MatchingError> {
    let (blocks, mut low) = blocks(&Scaled::new(problem, stop)?)?;
    let mut width = 0.0;
    for block in blocks.iter().filter(|block| block.n() > 1) {
        low += log_bethe_permanent(block, stop)?;
        width += block.n() as f64 / 2.0 * std::f64::consts::LN_2;
    }
    Ok((low, low + width))
}

/// The log Bethe permanent of the block's weights, excluding its `log_scale`.
pub fn log_bethe_permanent(block: &Block, stop: &Stop) -> Result<f64, Stopped> {
    let none = vec![0.0; block.n()];
    Ok(propagate(&block.weights, &none, &none, MOST_ITERATIONS, stop)?.log_z)
}

fn propagate(
    weights: &[f64],
    row_skips: &[f64],
    column_skips: &[f64],
    iterations: usize,
    stop: &Stop,
) -> Result<Marginals, Stopped> {
    let columns = column_skips.len();
    if weights.is_empty() {
        return Ok(Marginals { log_z: 0.0, edges: Vec::new() });
    }
    let floored = |skips: &[f64]| skips.iter().map(|skip| skip.max(LEAST_SKIP)).collect::<Vec<_>>();
    let (row_skips, column_skips) = (floored(row_skips), floored(column_skips));
    let rows = row_skips.len();
    // The odds for each edge that its column sends to its row, and its row to its column. The
    // first are stored by row and the second by column, for the passes that read them.
    let (mut to_rows, mut to_columns) = (vec![1.0; weights.len()], vec![0.0; weights.len()]);
    let (mut terms, mut others) = (vec![0.0; columns], vec![0.0; columns]);
    let mut found = Marginals { log_z: 0.0, edges: vec![0.0; weights.len()] };
    let (mut row_totals, mut column_totals) = (vec![0.0; rows], vec![0.0; columns]);
    for iteration in 1.. {
        let mut moved: f64 = 0.0;
        for (row, (weights, beliefs)) in
            weights.chunks_exact(columns).zip(found.edges.chunks_exact_mut(columns)).enumerate()
        {
            let incoming = weights.iter().zip(&to_rows[row * columns..]);
            terms.iter_mut().zip(incoming).for_each(|(term, (weight, odds))| *term = weight * odds);
            row_totals[row] = sum_others(&terms, row_skips[row], &mut others);
            let share = row_totals[row].recip();
            for column in 0..columns {
                to_columns[column * rows + row] = weights[column] / others[column];
                let belief = terms[column] * share;
                let change = (belief - std::mem::replace(&mut beliefs[column], belief)).abs();
                moved = if change > moved { change } else { moved };
            }
        }
        let is_last = (iteration > 1 && moved < TOLERANCE) || iteration >= iterations;
        for (column, incoming) in to_columns.chunks_exact(rows).enumerate() {
            column_totals[column] = sum_others(incoming, column_skips[column], &mut others[..rows]);
            for row in 0..rows {
                let odds = &mut to_rows[row * columns + column];
                if is_last {
                    found.log_z -= (*odds * incoming[row]).ln_1p();
                }
                *odds = others[row].recip();
            }
        }
        if is_last {
            break;
        }
        if iteration * weights.len() % (1 << 16) < weights.len() {
            stop.check()?;
        }
    }
    // This form of the free energy is stationary in the messages, so its error is second order.
    found.log_z += row_totals.iter().chain(&column_totals).map(|total| total.ln()).sum::<f64>();
    Ok(found)
}

/// Sets each of `others` to `base` plus all terms but its own, and returns `base` plus all.
/// Subtracting each term from the total would lose all precision where one term dominates.
fn sum_others(terms: &[f64], base: f64, others: &mut [f64]) -> f64 {
    let mut before = base;
    for (other, term) in others.iter_mut().zip(terms) {
        *other = before;
        before += term;
    }
    let mut after = 0.0;
    for (other, term) in others.iter_mut().zip(terms).rev() {
        *other += after;
        after += term;
    }
    before
}
