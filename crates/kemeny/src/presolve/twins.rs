//! Twins: items with identical margins over all other items, which can be merged.
//!
//! Some optimum keeps twins adjacent, since the others can join whichever has the best place.
//! Sparse ballots have many: adjacent items on one ballot that no other ballot lists.

use crate::{Cost, Item, Margins};

/// Splits the items, which must be sorted by their `net` margins, into groups of twins.
/// No majority within a group goes against its order. O(n²).
pub fn twins(margins: &Margins, net: &[Cost]) -> Vec<Vec<Item>> {
    let mut is_taken = vec![false; margins.n()];
    let mut groups = Vec::new();
    for first in 0..margins.n() {
        let (mut group, mut next) = (Vec::new(), (!is_taken[first]).then_some(first));
        while let Some(a) = next {
            is_taken[a] = true;
            group.push(a as Item);
            let row = margins.row(a as Item);
            // The net margins of twins differ only by their margin over each other.
            next = (a + 1..margins.n()).find(|&b| {
                net[a] - row[b] == net[b] + row[b] && !is_taken[b] && {
                    let other = margins.row(b as Item);
                    [0..a, a + 1..b, b + 1..margins.n()]
                        .into_iter()
                        .all(|columns| row[columns.clone()] == other[columns])
                }
            });
        }
        groups.extend((!group.is_empty()).then_some(group));
    }
    groups
}
