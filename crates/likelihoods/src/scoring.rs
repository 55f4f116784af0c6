//! Log-probabilities of all ballots in parallel, with the gradient summed in a fixed order.

use rayon::prelude::*;
use stagewise_permutations::{Ballots, Stop, Stopped, Unranked};

/// Each task allocates its own gradient, so there are few tasks.
const TASKS: usize = 16;

/// Ballots, their weights, and the meaning of an unlisted item.
#[derive(Debug, Clone, Copy)]
pub struct Weighted<'a> {
    /// The ballots.
    pub ballots: Ballots<'a>,
    /// One for each ballot.
    pub weights: &'a [f64],
    /// The meaning of an unlisted item.
    pub unranked: Unranked,
}

impl Weighted<'_> {
    /// Whether some items are unlisted on the ballot, and so worse than those on it.
    pub(crate) fn has_rest(&self, ballot: usize) -> bool {
        self.unranked == Unranked::Last
            && self.ballots.listed(ballot).len() < self.ballots.n_items()
    }

    /// The items that come after all the listed ones. O(items) if there are any.
    pub(crate) fn rest(&self, ballot: usize) -> Vec<usize> {
        if !self.has_rest(ballot) {
            return Vec::new();
        }
        let mut is_rest = vec![true; self.ballots.n_items()];
        self.ballots.listed(ballot).iter().for_each(|&item| is_rest[item as usize] = false);
        (0..is_rest.len()).filter(|&item| is_rest[item]).collect()
    }
}

/// The ballots' log-probabilities, and the gradient of their weighted sum.
#[derive(Debug, Clone, PartialEq)]
pub struct Scored {
    /// One for each ballot.
    pub scores: Vec<f64>,
    /// One for each parameter.
    pub gradient: Vec<f64>,
}

/// Calls `score` with scratch space, a ballot's index and the gradient to add to.
pub fn score_all<Scratch: Default>(
    ballots: usize,
    parameters: usize,
    stop: &Stop,
    score: impl Fn(&mut Scratch, usize, &mut [f64]) -> f64 + Sync,
) -> Result<Scored, Stopped> {
    let (mut scores, per_task) = (vec![0.0; ballots], ballots.div_ceil(TASKS).max(1));
    let run = |(task, scores): (usize, &mut [f64])| {
        let (mut scratch, mut gradient) = (Scratch::default(), vec![0.0; parameters]);
        for (ballot, slot) in (task * per_task..).zip(scores) {
            stop.check()?;
            // Rounding must not take a probability above 1.
            *slot = score(&mut scratch, ballot, &mut gradient).min(0.0);
        }
        Ok(gradient)
    };
    let partials: Vec<_> =
        scores.par_chunks_mut(per_task).enumerate().map(run).collect::<Result<_, _>>()?;
    let gradient = (0..parameters)
        .map(|parameter| partials.iter().map(|partial| partial[parameter]).sum())
        .collect();
    Ok(Scored { scores, gradient })
}
