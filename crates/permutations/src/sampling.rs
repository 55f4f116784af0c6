//! Exact sampling from stagewise models, where `P(value)` is proportional to `exp(-theta * value)`.

use rand::RngExt;
use rayon::prelude::*;

use crate::random::{Generator, stream};
use crate::{Code, Coder, Stop, Stopped};

/// Entries drawn from one random stream, between two polls of the stop signal.
const ENTRIES_PER_STREAM: usize = 1 << 14;

/// One stage's truncated geometric distribution.
#[derive(Debug, Clone, Copy)]
struct Stage {
    theta: f64,
    /// The number of values, which may be infinite.
    choices: f64,
    /// The untruncated distribution's mass within the choices.
    mass: f64,
}

impl Stage {
    fn new(theta: f64, choices: f64) -> Self {
        Self { theta, choices, mass: -(-theta * choices).exp_m1() }
    }

    /// Draws a value by inverting the distribution function.
    fn draw(&self, rng: &mut Generator) -> u64 {
        let uniform: f64 = rng.random();
        let value = if self.mass < f64::EPSILON {
            uniform * self.choices
        } else {
            -(-uniform * self.mass).ln_1p() / self.theta
        };
        value.min(self.choices - 1.0) as u64
    }
}

/// Fills `size` rows of `length` entries, a block of rows from each stream.
pub fn draw_rows<T: Copy + Default + Send>(
    size: usize,
    length: usize,
    seed: u64,
    stop: &Stop,
    fill: impl Fn(&mut [T], &mut Generator) + Sync,
) -> Result<Vec<T>, Stopped> {
    let mut rows = vec![T::default(); size * length];
    let block = ENTRIES_PER_STREAM.next_multiple_of(length.max(1));
    rows.par_chunks_mut(block).enumerate().try_for_each(|(unit, rows)| {
        fill(rows, &mut stream(seed, unit as u64));
        stop.check()
    })?;
    Ok(rows)
}

/// `size` independent ballots over the centre `0..n`, end to end, with one entry for each theta.
///
/// There are `n` thetas, or for [`Code::Position`] any number up to that. A theta may be 0 or
/// infinite. O(entries × log n).
pub fn sample(
    code: Code,
    n: usize,
    theta: &[f64],
    size: usize,
    seed: u64,
    stop: &Stop,
) -> Result<Vec<u32>, Stopped> {
    let stages: Vec<_> =
        theta.iter().enumerate().map(|(j, &theta)| Stage::new(theta, (n - j) as f64)).collect();
    draw_rows(size, stages.len(), seed, stop, |rows: &mut [u32], rng| {
        let mut coder = Coder::new(code, n);
        for row in rows.chunks_exact_mut(stages.len()) {
            row.iter_mut().zip(&stages).for_each(|(value, stage)| *value = stage.draw(rng) as u32);
            coder.decode(row);
        }
    })
}

/// [`sample`] of the position code over the infinite centre `0, 1, 2, ...` (Meilă and Bao, 2010).
///
/// Each theta must be at least `1e-15`, which keeps the places within 64 bits.
pub fn sample_endless(
    theta: &[f64],
    size: usize,
    seed: u64,
    stop: &Stop,
) -> Result<Vec<u64>, Stopped> {
    let stages: Vec<_> = theta.iter().map(|&theta| Stage::new(theta, f64::INFINITY)).collect();
    draw_rows(size, stages.len(), seed, stop, |rows: &mut [u64], rng| {
        // For each listed item, in the centre's order, how many unlisted ones come before it.
        let mut gaps: Vec<u64> = Vec::with_capacity(stages.len());
        for row in rows.chunks_exact_mut(stages.len()) {
            gaps.clear();
            for (item, stage) in row.iter_mut().zip(&stages) {
                let value = stage.draw(rng);
                let listed_before = gaps.partition_point(|&gap| gap <= value);
                *item = value + listed_before as u64;
                gaps[listed_before..].iter_mut().for_each(|gap| *gap -= 1);
                gaps.insert(listed_before, value);
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_centre_samples_as_a_very_long_one_does() {
        let (theta, stop) = ([0.3, 0.05, f64::INFINITY, 1.0, 0.2, 0.7], Stop::default());
        let long = sample(Code::Position, 5000, &theta, 9000, 1, &stop).unwrap();
        let endless = sample_endless(&theta, 9000, 1, &stop).unwrap();
        assert!(long.into_iter().map(u64::from).eq(endless));
    }
}
