//! The truncated two-sided geometric distribution.
//!
//! `P(value)` is proportional to `exp(-theta * |value - target|)` for `value` in `0..k`.

use crate::costs::geometric::{ln_z, mean, theta_for, variance};

/// Two truncated geometric distributions that share their mode, the target.
#[derive(Debug, Clone, Copy)]
pub struct TwoSidedGeometric {
    /// The choices on each side, both counting the target; the smaller first.
    sides: [f64; 2],
}

impl TwoSidedGeometric {
    /// For `target < k`.
    pub fn new(k: usize, target: usize) -> Self {
        let (below, above) = (target + 1, k - target);
        Self { sides: [below.min(above) as f64, below.max(above) as f64] }
    }

    /// The mean distance from the target when theta is 0.
    pub fn uniform_mean(&self) -> f64 {
        let [a, b] = self.sides;
        (a * (a - 1.0) + b * (b - 1.0)) / (2.0 * (a + b - 1.0))
    }

    /// The theta under which the mean distance is `distance`, and its `ln Z`. The distance is
    /// positive, and may slightly exceed the uniform mean, which makes theta negative.
    pub fn fit(&self, distance: f64) -> (f64, f64) {
        let [shorter, k] = self.sides;
        if shorter == 1.0 && distance <= self.uniform_mean() {
            let theta = theta_for(k, distance);
            return (theta, ln_z(k, theta));
        }
        // The mean is not convex in theta here, so Newton's method is safeguarded by bisection.
        let (mut low, mut high) = (-1.0, (2.0 / distance).ln_1p() + 1.0);
        let mut theta = high - 1.0;
        for _ in 0..100 {
            let (_, mean, variance) = self.moments(theta);
            *(if mean > distance { &mut low } else { &mut high }) = theta;
            let step = (mean - distance) / variance;
            let is_inside = (low..=high).contains(&(theta + step));
            theta = if is_inside { theta + step } else { (low + high) / 2.0 };
            if step.abs() * (distance + 1.0) < 1e-9 {
                break;
            }
        }
        (theta, self.moments(theta).0)
    }

    /// `ln Z`, and the distance's mean and variance.
    fn moments(&self, theta: f64) -> (f64, f64, f64) {
        let (mut beyond_target, mut first, mut second) = (0.0, 0.0, 0.0);
        for k in self.sides.into_iter().filter(|&k| k > 1.0) {
            let (mut ln_z, mut mean) = (ln_z(k, theta.abs()), mean(k, theta.abs()));
            if theta < 0.0 {
                (ln_z, mean) = (ln_z - theta * (k - 1.0), k - 1.0 - mean);
            }
            let excess = ln_z.exp_m1();
            beyond_target += excess;
            first += (1.0 + excess) * mean;
            second += (1.0 + excess) * (variance(k, theta.abs()) + mean * mean);
        }
        let z = 1.0 + beyond_target;
        (beyond_target.ln_1p(), first / z, second / z - (first / z).powi(2))
    }
}
