//! Good weak orders: cutting an ordering into tiers, and moving single items.

use stagewise_permutations::Stop;

use super::Prices;
use crate::Cost;

/// Each item's tier, from 0 for the best, with none skipped.
pub type Levels = Vec<u32>;

/// The items by tier, and within one by number.
pub fn order_of(levels: &Levels) -> Vec<usize> {
    let mut order: Vec<usize> = (0..levels.len()).collect();
    order.sort_by_key(|&item| levels[item]);
    order
}

/// The cheapest way to cut an ordering into tiers, and of those, one with the fewest. O(n²).
pub fn tiers_along(prices: &Prices, order: &[usize]) -> Levels {
    cut(prices, order, 1)
}

/// Among equally cheap cuts, each tier counts as `fee`.
fn cut(prices: &Prices, order: &[usize], fee: i32) -> Levels {
    // For each prefix: what its best tiers gain by tying, their fees, and where the last starts.
    let mut best: Vec<(Cost, i32, usize)> = vec![(0, 0, 0)];
    // For each start, the prices of the pairs from there to the present end.
    let mut within = vec![0; order.len()];
    for (end, &last) in order.iter().enumerate() {
        let (mut added, mut least) = (0, (Cost::MAX, 0, 0));
        for start in (0..=end).rev() {
            added += prices.at(order[start], last);
            within[start] += added;
            least = least.min((best[start].0 - within[start], best[start].1 + fee, start));
        }
        best.push(least);
    }
    let (mut levels, mut end) = (vec![0; order.len()], order.len());
    while end > 0 {
        let (_, fees, start) = best[end];
        order[start..end].iter().for_each(|&item| levels[item] = fees.unsigned_abs() - 1);
        end = start;
    }
    levels
}

/// What an item would pay at each place, less a constant. Tier `t` is place `2t + 1`, and the even
/// places are new tiers between those.
fn place_prices(prices: &Prices, levels: &Levels, item: usize, paid: &mut Vec<Cost>) {
    paid.clear();
    paid.resize(2 * levels.iter().max().map_or(0, |&last| last as usize + 1) + 1, 0);
    for (other, &level) in levels.iter().enumerate() {
        paid[2 * level as usize + 1] -= prices.at(item, other);
        paid[2 * level as usize + 2] += prices.at(other, item);
    }
    (1..paid.len()).for_each(|place| paid[place] += paid[place - 1]);
}

/// Starts from an ordering, and ends where neither one item's move nor a new cut gains.
pub fn descend(prices: &Prices, order: &[usize], stop: &Stop) -> Levels {
    let (mut levels, mut paid) = (tiers_along(prices, order), Vec::new());
    loop {
        let mut has_moved = false;
        for item in 0..levels.len() {
            place_prices(prices, &levels, item, &mut paid);
            let (least, place) = paid.iter().copied().zip(0_u32..).min().unwrap_or_default();
            if least < paid[2 * levels[item] as usize + 1] {
                // A tier that this empties stays until the next cut.
                let is_new = u32::from(place % 2 == 0);
                levels.iter_mut().filter(|level| **level >= place / 2).for_each(|at| *at += is_new);
                (levels[item], has_moved) = (place / 2, true);
            }
        }
        levels = tiers_along(prices, &order_of(&levels));
        if !has_moved || (levels.len() > 100 && stop.is_due()) {
            return levels;
        }
    }
}

/// Whether one item's move, or another cut, gives a different weak order of the same cost.
pub fn has_equal_neighbour(prices: &Prices, levels: &Levels) -> bool {
    let mut paid = Vec::new();
    let can_move = |(item, &level): (usize, &u32)| {
        place_prices(prices, levels, item, &mut paid);
        // An item that is alone in its tier is in the same place on either side of it.
        let same = if levels.iter().filter(|&&other| other == level).count() == 1 { 3 } else { 1 };
        paid.iter().filter(|&&price| price == paid[2 * level as usize + 1]).count() > same
    };
    levels.iter().enumerate().any(can_move) || cut(prices, &order_of(levels), -1) != *levels
}
