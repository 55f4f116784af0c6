//! A stage's profile negative log-likelihood (minimised over theta), as a function of its mean
//! code.

use std::sync::OnceLock;

use crate::costs::two_sided_geometric::TwoSidedGeometric;

/// Each doubling of the mean has `2^KNOT_BITS` knots.
const KNOT_BITS: u32 = 7;
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1 - KNOT_BITS;

/// `2^-40`. Smaller means count as 0.
const LEAST_MEAN: f64 = 1.0 / (1u64 << 40) as f64;

/// Cubic coefficients between the knots of one doubling.
type Octave = Box<[[f64; 4]; 1 << KNOT_BITS]>;

/// `f_k(mean)`, the least `theta * mean + ln Z_k(theta)` over `theta >= 0`.
///
/// It is increasing and concave, 0 at 0 and `ln k` from `(k - 1) / 2` on. The search needs it
/// millions of times, so it is interpolated between knots that a float's leading bits index.
/// Each doubling of the mean is tabulated when it is first needed.
#[derive(Debug)]
pub struct Profile {
    stage: TwoSidedGeometric,
    /// The mean code when theta is 0.
    uniform: f64,
    octaves: Vec<OnceLock<Octave>>,
}

impl Profile {
    /// An upper bound on the interpolation error.
    pub const ERROR: f64 = 2e-10;

    /// For a stage with `k >= 1` choices.
    pub fn new(k: usize) -> Self {
        Self::around(k, 0)
    }

    /// The same for the code `|value - target|`, with `target < k`.
    pub fn around(k: usize, target: usize) -> Self {
        let (stage, octaves) = (TwoSidedGeometric::new(k, target), (41 + k.ilog2()) as usize);
        let octaves = (0..octaves).map(|_| OnceLock::new()).collect();
        Self { uniform: stage.uniform_mean(), stage, octaves }
    }

    /// The value at `mean`.
    #[inline]
    pub fn at(&self, mean: f64) -> f64 {
        let mean = if mean < self.uniform { mean } else { self.uniform };
        if mean < LEAST_MEAN {
            return 0.0;
        }
        let offset = mean.to_bits() - LEAST_MEAN.to_bits();
        let knot = (offset >> FRACTION_BITS) as usize;
        let t = (offset % (1 << FRACTION_BITS)) as i64 as f64 / (1u64 << FRACTION_BITS) as f64;
        let octave = knot >> KNOT_BITS;
        let [a, b, c, d] =
            self.octaves[octave].get_or_init(|| self.tabulate(octave))[knot % (1 << KNOT_BITS)];
        (a + t * b) + t * t * (c + t * d)
    }

    #[cold]
    fn tabulate(&self, octave: usize) -> Octave {
        let first = LEAST_MEAN * (1u64 << octave) as f64;
        let width = first / f64::from(1 << KNOT_BITS);
        // Allowing a negative theta extends the curve smoothly to the first knot past the uniform
        // mean.
        let value_and_derivative = |knot: usize| {
            let mean = (first + knot as f64 * width).min(1.01 * self.uniform);
            let (theta, ln_z) = self.stage.fit(mean);
            (theta * mean + ln_z, theta * width)
        };
        let mut start = value_and_derivative(0);
        Box::new(std::array::from_fn(|knot| {
            let end = value_and_derivative(knot + 1);
            let (value, derivative) = std::mem::replace(&mut start, end);
            let rise = end.0 - value;
            [
                value,
                derivative,
                3.0 * rise - 2.0 * derivative - end.1,
                derivative + end.1 - 2.0 * rise,
            ]
        }))
    }
}
