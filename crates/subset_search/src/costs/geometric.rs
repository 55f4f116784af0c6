//! The truncated geometric distribution: `P(v)` proportional to `exp(-theta * v)` on `0..k`.

/// Below this `k * theta`, the closed forms lose digits to cancellation and series take over.
const SERIES_BELOW: f64 = 0.02;

/// The logarithm of the normalising constant.
pub fn ln_z(k: f64, theta: f64) -> f64 {
    if theta * k < f64::EPSILON {
        return k.ln();
    }
    ((-theta).exp() * (-(k - 1.0) * theta).exp_m1() / (-theta).exp_m1()).ln_1p()
}

/// The mean, which is minus the derivative of [`ln_z`] in theta.
pub fn mean(k: f64, theta: f64) -> f64 {
    if theta * k < SERIES_BELOW {
        let square = k * k;
        return (k - 1.0) / 2.0 - theta * (square - 1.0) / 12.0
            + theta.powi(3) * (square * square - 1.0) / 720.0;
    }
    1.0 / theta.exp_m1() - k / (k * theta).exp_m1()
}

pub fn variance(k: f64, theta: f64) -> f64 {
    if theta * k < SERIES_BELOW {
        return (k * k - 1.0) / 12.0;
    }
    let term = |scale: f64| (scale / (2.0 * (scale * theta / 2.0).sinh())).powi(2);
    term(1.0) - term(k)
}

/// The theta whose mean is `target`, for `k >= 2` and `0 < target <= (k - 1) / 2`.
pub fn theta_for(k: f64, target: f64) -> f64 {
    // The mean is convex in theta, so after one step Newton's method rises monotonically to the
    // root.
    let mut theta = target.recip().ln_1p();
    for _ in 0..50 {
        let next = (theta + (mean(k, theta) - target) / variance(k, theta)).max(0.0);
        let step = (next - std::mem::replace(&mut theta, next)).abs();
        if step * (target + 1.0) < 1e-9 {
            break;
        }
    }
    theta
}
