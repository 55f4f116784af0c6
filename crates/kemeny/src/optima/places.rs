//! The best and the worst place of each item over all optima.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use stagewise_permutations::{Stop, Stopped};

use crate::optima::listing::list;
use crate::optima::moves::free_moves;
use crate::optima::narrowing::{cyclic_components, narrowed, solve_again};
use crate::{Cost, Item, MAX_TOTAL, Margins};

/// Up to this many optima, listing them is quicker than two searches for each item.
const FEW_OPTIMA: usize = 256;

/// Places, from 0, that optimal orderings give the items.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Places {
    /// Each item's best and worst.
    pub ranges: Vec<[usize; 2]>,
    /// Whether it is proved that no optimum goes outside them.
    pub complete: bool,
}

/// The range of each item's places, however many optima there are. It is incomplete if stopped, or
/// if multiplying the margins by the number of items would overflow.
pub fn places(margins: &Margins, stop: &Stop) -> Places {
    let mut ranges: Vec<_> = (0..margins.n()).map(|place| [place; 2]).collect();
    let listing = list(margins, FEW_OPTIMA, stop);
    listing.orders.iter().for_each(|order| widen(&mut ranges, order));
    if listing.complete {
        return Places { ranges, complete: true };
    }
    for (from, to) in free_moves(margins, &listing.orders[0]) {
        ranges[from] = [ranges[from][0].min(to), ranges[from][1].max(to)];
    }
    let Ok(mut scaled) = narrowed(margins, stop) else {
        return Places { ranges, complete: false };
    };
    scaled.cap(scaled.excess(&listing.orders[0]) + 1);
    scaled.reduce();
    if scaled.total() > MAX_TOTAL / 2 / scaled.n() as Cost {
        return Places { ranges, complete: false };
    }
    let known = cyclic_components(&scaled);
    scaled.multiply(scaled.n() as Cost);

    let ranges = Mutex::new(ranges);
    let lock = || ranges.lock().unwrap_or_else(PoisonError::into_inner);
    // One place counts 1 and one unit of cost counts n, so the solution is the optimum that moves
    // the item furthest in the direction of `pull`.
    let push = |changed: &mut Margins, (item, pull): (Item, Cost)| -> Result<(), Stopped> {
        let others = || scaled.items().filter(|&other| other != item);
        others().for_each(|other| changed.set(item, other, scaled.get(item, other) + pull));
        let order = solve_again(changed, item, &known, stop)?;
        others().for_each(|other| changed.set(item, other, scaled.get(item, other)));
        widen(&mut lock(), &order);
        Ok(())
    };
    let pulls: Vec<_> = scaled.items().flat_map(|item| [(item, 1), (item, -1)]).collect();
    let complete = pulls.into_par_iter().try_for_each_init(|| scaled.clone(), push).is_ok();
    Places { ranges: std::mem::take(&mut lock()), complete }
}

fn widen(ranges: &mut [[usize; 2]], order: &[Item]) {
    for (place, &item) in order.iter().enumerate() {
        let [best, worst] = &mut ranges[usize::from(item)];
        (*best, *worst) = (place.min(*best), place.max(*worst));
    }
}
