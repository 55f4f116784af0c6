//! Constructive heuristics for a subset of the items: Borda, greedy and quicksort.

use std::cmp::Reverse;

use rand::RngExt;
use stagewise_permutations::random::Generator;

use crate::{Cost, Item, Margins};

/// Each of `items` with the sum of its margins over the others.
pub fn net_margins(margins: &Margins, items: &[Item]) -> Vec<(Item, Cost)> {
    let net = |row: &[Cost]| items.iter().map(|&other| row[usize::from(other)]).sum();
    items.iter().map(|&item| (item, net(margins.row(item)))).collect()
}

/// Sorts by net margin, which for complete ballots is by mean rank.
///
/// Fligner and Verducci (1988). O(n²).
pub fn borda(margins: &Margins, items: &[Item]) -> Vec<Item> {
    let mut net = net_margins(margins, items);
    net.sort_by_key(|&(_, net)| Reverse(net));
    net.into_iter().map(|(item, _)| item).collect()
}

/// Repeatedly places the item with the best net margin over those left.
///
/// Cohen, Schapire and Singer (1999). O(n²).
pub fn greedy(margins: &Margins, items: &[Item]) -> Vec<Item> {
    let mut left = net_margins(margins, items);
    let mut order = Vec::with_capacity(items.len());
    while let Some(best) = (0..left.len()).min_by_key(|&index| Reverse(left[index].1)) {
        let (placed, _) = left.remove(best);
        order.push(placed);
        left.iter_mut().for_each(|(item, net)| *net += margins.get(placed, *item));
    }
    order
}

/// Quicksort on the majority relation, with random pivots.
///
/// Ailon, Charikar and Newman (2008). Expected O(n log n).
pub fn pivot(margins: &Margins, items: &[Item], rng: &mut Generator) -> Vec<Item> {
    let mut order = Vec::with_capacity(items.len());
    let mut unsorted = vec![items.to_vec()];
    while let Some(mut items) = unsorted.pop() {
        if items.len() <= 1 {
            order.extend(items);
            continue;
        }
        let pivot = items.swap_remove(rng.random_range(0..items.len()));
        let (before, after) = items.iter().partition(|&&item| match margins.get(pivot, item) {
            0 => rng.random(),
            margin => margin < 0,
        });
        unsorted.extend([after, vec![pivot], before]);
    }
    order
}
