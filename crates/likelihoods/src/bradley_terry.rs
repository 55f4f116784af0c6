//! The Bradley-Terry model, in which every pair on a ballot is an independent comparison.

use stagewise_permutations::{Stop, Stopped};

use crate::scoring::{Scored, Weighted, score_all};

/// The log-probability of each ballot's strictly ordered pairs, without a gradient. O(pairs).
pub fn bradley_terry(data: &Weighted, log_worth: &[f64], stop: &Stop) -> Result<Scored, Stopped> {
    let score = |(): &mut (), ballot, _: &mut [f64]| {
        let (listed, mut total) = (data.ballots.listed(ballot), 0.0);
        let rest = data.rest(ballot);
        for group in data.ballots.groups(ballot) {
            let later = listed[group.end..].iter().map(|&item| item as usize);
            for loser in later.chain(rest.iter().copied()) {
                for &winner in &listed[group.clone()] {
                    let deficit = log_worth[loser] - log_worth[winner as usize];
                    total -= deficit.max(0.0) + (-deficit.abs()).exp().ln_1p();
                }
            }
        }
        total
    };
    score_all(data.ballots.len(), 0, stop, score)
}
