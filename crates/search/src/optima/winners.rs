//! Whether another item can come first at the least cost.

use stagewise_codes::Stop;

use crate::{Cost, Item, MAX_TOTAL, Margins, Progress, Settings, components, solve};

/// Some items that start other optima. It is empty only if there is none, and `None` if the search
/// is stopped or the margins leave it no room. It takes at most one search, of the top component.
pub fn other_winners(margins: &Margins, stop: &Stop) -> Option<Vec<Item>> {
    let others = margins.items().skip(1);
    let rises = |&item: &Item| margins.row(item)[..item.into()].iter().sum::<Cost>() == 0;
    let mut free: Vec<Item> = others.clone().filter(rises).collect();
    let mut descent = others.scan(0, |cost, other| {
        *cost += margins.get(0, other);
        Some(*cost)
    });
    if free.first() != Some(&1) && descent.any(|cost| cost == 0) {
        free.insert(0, 1);
    }
    if !free.is_empty() {
        return Some(free);
    }
    // The first item of any other unbeaten component would have risen for free.
    let top = components(margins).into_iter().find(|items| items[0] == 0)?;
    let mut within = margins.select(&top);
    let given: Vec<Item> = within.items().collect();
    within.cap(within.excess(&given) + 1);
    within.reduce();
    // In an optimum, the item just before the winner would not lose to it. Each such item earns a
    // reward for coming earlier, and all the rewards together are worth less than a unit of cost.
    let rivals: Vec<Item> = within.items().skip(1).filter(|&at| within.get(0, at) <= 0).collect();
    let scale = rivals.len() as Cost + 1;
    if within.total() > MAX_TOTAL / 2 / scale {
        return None;
    }
    within.multiply(scale);
    rivals.iter().for_each(|&rival| within.set(0, rival, within.get(0, rival) - 1));
    let best = solve(&within, &Settings::default(), stop, &Progress::default());
    let winner = top[usize::from(best.order[0])];
    let is_proved = best.standing.excess == best.standing.bound;
    is_proved.then(|| Vec::from_iter((winner != 0).then_some(winner)))
}
