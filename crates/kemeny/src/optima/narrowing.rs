//! Turning round the majorities that every optimum goes against, which leaves small components.

use rayon::prelude::*;
use stagewise_permutations::{Stop, Stopped};

use crate::presolve::components::components;
use crate::{Cost, Item, MAX_TOTAL, Margins, Progress, Settings, solve};

/// A unit of cost is first worth this many rewards, and then that many times more at each try.
const FIRST_SCALE: Cost = 64;
const SCALE_GROWTH: Cost = 8;

/// The components of more than one item.
pub(super) fn cyclic_components(margins: &Margins) -> Vec<Vec<Item>> {
    components(margins).into_iter().filter(|component| component.len() > 1).collect()
}

/// Margins with the same optima and fewer cycles. Every optimum gains the same from the change, and
/// no other ordering gains more.
pub(super) fn narrowed(margins: &Margins, stop: &Stop) -> Result<Margins, Stopped> {
    let cyclic = cyclic_components(margins);
    let lost: Vec<_> = (cyclic.par_iter())
        .map(|items| lost_majorities(&margins.select(items), stop))
        .collect::<Result<_, _>>()?;
    let mut narrowed = margins.clone();
    for (items, pairs) in cyclic.iter().zip(lost) {
        for [a, b] in pairs.into_iter().map(|pair| pair.map(|at| items[usize::from(at)])) {
            narrowed.set(a, b, -margins.get(a, b));
        }
    }
    Ok(narrowed)
}

/// Pairs `a < b` that every optimum keeps in that order, against their majority.
///
/// Each suspect earns a small reward for being reversed. Those that an optimum then reverses are
/// cleared, until it reverses none. Reduced prices cannot tell this: most of these pairs have none.
fn lost_majorities(margins: &Margins, stop: &Stop) -> Result<Vec<[Item; 2]>, Stopped> {
    let mut margins = margins.clone();
    let given: Vec<Item> = margins.items().collect();
    margins.cap(margins.excess(&given));
    margins.reduce();
    let pairs = margins.items().flat_map(|b| (0..b).map(move |a| [a, b]));
    let mut suspects: Vec<_> = pairs.filter(|&[a, b]| margins.get(a, b) < 0).collect();
    let (least, mut scale) = (margins.excess(&given), FIRST_SCALE);
    while !suspects.is_empty() && margins.total() <= MAX_TOTAL / 2 / scale {
        let mut rewarding = margins.clone();
        rewarding.multiply(scale);
        suspects.iter().for_each(|&[a, b]| rewarding.set(a, b, rewarding.get(a, b) - 1));
        let order = solve(&rewarding, &Settings::default(), stop, &Progress::default()).order;
        stop.check()?;
        if margins.excess(&order) > least {
            scale *= SCALE_GROWTH;
            continue;
        }
        let mut place = vec![0; order.len()];
        order.iter().enumerate().for_each(|(at, &item)| place[usize::from(item)] = at);
        let count = suspects.len();
        suspects.retain(|&[a, b]| place[usize::from(a)] < place[usize::from(b)]);
        if suspects.len() == count {
            return Ok(suspects);
        }
    }
    Ok(Vec::new())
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
