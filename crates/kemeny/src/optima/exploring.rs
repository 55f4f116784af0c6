//! Branch and bound with a cutoff that stays above the optimum.

use std::ops::ControlFlow;

use rayon::prelude::*;
use stagewise_permutations::{Stop, Stopped};

use crate::branch_and_cut::{Effort, Evaluator, FixedPairs, Node, grid_bits};
use crate::{Cost, Item, Margins};

/// It must not depend on the threads, or a list that is cut short would.
const NODES_PER_ROUND: usize = 16;

/// What is left of a node once its bound has been raised.
pub(super) enum Found<'a> {
    /// One ordering within the slack.
    Ordering(Vec<Item>),
    /// Orderings whose bound is no lower than the optimum. Continuing with `false` skips them.
    Tight(&'a FixedPairs),
}

/// Searches, depth first, the orderings that cost at most `slack` more than the optimum.
pub(super) fn explore(
    margins: &Margins,
    slack: Cost,
    stop: &Stop,
    mut visit: impl FnMut(Found) -> ControlFlow<(), bool>,
) -> Result<(), Stopped> {
    let mut margins = margins.clone();
    let least = margins.excess(&margins.items().collect::<Vec<_>>());
    margins.cap(least + slack + 1);
    let unit = margins.reduce();
    let (least, cutoff) = (least / unit, (least + slack) / unit + 1);
    let evaluator = Evaluator {
        margins: &margins,
        grid_bits: grid_bits(&margins),
        tolerance: 0.0,
        effort: Effort::BoundOnly,
        stop,
        proof_log: None,
    };
    let mut open = vec![Node::root(margins.n(), 0)];
    while !open.is_empty() {
        let round = open.split_off(open.len().saturating_sub(NODES_PER_ROUND));
        let outcomes: Vec<_> = (round.par_iter().with_max_len(1))
            .map(|node| evaluator.evaluate(node, cutoff, &|_, _| ()))
            .collect();
        stop.check()?;
        for outcome in outcomes {
            if outcome.improved.is_some_and(|(_, order)| visit(Found::Ordering(order)).is_break()) {
                return Ok(());
            }
            for child in outcome.children {
                // A root that hands itself back has yet to fix the pairs that its bound decides.
                if child.depth == 0
                    || child.bound < least
                    || visit(Found::Tight(&child.fixed)).continue_value() == Some(true)
                {
                    open.push(child);
                }
            }
        }
    }
    Ok(())
}
