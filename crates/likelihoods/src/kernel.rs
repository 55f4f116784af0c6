//! Sums of Mallows kernels, for density estimation.

use multiversion::multiversion;
use rayon::prelude::*;
use stagewise_permutations::{Stop, Stopped};

/// For each query and then each theta, `ln(sum(weight * exp(-theta * Kendall distance)))` over the
/// kernels. Both are complete orderings of `n` items, end to end.
///
/// Each query's `left_out` weight is subtracted from the kernels that equal it, for leave-one-out.
/// O(queries × kernels × n² / 128).
pub fn kernel_sums(
    n: usize,
    (queries, left_out): (&[u32], &[f64]),
    (kernels, weights): (&[u32], &[f64]),
    thetas: &[f64],
    stop: &Stop,
) -> Result<Vec<f64>, Stopped> {
    let kernels: Vec<u64> = kernels.par_chunks(n).flat_map_iter(pair_bits).collect();
    let decays: Vec<f64> = thetas.iter().map(|theta| (-theta).exp()).collect();
    let mut sums = vec![0.0; left_out.len() * thetas.len()];
    let rows = sums.par_chunks_mut(thetas.len()).zip(queries.par_chunks(n)).zip(left_out);
    rows.try_for_each(|((sums, query), left_out)| {
        let mut by_distance = vec![0.0; n * (n - 1) / 2 + 1];
        tally(&pair_bits(query), &kernels, weights, &mut by_distance);
        by_distance[0] -= left_out;
        let nearest = by_distance.iter().position(|&weight| weight > 0.0).unwrap_or_default();
        let furthest = by_distance.iter().rposition(|&weight| weight > 0.0).unwrap_or_default();
        for weight in by_distance[nearest..=furthest].iter().rev() {
            sums.iter_mut().zip(&decays).for_each(|(sum, decay)| *sum = *sum * decay + weight);
        }
        for (sum, theta) in sums.iter_mut().zip(thetas) {
            *sum = sum.ln() - if nearest > 0 { theta * nearest as f64 } else { 0.0 };
        }
        stop.check()
    })?;
    Ok(sums)
}

/// One bit for each pair of items, which says whether the ordering reverses it.
fn pair_bits(ordering: &[u32]) -> Vec<u64> {
    let n = ordering.len();
    let mut bits = vec![0; (n * (n - 1) / 2).div_ceil(64).max(1)];
    let mut places = vec![0; n];
    ordering.iter().enumerate().for_each(|(place, &item)| places[item as usize] = place);
    let pairs = (0..n).flat_map(|a| (0..a).map(move |b| (a, b)));
    for (pair, (a, b)) in pairs.enumerate() {
        bits[pair / 64] |= u64::from(places[a] < places[b]) << (pair % 64);
    }
    bits
}

#[multiversion(targets("x86_64+avx2+popcnt"))]
fn tally(query: &[u64], kernels: &[u64], weights: &[f64], by_distance: &mut [f64]) {
    if let &[query] = query {
        for (kernel, weight) in kernels.iter().zip(weights) {
            by_distance[(kernel ^ query).count_ones() as usize] += weight;
        }
        return;
    }
    for (kernel, weight) in kernels.chunks_exact(query.len()).zip(weights) {
        let distance: u32 = kernel.iter().zip(query).map(|(a, b)| (a ^ b).count_ones()).sum();
        by_distance[distance as usize] += weight;
    }
}
