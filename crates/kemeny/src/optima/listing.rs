//! Enumeration of all optimal orderings.

use std::ops::ControlFlow;

use stagewise_permutations::{Stop, Stopped};

use crate::optima::exploring::{Found, explore};
use crate::optima::moves::walk;
use crate::optima::narrowing::narrowed;
use crate::presolve::components::components;
use crate::{Item, Margins};

/// Optimal orderings, sorted, so that the given one is first.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listing {
    /// All are different.
    pub orders: Vec<Vec<Item>>,
    /// Whether it is proved that there is no other.
    pub complete: bool,
    /// Whether the stop signal cut the work short.
    pub stopped: bool,
}

/// Up to `limit` optimal orderings.
pub fn list(margins: &Margins, limit: usize, stop: &Stop) -> Listing {
    // With many optima, zero-cost moves reach the limit without any branch and bound.
    let mut orders = walk(margins, limit + 1, stop);
    let mut stopped = false;
    if orders.len() <= limit {
        match exhaust(margins, limit + 1, stop) {
            Ok(all) => orders = all,
            Err(Stopped) => stopped = true,
        }
    }
    let complete = !stopped && orders.len() <= limit;
    orders.truncate(limit);
    orders.sort();
    Listing { orders, complete, stopped }
}

/// All the optima, or `most` of them, the given one first.
///
/// They are the interleavings of one optimum per component that follow every majority between
/// components.
fn exhaust(margins: &Margins, most: usize, stop: &Stop) -> Result<Vec<Vec<Item>>, Stopped> {
    let margins = narrowed(margins, stop)?;
    let mut component_of: Vec<Item> = margins.items().collect();
    let mut choices = Vec::new();
    let blocks = components(&margins);
    for items in blocks.iter().filter(|block| block.len() > 1) {
        items.iter().for_each(|&item| component_of[usize::from(item)] = items[0]);
        choices.push(optima_of(&margins, items, most, stop)?);
    }
    let may_swap = |a: Item, b: Item| {
        component_of[usize::from(a)] != component_of[usize::from(b)] && margins.get(a, b) == 0
    };
    let mut found = vec![margins.items().collect::<Vec<_>>()];
    let mut chosen = vec![0; choices.len()];
    loop {
        let mut cyclic = choices.iter().zip(&chosen).map(|(optima, &choice)| &optima[choice]);
        let start: Vec<Item> = (blocks.iter())
            .flat_map(|block| if block.len() > 1 { cyclic.next() } else { Some(block) })
            .flatten()
            .copied()
            .collect();
        let mut merges = Merges::new(&start);
        loop {
            stop.check()?;
            let order = merges.order();
            if order != found[0] {
                found.push(order);
            }
            if found.len() >= most {
                return Ok(found);
            }
            if !merges.advance(may_swap) {
                break;
            }
        }
        let Some(turning) =
            (0..chosen.len()).rfind(|&component| chosen[component] + 1 < choices[component].len())
        else {
            return Ok(found);
        };
        chosen[turning] += 1;
        chosen[turning + 1..].fill(0);
    }
}

fn optima_of(
    margins: &Margins,
    items: &[Item],
    most: usize,
    stop: &Stop,
) -> Result<Vec<Vec<Item>>, Stopped> {
    let mut optima = Vec::new();
    explore(&margins.select(items), 0, stop, |found| {
        if let Found::Ordering(order) = found {
            optima.push(order.iter().map(|&index| items[usize::from(index)]).collect());
        }
        if optima.len() < most { ControlFlow::Continue(true) } else { ControlFlow::Break(()) }
    })?;
    Ok(optima)
}

/// Enumerates the orderings reachable by allowed adjacent swaps (Varol and Rotem, 1981).
struct Merges<'a> {
    start: &'a [Item],
    /// The current ordering, as places in `start`, and its inverse.
    ranks: Vec<usize>,
    places: Vec<usize>,
}

impl<'a> Merges<'a> {
    fn new(start: &'a [Item]) -> Self {
        Self { start, ranks: (0..start.len()).collect(), places: (0..start.len()).collect() }
    }

    fn order(&self) -> Vec<Item> {
        self.ranks.iter().map(|&rank| self.start[rank]).collect()
    }

    /// Moves up by one place the last item that can move, and resets the later ones.
    fn advance(&mut self, may_swap: impl Fn(Item, Item) -> bool) -> bool {
        for rank in (0..self.start.len()).rev() {
            let place = self.places[rank];
            let moves = place > 0 && may_swap(self.start[self.ranks[place - 1]], self.start[rank]);
            let span = if moves { place - 1..=place } else { place..=rank };
            self.ranks[span.clone()].rotate_left(1);
            span.for_each(|position| self.places[self.ranks[position]] = position);
            if moves {
                return true;
            }
        }
        false
    }
}
