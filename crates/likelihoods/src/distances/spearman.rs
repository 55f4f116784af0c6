//! Metropolis chains for the Mallows model under Spearman's distance, whose normaliser is a
//! permanent.

use rand::RngExt;
use rayon::prelude::*;
use stagewise_permutations::random::{Generator, stream};
use stagewise_permutations::{Stop, Stopped};

/// An item's usual displacement is about one proposal's reach, so a few sweeps forget the start.
const BURN_IN: usize = 60;

struct Chain {
    order: Vec<i32>,
    distance: i64,
    theta: f64,
    rng: Generator,
}

impl Chain {
    fn burnt_in(n: usize, theta: f64, rng: Generator) -> Self {
        let mut chain = Self { order: (0..n as i32).collect(), distance: 0, theta, rng };
        (0..BURN_IN).for_each(|_| chain.sweep());
        chain
    }

    /// Proposes to swap each place with a random one nearby.
    fn sweep(&mut self) {
        let n = self.order.len();
        let reach = (1.5 / self.theta.sqrt()).ceil().min(n as f64) as i32;
        for place in 0..n {
            let gap = self.rng.random_range(-reach..=reach);
            let other = place.wrapping_add_signed(gap as isize);
            let Some(&item) = self.order.get(other) else { continue };
            let change = 2 * i64::from(gap) * i64::from(item - self.order[place]);
            if change <= 0 || self.rng.random::<f64>() < (-self.theta * change as f64).exp() {
                self.order.swap(place, other);
                self.distance += change;
            }
        }
    }
}

/// For each theta, the mean and the variance of the distance over `sweeps` of a chain of its own.
pub fn moments(
    n: usize,
    thetas: &[f64],
    sweeps: usize,
    stop: &Stop,
) -> Result<Vec<(f64, f64)>, Stopped> {
    let run = |(number, &theta): (usize, &f64)| {
        stop.check()?;
        let mut chain = Chain::burnt_in(n, theta, stream(0, number as u64));
        let (first, mut sum, mut squares) = (chain.distance, 0.0, 0.0);
        for _ in 0..sweeps {
            chain.sweep();
            let change = (chain.distance - first) as f64;
            (sum, squares) = (sum + change, squares + change * change);
        }
        let mean = sum / sweeps as f64;
        Ok((first as f64 + mean, squares / sweeps as f64 - mean * mean))
    };
    thetas.par_iter().enumerate().map(run).collect()
}

/// Orderings end to end, each the end of a chain of its own.
pub fn sample(
    n: usize,
    theta: f64,
    size: usize,
    seed: u64,
    stop: &Stop,
) -> Result<Vec<u32>, Stopped> {
    let mut rows = vec![0; size * n];
    rows.par_chunks_mut(n).enumerate().try_for_each(|(number, row)| {
        let chain = Chain::burnt_in(n, theta, stream(seed, number as u64));
        row.iter_mut().zip(chain.order).for_each(|(entry, item)| *entry = item as u32);
        stop.check()
    })?;
    Ok(rows)
}
