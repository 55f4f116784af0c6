//! Thurstone's model: a ballot sorts independent Gaussian utilities of variance 1.
//!
//! An ordering's probability is a chain of one-dimensional integrals. The trapezoid rule on three
//! grids, with Richardson's extrapolation, leaves an error of the sixth order in the spacing.
//!
//! For a ballot that strongly contradicts the means, the integrands underflow. So each mean is
//! shifted to its utility's mode given the ballot, and to compensate, each link of the chain decays
//! exponentially in the gap that it spans. This tilting is an identity, not an approximation.

use stagewise_permutations::{Stop, Stopped};

use crate::scoring::{Scored, Weighted, score_all};

/// Each grid's spacing, as a multiple of the finest, and its weight in the extrapolation.
const GRIDS: [(usize, f64); 3] = [(1, 64.0 / 45.0), (2, -20.0 / 45.0), (4, 1.0 / 45.0)];

/// The grid reaches this many standard deviations past the extreme modes.
const MARGIN: f64 = 6.0;

/// The finest spacing, times the ballot's steepness.
const SPACING: f64 = 0.7;

/// The most points on the finest grid, times the listed items.
const MOST_POINTS: usize = 1 << 24;

/// Log-probabilities of ballots without ties, and their gradient in the means. O(listed × items)
/// per ballot, with a constant of a few hundred.
pub fn thurstone(data: &Weighted, means: &[f64], stop: &Stop) -> Result<Scored, Stopped> {
    let score = |chain: &mut Chain, ballot, gradient: &mut [f64]| {
        let listed = data.ballots.listed(ballot);
        let items: Vec<_> =
            listed.iter().map(|&item| item as usize).chain(data.rest(ballot)).collect();
        let own: Vec<f64> = items.iter().map(|&item| means[item]).collect();
        if own.len() < 2 || listed.is_empty() {
            return 0.0;
        }
        let utilities = Utility::given_order(&own, listed.len());
        let (finest, mut derivatives) = (Grid::for_utilities(&utilities), vec![0.0; own.len()]);
        let mut score = -utilities
            .iter()
            .map(|utility| (utility.mean - utility.mode).powi(2) / 2.0)
            .sum::<f64>();
        for (stride, share) in GRIDS {
            let grid = finest.coarser(stride);
            let (listed, rest) = utilities.split_at(listed.len());
            score += share * chain.integrate(grid, listed, rest);
            chain.add_gradient(grid, listed, rest, share, &mut derivatives);
        }
        // The quadrature can miss all the mass only if [`MOST_POINTS`] makes the grid far too
        // coarse.
        if !derivatives.iter().fold(score, |sum, derivative| sum + derivative).is_finite() {
            return f64::NEG_INFINITY;
        }
        // The likelihood is invariant to shifting every mean, so the gradient is centred. Otherwise
        // the quadrature error of a heavy ballot could outweigh a light ballot that links its items
        // to others.
        let (weight, drift) =
            (data.weights[ballot], derivatives.iter().sum::<f64>() / own.len() as f64);
        for (&item, derivative) in items.iter().zip(derivatives) {
            gradient[item] += weight * (derivative - drift);
        }
        score
    };
    score_all(data.ballots.len(), means.len(), stop, score)
}

/// One item of a ballot.
#[derive(Debug, Clone, Copy)]
struct Utility {
    mean: f64,
    /// Its value in the most probable utilities that agree with the ballot.
    mode: f64,
    /// The Lagrange multiplier of the constraint that it lies below the item above it.
    pressure: f64,
}

impl Utility {
    /// The modes are the isotonic regression of the means, by pooling adjacent violators.
    fn given_order(means: &[f64], listed: usize) -> Vec<Self> {
        let mut order: Vec<usize> = (0..means.len()).collect();
        order[listed..].sort_by(|&a, &b| means[b].total_cmp(&means[a]));
        let mut pools: Vec<(f64, usize)> = Vec::new();
        for &index in &order {
            let (mut sum, mut size) = (means[index], 1);
            while let Some((above, more)) = pools.pop_if(|p| p.0 * (size as f64) < sum * p.1 as f64)
            {
                (sum, size) = (sum + above, size + more);
            }
            pools.push((sum, size));
        }
        let mut all: Vec<_> =
            means.iter().map(|&mean| Self { mean, mode: mean, pressure: 0.0 }).collect();
        let mut members = order.into_iter().rev();
        for (sum, size) in pools.into_iter().rev() {
            let (mode, mut below) = (sum / size as f64, 0.0);
            for index in members.by_ref().take(size) {
                below += means[index] - mode;
                let pressure: f64 = if index < listed { below } else { means[index] - mode };
                all[index] = Self { mean: means[index], mode, pressure: pressure.max(0.0) };
            }
        }
        all
    }
}

#[derive(Debug, Clone, Copy)]
struct Grid {
    low: f64,
    spacing: f64,
    points: usize,
}

impl Grid {
    /// The integrands are steep where many modes crowd, and where the ballot goes against the means.
    fn for_utilities(utilities: &[Utility]) -> Self {
        let mut sorted: Vec<f64> = utilities.iter().map(|utility| utility.mode).collect();
        sorted.sort_by(f64::total_cmp);
        let near =
            |(index, mode): (usize, &f64)| sorted[index..].partition_point(|&x| x <= mode + 2.0);
        let crowd = sorted.iter().enumerate().map(near).max().unwrap_or_default();
        let pressure = utilities.iter().map(|utility| utility.pressure).fold(0.0, f64::max);
        let steepness = crowd as f64 + 4.0 + 3.0 * pressure;
        let (low, high) = (sorted[0] - MARGIN, sorted[sorted.len() - 1] + MARGIN);
        let wanted = ((high - low) * steepness / SPACING) as usize;
        let steps = wanted.min(MOST_POINTS / sorted.len()).next_multiple_of(4);
        Self { low, spacing: (high - low) / steps as f64, points: steps + 1 }
    }

    fn decay(self, utility: &Utility) -> f64 {
        (-utility.pressure * self.spacing).exp()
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

/// Replaces masses by their running trapezoid sums, which shrink by `decay` at each step, as shares
/// of the total, which it returns.
fn accumulate(values: &mut [f64], decay: f64, is_upward: bool) -> f64 {
    let (mut total, mut carried) = (0.0, 0.0);
    let add = |value: &mut f64| {
        let mass = std::mem::replace(value, carried + *value / 2.0);
        total += mass;
        // The tiny addend keeps a long decay from reaching the slow subnormal numbers.
        carried = carried * decay + (mass * decay + 1e-290);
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
    /// The probability that the later items lie in order below each point, up to a factor.
    below: Vec<f64>,
}

impl Chain {
    fn integrate(&mut self, grid: Grid, listed: &[Utility], rest: &[Utility]) -> f64 {
        let (mut current, mut other) = (vec![1.0; grid.points], vec![0.0; grid.points]);
        let mut ln_scale = 0.0;
        for utility in rest {
            grid.masses(utility.mode, &mut other);
            accumulate(&mut other, grid.decay(utility), true);
            multiply(&mut current, &other);
            if utility.pressure > 0.0 {
                let peak = current.iter().copied().fold(0.0, f64::max);
                current.iter_mut().for_each(|value| *value /= peak);
                ln_scale += peak.ln();
            }
        }
        self.masses.resize(listed.len() * grid.points, 0.0);
        self.below.resize(listed.len() * grid.points, 0.0);
        let rows = self.masses.chunks_mut(grid.points).zip(self.below.chunks_mut(grid.points));
        let link = |((masses, below), utility): ((&mut [f64], &mut [f64]), &Utility)| {
            grid.masses(utility.mode, masses);
            below.copy_from_slice(&current);
            multiply(&mut current, masses);
            accumulate(&mut current, grid.decay(utility), true).ln()
        };
        ln_scale + rows.zip(listed).rev().map(link).sum::<f64>()
    }

    /// Adds `share` times the gradient. Each entry is the utility's conditional expectation minus
    /// its mean.
    fn add_gradient(
        &self,
        grid: Grid,
        listed: &[Utility],
        rest: &[Utility],
        share: f64,
        derivatives: &mut [f64],
    ) {
        let (mut above, mut given) = (vec![1.0; grid.points], vec![0.0; grid.points]);
        let rows = self.masses.chunks(grid.points).zip(self.below.chunks(grid.points));
        let mut total = 0.0;
        for (index, (masses, below)) in rows.enumerate() {
            if index > 0 {
                accumulate(&mut above, grid.decay(&listed[index]), false);
            }
            multiply(&mut above, masses);
            given.copy_from_slice(&above);
            multiply(&mut given, below);
            let mut moment = 0.0;
            total = 0.0;
            for mass in given.iter().rev() {
                moment += total;
                total += mass;
            }
            derivatives[index] +=
                share * (grid.low + grid.spacing * moment / total - listed[index].mean);
        }
        // An unlisted item has only to lie below the last listed one, whose utility `given` holds.
        let (mut masses, mut below) = (above, vec![0.0; grid.points]);
        for (utility, derivative) in rest.iter().zip(&mut derivatives[listed.len()..]) {
            grid.masses(utility.mode, &mut masses);
            below.copy_from_slice(&masses);
            accumulate(&mut below, grid.decay(utility), true);
            let hazards = masses.iter().zip(&below).map(|(mass, below)| mass / below.max(1e-300));
            let expected: f64 = hazards.zip(&given).map(|(hazard, given)| hazard * given).sum();
            *derivative -= share * expected / (total * grid.spacing);
        }
    }
}
