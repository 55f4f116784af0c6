//! Permutations by their longest rising subsequence, through pairs of Young tableaux.
//!
//! Robinson and Schensted's bijection takes a permutation to two standard tableaux of one shape,
//! whose first row is as long as that subsequence. The hook formula counts a shape's tableaux.

use rand::RngExt;
use rayon::prelude::*;
use stagewise_permutations::random::{Generator, stream};
use stagewise_permutations::{Stop, Stopped};

/// The most items. They have 16 million shapes.
pub const MAX_TABLEAU_ITEMS: usize = 80;

/// Passes `found` each shape of `n` cells whose first row has `first`, as its columns' heights,
/// with its number of permutations.
fn for_shapes(n: usize, first: usize, mut found: impl FnMut(&[u8], f64)) {
    /// Adds rows from the bottom, so that the hooks of those below are final.
    fn grow(
        heights: &mut [u8],
        left: usize,
        shortest: usize,
        tableaux: f64,
        found: &mut impl FnMut(&[u8], f64),
    ) {
        let first = heights.len();
        for length in if left == 0 { first..=first } else { shortest..=first.min(left) } {
            // The rows above this one must be as long.
            if left > length && left < 2 * length {
                continue;
            }
            let mut hooks = 1.0;
            for (column, height) in heights[..length].iter_mut().enumerate() {
                hooks *= (length - column) as f64 + f64::from(*height);
                *height += 1;
            }
            if left == 0 {
                found(heights, (tableaux / hooks).powi(2));
            } else {
                grow(heights, left - length, length, tableaux / hooks, found);
            }
            heights[..length].iter_mut().for_each(|height| *height -= 1);
        }
    }
    grow(
        &mut vec![0; first],
        n - first,
        1,
        (1..=n).map(|count| count as f64).product(),
        &mut found,
    );
}

/// The number of permutations at each of Ulam's distances from the identity.
pub fn counts(n: usize, stop: &Stop) -> Result<Vec<f64>, Stopped> {
    let count = |distance: usize| {
        let mut total = 0.0;
        stop.check()?;
        for_shapes(n, n - distance, |_, count| total += count);
        Ok(total)
    };
    (0..n).into_par_iter().with_max_len(1).map(count).collect()
}

/// For each distance, as many uniform permutations as `sizes` says, end to end in that order.
pub fn sample(sizes: &[usize], seed: u64, stop: &Stop) -> Result<Vec<u32>, Stopped> {
    let (n, counts) = (sizes.len(), counts(sizes.len(), stop)?);
    let at_distance = |distance: usize| {
        let (mut rng, mut rows) = (stream(seed, distance as u64), Vec::new());
        let mut marks: Vec<f64> =
            (0..sizes[distance]).map(|_| rng.random::<f64>() * counts[distance]).collect();
        marks.sort_by(|a, b| b.total_cmp(a));
        // The same sums in the same order end at the same total, so every mark is reached.
        let mut total = 0.0;
        if !marks.is_empty() {
            for_shapes(n, n - distance, |heights, count| {
                total += count;
                while marks.pop_if(|mark| *mark <= total).is_some() && !stop.is_due() {
                    rows.extend(permutation(heights, &mut rng));
                }
            });
        }
        stop.check().map(|()| rows)
    };
    let drawn = (0..n).into_par_iter().with_max_len(1).map(at_distance);
    Ok(drawn.collect::<Result<Vec<_>, _>>()?.concat())
}

/// The rows of a uniform standard tableau's cells, largest entry first, by the hook walk of Greene,
/// Nijenhuis and Wilf (1979).
fn hook_walk(heights: &[u8], rng: &mut Generator) -> Vec<usize> {
    let mut heights: Vec<usize> = heights.iter().map(|&height| height.into()).collect();
    let cells: usize = heights.iter().sum();
    let take = |cells: usize| {
        let (mut row, mut column) = (rng.random_range(0..cells), 0);
        while row >= heights[column] {
            (row, column) = (row - heights[column], column + 1);
        }
        loop {
            let right = heights[column + 1..].iter().take_while(|&&height| height > row).count();
            let hook = right + heights[column] - 1 - row;
            if hook == 0 {
                heights[column] -= 1;
                return row;
            }
            let step = rng.random_range(1..=hook);
            if step <= right { column += step } else { row += step - right }
        }
    };
    (1..=cells).rev().map(take).collect()
}

/// A uniform permutation of one shape, by undoing the insertions.
fn permutation(heights: &[u8], rng: &mut Generator) -> Vec<u32> {
    let mut rows = vec![Vec::new(); heights[0].into()];
    (0..)
        .zip(hook_walk(heights, rng).into_iter().rev())
        .for_each(|(entry, row)| rows[row].push(entry));
    let undo = |row: usize| {
        let mut entry: u32 = rows[row].pop().unwrap_or_default();
        for above in rows[..row].iter_mut().rev() {
            let place = above.partition_point(|&other| other < entry) - 1;
            entry = std::mem::replace(&mut above[place], entry);
        }
        entry
    };
    let mut entries: Vec<u32> = hook_walk(heights, rng).into_iter().map(undo).collect();
    entries.reverse();
    entries
}
