//! The runner-up: the cheapest ordering whose top places differ from an optimum's.

use std::ops::ControlFlow;

use rayon::prelude::*;
use stagewise_permutations::{Stop, Stopped};

use crate::branch_and_cut::FixedPairs;
use crate::optima::exploring::{Found, explore};
use crate::optima::moves::{move_costs, moved};
use crate::optima::narrowing::{cyclic_components, solve_again};
use crate::{Cost, Item, Margins};

/// An ordering whose top places differ from the optimum's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rival {
    /// Every item, best first.
    pub order: Vec<Item>,
    /// How much more it costs than the optimum.
    pub extra: Cost,
    /// Whether it is proved that no such ordering costs less.
    pub proved: bool,
}

/// The cheapest ordering whose first `top` items are another set or, if `ordered`, in another
/// order. `top` is at least 1 and less than the number of items.
pub fn rival(margins: &Margins, top: usize, ordered: bool, stop: &Stop) -> Rival {
    // The top changes exactly when some pair of places `a < b` of this kind is reversed.
    let matters = |a: usize, b: usize| a < top && (ordered || b >= top);
    let given: Vec<Item> = margins.items().collect();
    let (extra, from, to) = (0..margins.n())
        .flat_map(|from| move_costs(margins, &given, from).map(move |(to, cost)| (cost, from, to)))
        .filter(|&(_, from, to)| matters(from.min(to), from.max(to)))
        .min()
        .unwrap_or_default();
    let mut best = Rival { order: moved(&given, from, to), extra, proved: false };
    best.proved = extra == 0 || improve(margins, &mut best, matters, stop).is_ok();
    best
}

/// Solves again with one pair forced into reverse, for each pair that could give a cheaper rival.
fn improve(
    margins: &Margins,
    best: &mut Rival,
    matters: impl Fn(usize, usize) -> bool,
    stop: &Stop,
) -> Result<(), Stopped> {
    let given: Vec<Item> = margins.items().collect();
    let agreements = agreements(margins, best.extra - 1, stop)?;
    let prices = reversal_prices(margins, &agreements, best.extra);
    let mut candidates = Vec::new();
    for a in margins.items() {
        stop.check()?;
        for b in (a + 1..margins.n() as Item).filter(|&b| matters(a.into(), b.into())) {
            // With b before a, any third item is before a or after b.
            let via = |c: Item| prices.get(a, c).min(prices.get(c, b));
            let least = (a + 1..b).map(via).fold(prices.get(a, b), Cost::saturating_add);
            candidates.extend((least < best.extra).then_some((least, b - a, a)));
        }
    }
    candidates.sort_unstable();

    let mut changed = margins.clone();
    let known: Vec<_> = agreements.into_iter().map(|agreement| agreement.items).collect();
    let optimum = margins.excess(&given);
    for (least, gap, a) in candidates {
        if least >= best.extra {
            break;
        }
        // Keeping the pair's order is penalised by the best rival's extra cost, so any cheaper
        // rival becomes the optimum.
        let (b, margin) = (a + gap, changed.get(a, a + gap));
        changed.set(a, b, margin - best.extra);
        let order = solve_again(&changed, a, &known, stop)?;
        changed.set(a, b, margin);
        let extra = margins.excess(&order) - optimum;
        if extra < best.extra && order.iter().find(|&&item| item == a || item == b) == Some(&b) {
            (best.order, best.extra) = (order, extra);
        }
    }
    Ok(())
}

/// A component, and the pairs of it that every ordering within the slack obeys.
struct Agreement {
    items: Vec<Item>,
    /// In the component's own item numbers.
    fixed: FixedPairs,
}

fn agreements(margins: &Margins, slack: Cost, stop: &Stop) -> Result<Vec<Agreement>, Stopped> {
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

/// Lower bounds on the extra cost of reversing each pair, whose sums are valid up to `enough`.
fn reversal_prices(margins: &Margins, agreements: &[Agreement], enough: Cost) -> Margins {
    let mut prices = margins.clone();
    for Agreement { items, fixed } in agreements {
        for (i, j) in (0..items.len()).flat_map(|j| (0..j).map(move |i| (i, j))) {
            prices.set(
                items[i],
                items[j],
                enough * Cost::from(fixed.precedes(i as Item, j as Item)),
            );
        }
    }
    prices
}
