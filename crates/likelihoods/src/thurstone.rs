//! Thurstone's model: a ballot sorts independent Gaussian utilities of variance 1.
//!
//! The chance of an ordering is a chain of one-dimensional integrals. The trapezoid rule on three
//! grids, with Richardson's extrapolation, leaves an error of the sixth order in the spacing.

use stagewise_codes::{Stop, Stopped};

use crate::scoring::{Scored, Weighted, score_all};

/// Each grid's spacing, as a multiple of the finest, and its weight in the extrapolation.
const GRIDS: [(usize, f64); 3] = [(1, 64.0 / 45.0), (2, -20.0 / 45.0), (4, 1.0 / 45.0)];

/// The grid reaches this many standard deviations past the extreme means.
const MARGIN: f64 = 6.0;

/// The finest spacing, times the ballot's steepness.
const SPACING: f64 = 0.7;

/// The most points on the finest grid, times the listed items.
const MOST_POINTS: usize = 1 << 24;

/// For ballots without ties. O(listed × items) a ballot, times a few hundred.
pub fn thurstone(data: &Weighted, means: &[f64], stop: &Stop) -> Result<Scored, Stopped> {
    let score = |chain: &mut Chain, ballot, gradient: &mut [f64]| {
        let listed = data.ballots.listed(ballot);
        let items: Vec<_> =
            listed.iter().map(|&item| item as usize).chain(data.rest(ballot)).collect();
        let own: Vec<f64> = items.iter().map(|&item| means[item]).collect();
        if own.len() < 2 || listed.is_empty() {
            return 0.0;
        }
        let (finest, mut slopes, mut score) = (Grid::for_means(&own), vec![0.0; own.len()], 0.0);
        for (stride, share) in GRIDS {
            let grid = finest.coarser(stride);
            let (listed, rest) = own.split_at(listed.len());
            score += share * chain.integrate(grid, listed, rest);
            chain.add_slopes(grid, listed, rest, share, &mut slopes);
        }
        // Only means some 50 apart, against the ballot, take the integrals out of a float's range.
        if !slopes.iter().fold(score, |sum, slope| sum + slope).is_finite() {
            return f64::NEG_INFINITY;
        }
        let weight = data.weights[ballot];
        items.iter().zip(slopes).for_each(|(&item, slope)| gradient[item] += weight * slope);
        score
    };
    score_all(data.ballots.len(), means.len(), stop, score)
}

#[derive(Debug, Clone, Copy)]
struct Grid {
    low: f64,
    spacing: f64,
    points: usize,
}

impl Grid {
    /// The integrands are steep where many means crowd, and where the ballot goes against them.
    fn for_means(means: &[f64]) -> Self {
        let mut sorted = means.to_vec();
        sorted.sort_by(f64::total_cmp);
        let near = |(at, mean): (usize, &f64)| sorted[at..].partition_point(|&x| x <= mean + 2.0);
        let crowd = sorted.iter().enumerate().map(near).max().unwrap_or_default();
        let mut least = f64::INFINITY;
        let against = means.iter().map(|&mean| {
            least = least.min(mean);
            mean - least
        });
        let steepness = crowd as f64 + 4.0 + against.sum::<f64>() / 2.0;
        let (low, high) = (sorted[0] - MARGIN, sorted[sorted.len() - 1] + MARGIN);
        let wanted = ((high - low) * steepness / SPACING) as usize;
        let steps = wanted.min(MOST_POINTS / means.len()).next_multiple_of(4);
        Self { low, spacing: (high - low) / steps as f64, points: steps + 1 }
    }

    fn coarser(self, stride: usize) -> Self {
        let points = (self.points - 1) / stride + 1;
        Self { spacing: self.spacing * stride as f64, points, ..self }
    }

    /// The Gaussian density times the spacing, by a recurrence outwards from its peak.
    fn masses(self, mean: f64, masses: &mut [f64]) {
        let h = self.spacing;
        let peak = (((mean - self.low) / h) as usize).min(self.points - 1);
        let offset = self.low + peak as f64 * h - mean;
        let top = h * (-offset * offset / 2.0).exp() / std::f64::consts::TAU.sqrt();
        let decay = (-h * h).exp();
        let fall = |direction: f64| {
            let (mut mass, mut ratio) = (top, (-direction * offset * h - h * h / 2.0).exp());
            move |slot: &mut f64| {
                *slot = mass;
                // Subnormal numbers are very slow.
                (mass, ratio) =
                    if mass > 1e-290 { (mass * ratio, ratio * decay) } else { (0.0, 0.0) };
            }
        };
        masses[peak..].iter_mut().for_each(fall(1.0));
        masses[..=peak].iter_mut().rev().for_each(fall(-1.0));
    }
}

/// Replaces masses by their running trapezoid sums as shares of the total, which it returns.
fn accumulate(values: &mut [f64], is_upward: bool) -> f64 {
    let mut total = 0.0;
    let add = |value: &mut f64| {
        let mass = std::mem::replace(value, total + *value / 2.0);
        total += mass;
    };
    if is_upward {
        values.iter_mut().for_each(add);
    } else {
        values.iter_mut().rev().for_each(add);
    }
    let scale = total.recip();
    values.iter_mut().for_each(|value| *value *= scale);
    total
}

fn multiply(values: &mut [f64], by: &[f64]) {
    values.iter_mut().zip(by).for_each(|(value, by)| *value *= by);
}

/// Rows over the grid, one for each listed item.
#[derive(Default)]
struct Chain {
    masses: Vec<f64>,
    /// The chance that the later items lie in order below each point, up to a factor.
    below: Vec<f64>,
}

impl Chain {
    fn integrate(&mut self, grid: Grid, listed: &[f64], rest: &[f64]) -> f64 {
        let (mut current, mut other) = (vec![1.0; grid.points], vec![0.0; grid.points]);
        for &mean in rest {
            grid.masses(mean, &mut other);
            accumulate(&mut other, true);
            multiply(&mut current, &other);
        }
        self.masses.resize(listed.len() * grid.points, 0.0);
        self.below.resize(listed.len() * grid.points, 0.0);
        let rows = self.masses.chunks_mut(grid.points).zip(self.below.chunks_mut(grid.points));
        let link = |((masses, below), &mean): ((&mut [f64], &mut [f64]), &f64)| {
            grid.masses(mean, masses);
            below.copy_from_slice(&current);
            multiply(&mut current, masses);
            accumulate(&mut current, true).ln()
        };
        rows.zip(listed).rev().map(link).sum()
    }

    /// Adds `share` times each mean's slope, which is its utility's expected excess over it.
    fn add_slopes(&self, grid: Grid, listed: &[f64], rest: &[f64], share: f64, slopes: &mut [f64]) {
        let (mut above, mut given) = (vec![1.0; grid.points], vec![0.0; grid.points]);
        let rows = self.masses.chunks(grid.points).zip(self.below.chunks(grid.points));
        let mut total = 0.0;
        for (((masses, below), mean), slope) in rows.zip(listed).zip(&mut *slopes) {
            multiply(&mut above, masses);
            given.copy_from_slice(&above);
            multiply(&mut given, below);
            let mut moment = 0.0;
            total = 0.0;
            for mass in given.iter().rev() {
                moment += total;
                total += mass;
            }
            *slope += share * (grid.low + grid.spacing * moment / total - mean);
            accumulate(&mut above, false);
        }
        // An unlisted item has only to lie below the last listed one, whose utility `given` holds.
        let (mut masses, mut below) = (above, vec![0.0; grid.points]);
        for (&mean, slope) in rest.iter().zip(&mut slopes[listed.len()..]) {
            grid.masses(mean, &mut masses);
            below.copy_from_slice(&masses);
            accumulate(&mut below, true);
            let hazards = masses.iter().zip(&below).map(|(mass, below)| mass / below.max(1e-300));
            let expected: f64 = hazards.zip(&given).map(|(hazard, given)| hazard * given).sum();
            *slope -= share * expected / (total * grid.spacing);
        }
    }
}
