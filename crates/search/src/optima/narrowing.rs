//! Finding the pairs that all the good orderings agree on, which leaves far smaller problems.

use std::ops::ControlFlow;

use rayon::prelude::*;
use stagewise_codes::{Stop, Stopped};

use crate::pairs::{Effort, Evaluator, FixedPairs, Node, grid_bits};
use crate::{Cost, Item, Margins, Progress, Settings, components, solve};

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
        journal: None,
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
                if child.bound < least
                    || visit(Found::Tight(&child.fixed)).continue_value() == Some(true)
                {
                    open.push(child);
                }
            }
        }
    }
    Ok(())
}

/// A component, and the pairs of it that every ordering within the slack obeys.
pub(super) struct Agreement {
    pub items: Vec<Item>,
    /// In the component's own item numbers.
    pub fixed: FixedPairs,
}

/// The components of more than one item.
pub(super) fn cyclic_components(margins: &Margins) -> Vec<Vec<Item>> {
    components(margins).into_iter().filter(|component| component.len() > 1).collect()
}

pub(super) fn agreements(
    margins: &Margins,
    slack: Cost,
    stop: &Stop,
) -> Result<Vec<Agreement>, Stopped> {
    let agreement = |items: Vec<Item>| {
        let own: Vec<Item> = (0..items.len() as Item).collect();
        let mut fixed = FixedPairs::of_ordering(&own);
        explore(&margins.select(&items), slack, stop, |found| {
            match found {
                Found::Ordering(order) => fixed.intersect(&FixedPairs::of_ordering(&order)),
                Found::Tight(pairs) => fixed.intersect(pairs),
            }
            ControlFlow::Continue(false)
        })?;
        Ok(Agreement { items, fixed })
    };
    cyclic_components(margins).into_par_iter().map(agreement).collect()
}

/// Turns round the majorities that every ordering within the slack goes against, and says whether
/// there were any.
///
/// Those orderings all gain the same, and the others no more, so their differences stay as they
/// were. But most cycles are gone.
pub(super) fn concede(margins: &mut Margins, agreements: &[Agreement]) -> bool {
    let mut conceded = false;
    for Agreement { items, fixed } in agreements {
        for (j, &later) in items.iter().enumerate() {
            for (i, &earlier) in items[..j].iter().enumerate() {
                let margin = margins.get(earlier, later);
                if margin < 0 && fixed.precedes(i as Item, j as Item) {
                    margins.set(earlier, later, -margin);
                    conceded = true;
                }
            }
        }
    }
    conceded
}

/// Margins with the same optima and smaller components.
pub(super) fn narrowed(margins: &Margins, stop: &Stop) -> Result<Margins, Stopped> {
    let mut margins = margins.clone();
    let mut sizes: Vec<usize> = Vec::new();
    loop {
        let agreements = agreements(&margins, 0, stop)?;
        let before = std::mem::take(&mut sizes);
        sizes.extend(agreements.iter().map(|agreement| agreement.items.len()));
        if !concede(&mut margins, &agreements) || sizes == before {
            return Ok(margins);
        }
    }
}

/// An optimum of `changed`, which differs only in the pairs of `item` from margins that are
/// numbered by an optimum and have the components `known`.
pub(super) fn solve_again(
    changed: &Margins,
    item: Item,
    known: &[Vec<Item>],
    stop: &Stop,
) -> Result<Vec<Item>, Stopped> {
    let mut order = Vec::with_capacity(changed.n());
    for component in components(changed) {
        if component.len() == 1 || (!component.contains(&item) && known.contains(&component)) {
            order.extend(component);
            continue;
        }
        let best =
            solve(&changed.select(&component), &Settings::default(), stop, &Progress::default());
        order.extend(best.order.iter().map(|&at| component[usize::from(at)]));
    }
    stop.check().map(|()| order)
}
