//! The permanent by Glynn's formula (2010): the mean, over all signs of the rows but one, of the
//! product of the signs and of the signed column sums.

use multiversion::multiversion;
use rayon::prelude::*;
use stagewise_permutations::{Stop, Stopped};

/// The signs of this many rows vary across the vector lanes.
const LANE_ROWS: usize = 6;
const LANES: usize = 1 << LANE_ROWS;

/// The signs of this many more vary within a task, in Gray-code order. Each task starts its column
/// sums afresh, so rounding error does not build up.
const TASK_ROWS: usize = 10;

/// The smallest matrix that fills the lanes.
pub const LEAST_SIZE: usize = LANE_ROWS + 1;

/// The permanent of a Sinkhorn-balanced matrix. Without balancing the terms cancel. O(2ⁿ × n).
pub fn permanent(n: usize, weights: &[f64], stop: &Stop) -> Result<f64, Stopped> {
    let (lane_rows, other_rows) = weights.split_at(LANE_ROWS * n);
    let lane_sums: Vec<[f64; LANES]> = (0..n)
        .map(|column| std::array::from_fn(|lane| signed_sum(n, lane_rows, column, lane)))
        .collect();
    let varying = n - LEAST_SIZE;
    let task_rows = varying.min(TASK_ROWS);
    let task = |task: usize| {
        stop.check().map(|()| sum_terms(other_rows, &lane_sums, task << task_rows, task_rows))
    };
    let sums: Vec<f64> =
        (0..1usize << (varying - task_rows)).into_par_iter().map(task).collect::<Result<_, _>>()?;
    Ok(sums.iter().sum::<f64>() / (1u64 << (n - 1)) as f64)
}

fn sign(negated: usize) -> f64 {
    if negated.count_ones().is_multiple_of(2) { 1.0 } else { -1.0 }
}

fn signed_sum(n: usize, rows: &[f64], column: usize, negated: usize) -> f64 {
    rows.chunks_exact(n)
        .enumerate()
        .map(|(row, weights)| sign(negated >> row & 1) * weights[column])
        .sum()
}

// Lanes are independent and nothing is fused, so every target gives the same bits.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn sum_terms(rows: &[f64], lane_sums: &[[f64; LANES]], mut negated: usize, varying: usize) -> f64 {
    /// Lanes whose products stay in registers together.
    const GROUP: usize = 32;
    let n = lane_sums.len();
    let mut sums: Vec<f64> = (0..n).map(|column| signed_sum(n, rows, column, negated)).collect();
    let mut totals = [0.0; LANES];
    for step in 0..1usize << varying {
        if step > 0 {
            let row = step.trailing_zeros() as usize;
            negated ^= 1 << row;
            let change = 2.0 * sign(negated >> row & 1);
            sums.iter_mut().zip(&rows[row * n..]).for_each(|(sum, weight)| *sum += change * weight);
        }
        for (group, totals) in totals.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
            let mut products = [sign(negated); GROUP];
            for (sum, lanes) in sums.iter().zip(lane_sums) {
                let lanes = &lanes.as_chunks::<GROUP>().0[group];
                products.iter_mut().zip(lanes).for_each(|(product, lane)| *product *= sum + lane);
            }
            totals.iter_mut().zip(products).for_each(|(total, product)| *total += product);
        }
    }
    totals.iter().enumerate().map(|(lane, total)| sign(lane) * total).sum()
}
