//! A colouring that splits the triangles into groups that threads can sweep in parallel.
//!
//! An item's colour is its index modulo [`COLOURS`], and a triangle's group is its three colours. A
//! phase holds the groups whose colours have the same sum modulo [`COLOURS`]. Two colours and the
//! sum determine the third, so no pair lies in two groups of a phase. The split does not depend on
//! the threads, and it also keeps the pairs of one group in cache.

use std::sync::LazyLock;

use crate::Item;

/// It must be coprime to 3, so that the phases have equally many groups.
const COLOURS: usize = 5;

/// With fewer items, a phase is over before a second thread has joined in.
const FEWEST_ITEMS: usize = 256;

/// The group of each triple of colours. Groups are numbered phase by phase.
static GROUPS: LazyLock<[[[u8; COLOURS]; COLOURS]; COLOURS]> = LazyLock::new(|| {
    let mut groups = [[[0; COLOURS]; COLOURS]; COLOURS];
    let mut sorted: Vec<[usize; 3]> = (0..COLOURS)
        .flat_map(|c| (0..=c).flat_map(move |b| (0..=b).map(move |a| [a, b, c])))
        .collect();
    sorted.sort_by_key(|&[a, b, c]| ((a + b + c) % COLOURS, u8::from(a == b) + u8::from(b == c)));
    for (group, [a, b, c]) in (0..).zip(sorted) {
        for [a, b, c] in [[a, b, c], [a, c, b], [b, a, c], [b, c, a], [c, a, b], [c, b, a]] {
            groups[a][b][c] = group;
        }
    }
    groups
});

/// How one problem is split. A small one has a single colour.
#[derive(Debug, Clone, Copy)]
pub struct Colours {
    count: usize,
}

impl Colours {
    pub fn of(n: usize) -> Self {
        Self { count: if n < FEWEST_ITEMS { 1 } else { COLOURS } }
    }

    pub fn groups_per_phase(self) -> usize {
        (self.count + 1) * (self.count + 2) / 6
    }

    pub fn groups(self) -> usize {
        self.count * self.groups_per_phase()
    }

    pub fn group(self, items: [Item; 3]) -> usize {
        if self.count == 1 {
            return 0;
        }
        let [a, b, c] = items.map(|item| usize::from(item) % COLOURS);
        GROUPS[a][b][c].into()
    }

    /// An exclusive upper limit on [`Self::pair_kind`].
    pub fn pair_kinds(self) -> usize {
        self.count * self.count
    }

    /// An index shared by all pairs with the same two colours.
    pub fn pair_kind(self, items: [Item; 2]) -> usize {
        let [a, b] = items.map(|item| usize::from(item) % COLOURS);
        if self.count == 1 { 0 } else { a.min(b) * COLOURS + a.max(b) }
    }
}

#[test]
fn no_pair_lies_in_two_groups_of_a_phase() {
    let colours = Colours::of(FEWEST_ITEMS);
    let mut owners = std::collections::HashMap::new();
    let items = 0..3 * COLOURS as Item;
    for [i, j, k] in items.flat_map(|k| (0..k).flat_map(move |j| (0..j).map(move |i| [i, j, k]))) {
        let group = colours.group([i, j, k]);
        assert!(group < colours.groups());
        for pair in [[i, j], [j, k], [i, k]] {
            let key = (group / colours.groups_per_phase(), colours.pair_kind(pair));
            assert_eq!(*owners.entry(key).or_insert(group), group);
        }
    }
}
