//! Items that no other item can tell apart.
//!
//! Twins have the same margins over all the rest, so whichever has the best place can be joined
//! there by the others. Sparse ballots have many: the neighbours in a list that no other list names.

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
            // Only their own pair sets the net margins of twins apart.
            next = (a + 1..margins.n()).find(|&b| {
                net[a] - row[b] == net[b] + row[b] && !is_taken[b] && {
                    let other = margins.row(b as Item);
                    [0..a, a + 1..b, b + 1..margins.n()]
                        .into_iter()
                        .all(|at| row[at.clone()] == other[at])
                }
            });
        }
        groups.extend((!group.is_empty()).then_some(group));
    }
    groups
}
