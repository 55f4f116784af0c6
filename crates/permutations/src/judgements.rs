//! Sorting judgements (one value per item per ballot) into ballots.

use rayon::prelude::*;

/// Sorts judgements by ballot, then by value, then by position. O(judgements x log of the length).
///
/// Returns their positions in that order, and where each ballot starts and ends among them.
///
/// # Panics
///
/// If the slices differ in length, or a ballot is not below `n_ballots`.
///
/// ```
/// let (order, offsets) = stagewise_permutations::sort_judgements(2, &[1, 0, 1], &[2.0, 5.0, 1.0]);
/// assert_eq!((order, offsets), (vec![1, 2, 0], vec![0, 1, 3]));
/// ```
pub fn sort_judgements(n_ballots: usize, ballots: &[u32], values: &[f64]) -> (Vec<u32>, Vec<i64>) {
    assert_eq!(ballots.len(), values.len());
    let mut offsets = vec![0_i64; n_ballots + 1];
    for &ballot in ballots {
        offsets[ballot as usize + 1] += 1;
    }
    for ballot in 0..n_ballots {
        offsets[ballot + 1] += offsets[ballot];
    }
    let (mut next, mut order) = (offsets.clone(), vec![0; ballots.len()]);
    for (position, &ballot) in ballots.iter().enumerate() {
        order[next[ballot as usize] as usize] = position as u32;
        next[ballot as usize] += 1;
    }
    let mut rest = order.as_mut_slice();
    let mut runs: Vec<_> = (offsets.windows(2))
        .filter_map(|ends| rest.split_off_mut(..(ends[1] - ends[0]) as usize))
        .collect();
    // Adding zero makes -0 equal to 0.
    let value = |position: &u32| values[*position as usize] + 0.0;
    runs.par_iter_mut().for_each(|run| run.sort_by(|a, b| value(a).total_cmp(&value(b))));
    (order, offsets)
}
