//! Listing the optimal weak orders.

use stagewise_permutations::Stop;

use super::tiers::order_of;
use super::tree::Node;
use super::{Levels, Prices, joined};
use crate::Index;

/// At most `limit` weak orders that cost as much as the optimum `best`, which comes first. Also
/// returns whether those are all.
pub fn all_optima(
    prices: &Prices,
    best: &Levels,
    limit: usize,
    stop: &Stop,
) -> (Vec<Levels>, bool) {
    let components = prices.components(true);
    let (mut lists, mut count, mut is_complete) = (Vec::new(), 1_usize, true);
    for items in &components {
        let first = items.iter().map(|&item: &Index| best[item as usize]).min().unwrap_or(0);
        let own = items.iter().map(|&item| best[item as usize] - first).collect();
        // One more than is needed shows that the list is cut.
        let (found, is_whole) = of_component(&prices.select(items).0, own, limit / count + 1, stop);
        (count, is_complete) = (count.saturating_mul(found.len()), is_complete && is_whole);
        lists.push(found);
    }
    let nth = |mut number: usize| {
        let pick = lists.iter().map(|list| {
            let digit = number % list.len();
            number /= list.len();
            &list[digit]
        });
        joined(prices.n(), components.iter().zip(pick))
    };
    ((0..count.min(limit)).map(nth).collect(), is_complete && count <= limit)
}

fn of_component(prices: &Prices, best: Levels, most: usize, stop: &Stop) -> (Vec<Levels>, bool) {
    let (least, mut found) = (prices.excess(&best), Vec::new());
    // Each node comes with an optimum that it holds, if one is known.
    let mut open = vec![(Node::root(prices, &best, 0), Some(best))];
    while let Some((mut node, mut held)) = open.pop() {
        if !found.is_empty() && stop.is_due() {
            return (found, false);
        }
        if most > 1 && prices.n() > 1 {
            let (fixed, is_root) = (node.fixed.clone(), node.depth == 0);
            node.evaluate(prices, stop, |levels, _| {
                held = held
                    .take()
                    .or(levels.filter(|at| prices.excess(at) == least && fixed.allows(at)));
                // With an optimum in hand, only the root's multipliers are worth improving.
                if held.is_none() {
                    least + 1
                } else if is_root {
                    least
                } else {
                    0
                }
            });
        }
        let Some(levels) = held else {
            let children = (node.bound <= least).then(|| node.branch()).flatten();
            open.extend(
                children.into_iter().flat_map(|(_, children)| children.map(|child| (child, None))),
            );
            continue;
        };
        found.push(levels.clone());
        if found.len() == most {
            return (found, prices.n() == 1);
        }
        // Any other optimum here first differs from this one at some pair of neighbours.
        for pair in order_of(&levels).windows(2).flat_map(|at| [[at[1], at[0]], [at[0], at[1]]]) {
            if node.fixed.get(pair[0], pair[1]).is_none() {
                let is_before = levels[pair[0]] < levels[pair[1]];
                let other = node.child(pair, !is_before);
                if !other.is_beyond(prices, least) {
                    open.push((other, None));
                }
                node = node.child(pair, is_before);
            }
            if stop.is_due() {
                return (found, false);
            }
        }
    }
    (found, true)
}
