//! What the chains say of each edge, and how far they can be trusted.

use crate::bethe::Beliefs;
use crate::graph::Graph;

/// An option has not mixed if more than this share of its variance lies between the halves of the
/// chains. That is a split R-hat of about 1.15. Among very many options some pass it by chance, so
/// there the second figure applies. A chain that is stuck gives 1.
const MOST_BETWEEN: (f64, f64) = (0.25, 0.6);

/// If a larger share of the rows has not mixed, the rest are not trusted either.
const MOST_UNMIXED_ROWS: f64 = 0.01;

/// The weight of the balanced edges in a row that has not mixed. They never rule a rival out.
const DOUBT: f64 = 0.2;

/// The estimates of one block.
#[derive(Debug)]
pub struct Summary {
    pub edges: Vec<f64>,
    /// Standard errors. In a row that has not mixed, the distance to the further of 0 and 1.
    pub errors: Vec<f64>,
    /// The number of rows that have not mixed.
    pub unmixed: usize,
    is_mixed: Vec<bool>,
    /// The effective number of draws, for a typical edge.
    effective: f64,
}

impl Summary {
    /// `counts` has each chain's visits to each option, in two halves of `sweeps` each.
    pub fn new(balanced: &Graph, options: &Graph, counts: &[&[[u32; 2]]], sweeps: usize) -> Self {
        let (chains, sweeps) = (counts.len() as f64, sweeps as f64);
        let total = 2.0 * chains * sweeps;
        let (mut edges, mut errors) =
            (vec![0.0; balanced.heads.len()], vec![0.0; balanced.heads.len()]);
        let is_many = options.heads.len() > super::MANY_OPTIONS;
        let most_between = if is_many { MOST_BETWEEN.1 } else { MOST_BETWEEN.0 };
        let mut is_mixed = vec![true; balanced.rows()];
        let (mut all_spread, mut all_variance) = (1.0, 1.0 / total);
        options.edges().for_each(|(row, _, _, option)| {
            let halves = || {
                counts.iter().map(|counts| counts[option as usize].map(|at| f64::from(at) / sweeps))
            };
            let mean = halves().flatten().sum::<f64>() / (2.0 * chains);
            let of_halves: f64 = halves().flatten().map(|half| (half - mean).powi(2)).sum();
            let of_chains: f64 = halves().map(|[a, b]| ((a + b) / 2.0 - mean).powi(2)).sum();
            let (between, spread) = (of_halves / (2.0 * chains), mean * (1.0 - mean));
            is_mixed[row as usize] &= between <= most_between * spread;
            // With so few batches any one estimate is often too small, so the largest is taken.
            let variance = (between / (2.0 * chains - 1.0))
                .max(of_chains / (chains * (chains - 1.0)))
                .max(spread / total);
            (all_spread, all_variance) = (all_spread + spread, all_variance + variance);
            let edge = options.sources[option as usize] as usize;
            if edge < edges.len() {
                (edges[edge], errors[edge]) = (mean, variance);
            }
        });
        let unmixed = is_mixed.iter().filter(|&&is_mixed| !is_mixed).count();
        if unmixed as f64 > MOST_UNMIXED_ROWS * is_mixed.len() as f64 {
            is_mixed.fill(false);
        }
        let effective = all_spread / all_variance;
        balanced.edges().for_each(|(row, _, even, edge)| {
            let (chance, error) = (&mut edges[edge as usize], &mut errors[edge as usize]);
            // The balanced weights count as one more draw, so that no estimate is 0 or 1. An edge
            // that was never seen may still have a few effective draws' worth of probability.
            if is_mixed[row as usize] {
                *chance += (even - *chance) / (total + 1.0);
                *error = (*error + (2.0 / effective).powi(2)).sqrt();
            } else {
                *chance += (even - *chance) * DOUBT;
                *error = chance.max(1.0 - *chance);
            }
        });
        let unmixed = is_mixed.iter().filter(|&&is_mixed| !is_mixed).count();
        Self { edges, errors, unmixed, is_mixed, effective }
    }

    /// Whether every row has mixed, and no standard error is larger than this.
    pub fn meets(&self, error: f64) -> bool {
        self.unmixed == 0 && self.errors.iter().all(|&own| own <= error)
    }

    /// Takes Bethe's values in each row where the chains' counts are likely under them. They have
    /// no noise, and resolve probabilities far below one visit. For a graph whose every node may
    /// stay single, since a column's sum can then be mended by scaling down.
    pub fn adopt(&mut self, graph: &Graph, beliefs: &Beliefs) {
        let most_surprise = ((self.edges.len() as f64).ln() / 3.0).max(1.0);
        for row in (0..graph.rows()).filter(|&row| self.is_mixed[row]) {
            let agrees = |edge: usize| {
                let (seen, said) =
                    (self.edges[edge], beliefs.edges[edge].clamp(1e-300, 1.0 - 1e-16));
                let smoothed = (seen * self.effective + 2.0) / (self.effective + 4.0);
                let draws = smoothed * (1.0 - smoothed) / self.errors[edge].powi(2);
                // Less than one draw's worth is the balanced weight's doing, and no visit.
                let term = |a: f64, b: f64| if a * draws > 0.5 { a * (a / b).ln() } else { 0.0 };
                draws * (term(seen, said) + term(1.0 - seen, 1.0 - said)) <= most_surprise
            };
            if graph.span(row).all(agrees) {
                for edge in graph.span(row) {
                    self.errors[edge] =
                        self.errors[edge].hypot(beliefs.edges[edge] - self.edges[edge]);
                    self.edges[edge] = beliefs.edges[edge];
                }
            }
        }
        let mut sums = vec![0.0; graph.columns()];
        graph.heads.iter().zip(&self.edges).for_each(|(&at, chance)| sums[at as usize] += chance);
        for (&column, chance) in graph.heads.iter().zip(&mut self.edges) {
            *chance /= sums[column as usize].max(1.0);
        }
    }
}
