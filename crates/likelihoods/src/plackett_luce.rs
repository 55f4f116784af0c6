//! The Plackett-Luce model: each next item is drawn from those left in proportion to its worth.

use std::ops::Range;

use stagewise_permutations::{Stop, Stopped};

use crate::plackett_luce_ties::all_before_rest;
use crate::scoring::{Scored, Weighted, score_all};

/// Below this fraction of the total worth, the unlisted items' worth is summed directly, because
/// subtraction would lose precision.
const LEAST_SUBTRACTED: f64 = 1e-3;

/// `value * exp(level * STEP)`. The worths on a long, decisive ballot exceed the range of a float,
/// and working in logarithms throughout would take four times as long.
#[derive(Debug, Clone, Copy)]
struct Worth {
    value: f64,
    level: f64,
}

impl Worth {
    const STEP: f64 = 200.0;

    fn exp(ln: f64) -> Self {
        let level = (ln / Self::STEP).round();
        Self { value: (ln - level * Self::STEP).exp(), level }
    }

    fn ln(self) -> f64 {
        self.value.ln() + self.level * Self::STEP
    }

    fn at(self, level: f64) -> f64 {
        if self.level == level {
            self.value
        } else {
            self.value * ((self.level - level) * Self::STEP).exp()
        }
    }

    fn plus(self, other: Self) -> Self {
        let level = self.level.max(other.level);
        Self { value: self.at(level) + other.at(level), level }
    }

    fn share_of(self, whole: Self) -> f64 {
        self.at(whole.level) / whole.value
    }
}

/// A group of tied items, or a single one.
struct Stage {
    entries: Range<usize>,
    /// The worth of the group and of all that follows it.
    left: Worth,
}

#[derive(Default)]
struct Scratch {
    /// The ballot's stages, last first.
    stages: Vec<Stage>,
    /// For each entry, the derivative of its own group's log-probability in its log worth.
    derivatives: Vec<f64>,
}

struct Model<'a> {
    data: &'a Weighted<'a>,
    log_worth: &'a [f64],
    worth: Vec<Worth>,
    total: Worth,
}

/// Log-probabilities and their gradient in the log worths. Exact for top-t ballots and subsets, and
/// accurate to about 1e-12 for ties. O(entries) without ties.
pub fn plackett_luce(data: &Weighted, log_worth: &[f64], stop: &Stop) -> Result<Scored, Stopped> {
    let worth: Vec<_> = log_worth.iter().copied().map(Worth::exp).collect();
    let total = worth.iter().copied().reduce(Worth::plus).unwrap_or(Worth::exp(0.0));
    let model = Model { data, log_worth, worth, total };
    // The extra entry accumulates a gradient term that every item gets in proportion to its worth,
    // so that a top-t ballot need not visit each unlisted item.
    let mut scored =
        score_all(data.ballots.len(), log_worth.len() + 1, stop, |scratch, ballot, sum| {
            model.score(scratch, ballot, sum)
        })?;
    let pull = scored.gradient.pop().unwrap_or_default();
    for (derivative, worth) in scored.gradient.iter_mut().zip(model.worth) {
        *derivative -= pull * worth.share_of(total);
    }
    Ok(scored)
}

impl Model<'_> {
    fn score(&self, scratch: &mut Scratch, ballot: usize, gradient: &mut [f64]) -> f64 {
        let (listed, weight) = (self.data.ballots.listed(ballot), self.data.weights[ballot]);
        let (rest, rest_items) = self.rest(ballot);
        let score = self.backward_pass(scratch, ballot, rest);

        // `pull` is the earlier stages' total negative gradient on the remaining items, which they
        // share in proportion to their worths.
        let (mut pull, mut before) = (0.0, None);
        for Stage { entries, left } in scratch.stages.iter().rev() {
            let (pushed, derivatives) =
                (&listed[entries.clone()], &scratch.derivatives[entries.clone()]);
            pull = before.map_or(0.0, |(whole, more)| pull * left.share_of(whole) + more);
            for (item, derivative) in pushed.iter().map(|&item| item as usize).zip(derivatives) {
                gradient[item] += weight * (derivative - pull * self.worth[item].share_of(*left));
            }
            before = Some((*left, derivatives.iter().sum::<f64>()));
        }
        if let (Some(rest), Some((whole, more))) = (rest, before) {
            let pull = weight * (pull * rest.share_of(whole) + more);
            if rest_items.is_empty() {
                gradient[self.worth.len()] += pull / rest.share_of(self.total);
                for item in listed.iter().map(|&item| item as usize) {
                    gradient[item] += pull * self.worth[item].share_of(rest);
                }
            }
            for item in rest_items {
                gradient[item] -= pull * self.worth[item].share_of(rest);
            }
        }
        score
    }

    /// The worth of the items after the ballot's last, and those items if they had to be visited.
    fn rest(&self, ballot: usize) -> (Option<Worth>, Vec<usize>) {
        if !self.data.has_rest(ballot) {
            return (None, Vec::new());
        }
        let listed = self.data.ballots.listed(ballot).iter();
        let taken: f64 = listed.map(|&item| self.worth[item as usize].share_of(self.total)).sum();
        if 1.0 - taken >= LEAST_SUBTRACTED {
            let value = self.total.value * (1.0 - taken);
            return (Some(Worth { value, ..self.total }), Vec::new());
        }
        let items = self.data.rest(ballot);
        (items.iter().map(|&item| self.worth[item]).reduce(Worth::plus), items)
    }

    /// The backward pass: fills `scratch` from the last stage, and returns the log-probability.
    fn backward_pass(&self, scratch: &mut Scratch, ballot: usize, mut rest: Option<Worth>) -> f64 {
        let Scratch { stages, derivatives } = scratch;
        let listed = self.data.ballots.listed(ballot);
        stages.clear();
        derivatives.clear();
        derivatives.resize(listed.len(), 0.0);
        // A running product saves a logarithm at each stage.
        let (mut score, mut probability) = (0.0, 1.0);
        for entries in self.data.ballots.groups(ballot).rev() {
            let items = || listed[entries.clone()].iter().map(|&item| item as usize);
            let worths = items().map(|item| self.worth[item]).chain(rest);
            let Some(left) = worths.reduce(Worth::plus) else { continue };
            match rest {
                None => {}
                Some(rest) if entries.len() == 1 => {
                    let item = listed[entries.start] as usize;
                    derivatives[entries.start] = rest.share_of(left);
                    let product = probability * self.worth[item].share_of(left);
                    if product > 1e-100 {
                        probability = product;
                    } else {
                        score += probability.ln() + self.log_worth[item] - left.ln();
                        probability = 1.0;
                    }
                }
                Some(rest) => {
                    let ln_rest = rest.ln();
                    let ratios: Vec<_> =
                        items().map(|item| self.log_worth[item] - ln_rest).collect();
                    score += all_before_rest(&ratios, &mut derivatives[entries.clone()]);
                }
            }
            rest = Some(left);
            stages.push(Stage { entries, left });
        }
        score + probability.ln()
    }
}
