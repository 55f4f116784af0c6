//! Decomposition into the strongly connected components of the majority graph.

use crate::{Item, Margins};

/// The strongly connected components of the strict-majority graph, in topological order.
///
/// Joining optimal orderings of the components gives an optimal ordering of all, since no pair
/// across them adds any excess. Gabow's path-based algorithm, O(n²).
pub fn components(margins: &Margins) -> Vec<Vec<Item>> {
    const UNSEEN: usize = usize::MAX;
    const FINISHED: usize = usize::MAX - 1;
    let mut found = Vec::new();
    // Items seen but not yet given a component, and each one's place in that list.
    let mut pending: Vec<Item> = Vec::new();
    let mut place = vec![UNSEEN; margins.n()];
    // Where each tentative component starts in `pending`.
    let mut starts: Vec<usize> = Vec::new();
    // The depth-first path, with the next column to try for each item.
    let mut path: Vec<(Item, usize)> = Vec::new();
    for root in margins.items() {
        if place[usize::from(root)] == UNSEEN {
            path.push((root, 0));
        }
        while let Some((item, next)) = path.pop() {
            if next == 0 {
                place[usize::from(item)] = pending.len();
                starts.push(pending.len());
                pending.push(item);
            }
            // Edges lead to the items that beat this one, so the best component finishes first.
            let mut earliest = FINISHED;
            let mut unseen = None;
            for (other, &margin) in margins.row(item).iter().enumerate().skip(next) {
                let reached = if margin < 0 { place[other] } else { FINISHED };
                if reached == UNSEEN {
                    unseen = Some(other);
                    break;
                }
                earliest = earliest.min(reached);
            }
            while starts.pop_if(|start| *start > earliest).is_some() {}
            if let Some(other) = unseen {
                path.extend([(item, other + 1), (other as Item, 0)]);
                continue;
            }
            if let Some(start) = starts.pop_if(|start| *start == place[usize::from(item)]) {
                let mut component = pending.split_off(start);
                component.iter().for_each(|&member| place[usize::from(member)] = FINISHED);
                component.sort_unstable();
                found.push(component);
            }
        }
    }
    found
}
