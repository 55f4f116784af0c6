//! The Plackett-Luce probability that a tied group is drawn, in any order, before any other item.

/// Up to this many tied items, recursion over their subsets is quicker than the integral.
const MOST_RECURSED: usize = 8;

/// The recursion multiplies worths, so it needs log worths of at most this magnitude.
const LARGEST_RECURSED: f64 = 60.0;

/// The quadrature ends where the log integrand has fallen this far below its peak.
const DEPTH: f64 = 34.0;

/// The log-probability, from each tied item's log worth relative to that of all the rest.
/// Sets `gradient` to its derivatives in those log worths.
pub fn all_before_rest(ln_ratios: &[f64], gradient: &mut [f64]) -> f64 {
    let is_moderate = ln_ratios.iter().all(|ratio| ratio.abs() < LARGEST_RECURSED);
    if ln_ratios.len() <= MOST_RECURSED && is_moderate {
        by_recursion(ln_ratios, gradient)
    } else {
        by_integral(ln_ratios, gradient)
    }
}

fn by_recursion(ln_ratios: &[f64], gradient: &mut [f64]) -> f64 {
    let worth: Vec<f64> = ln_ratios.iter().map(|ratio| ratio.exp()).collect();
    let members = |set: usize| (0..worth.len()).filter(move |item| set >> item & 1 == 1);
    let all = (1 << worth.len()) - 1;
    // For each subset still to draw: its worth plus the rest's, the probability that it all comes
    // before the rest, and the probability of passing through it given that the whole group does.
    let mut sets = vec![(1.0, 1.0, 0.0); all + 1];
    for set in 1..=all {
        let total = sets[set & (set - 1)].0 + worth[set.trailing_zeros() as usize];
        let onward: f64 = members(set).map(|item| worth[item] * sets[set ^ 1 << item].1).sum();
        sets[set] = (total, onward / total, 0.0);
    }
    sets[all].2 = 1.0;
    gradient.fill(1.0);
    for set in (1..=all).rev() {
        let (total, chance, passed) = sets[set];
        for item in members(set) {
            let (drawn, next) = (passed * worth[item] / total, &mut sets[set ^ 1 << item]);
            next.2 += drawn * next.1 / chance;
            gradient[item] -= drawn;
        }
    }
    sets[all].1.ln()
}

/// Items arrive at independent exponential times. If the first of the rest arrives at `t`, the
/// probability is the product of `1 - exp(-worth * t)`. Over `ln t` the integrand is smooth and
/// log-concave, so the trapezoid rule converges exponentially.
fn by_integral(ln_ratios: &[f64], gradient: &mut [f64]) -> f64 {
    let step = 0.6 / (ln_ratios.len() as f64 + 5.0).sqrt();
    let (mut peak, mut sum, mut own) = (f64::NEG_INFINITY, 0.0, vec![0.0; gradient.len()]);
    gradient.fill(0.0);
    // The peak lies at or above t = 1.
    for (first, direction) in [(0.0, 1.0), (-1.0, -1.0)] {
        for node in 0.. {
            let ln_time = (first + direction * f64::from(node)) * step;
            let mut ln_term = ln_time - ln_time.exp();
            for (ratio, derivative) in ln_ratios.iter().zip(&mut own) {
                let ln_rate = (ratio + ln_time).min(6.0);
                let rate = ln_rate.max(-40.0).exp();
                let arrived = -(-rate).exp_m1();
                ln_term += if ln_rate < -40.0 { ln_rate } else { arrived.ln() };
                *derivative = rate * (1.0 - arrived) / arrived;
            }
            if ln_term.is_nan() || ln_term <= peak - DEPTH {
                break;
            }
            let (shrink, term) = ((peak - ln_term).min(0.0).exp(), (ln_term - peak).min(0.0).exp());
            (peak, sum) = (peak.max(ln_term), sum * shrink + term);
            gradient.iter_mut().zip(&own).for_each(|(sum, own)| *sum = *sum * shrink + term * own);
        }
    }
    gradient.iter_mut().for_each(|derivative| *derivative /= sum);
    peak + (sum * step).ln()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use stagewise_permutations::random::stream;

    use super::*;

    #[test]
    fn the_integral_equals_the_recursion() {
        let mut rng = stream(0, 0);
        for size in (2..=14).cycle().take(130) {
            let spread = [0.1, 3.0, 30.0][rng.random_range(0..3)];
            let centre = rng.random_range(-spread..spread);
            let ratios: Vec<f64> =
                (0..size).map(|_| centre / 2.0 + rng.random_range(-spread..spread)).collect();
            let (mut ours, mut theirs) = (vec![0.0; size], vec![0.0; size]);
            let gap = by_integral(&ratios, &mut ours) - by_recursion(&ratios, &mut theirs);
            assert!(gap.abs() < 1e-10, "{ratios:?}: {gap}");
            assert!(ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < 1e-9), "{ratios:?}");
        }
    }

    #[test]
    fn many_equal_items_come_first_as_often_as_any_others() {
        // 500 tied items and 20 others, all alike: one over a binomial coefficient.
        let expected: f64 = (1..=20).map(|k| (f64::from(k) / f64::from(500 + k)).ln()).sum();
        let found = all_before_rest(&[-(20f64.ln()); 500], &mut [0.0; 500]);
        assert!((found - expected).abs() < 1e-9);
    }
}
