//! The pairs whose order is fixed at a node, as a partial order.

use serde::{Deserialize, Serialize};

use crate::Item;

/// A strict partial order on the items, as a transitively closed matrix of bits.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FixedPairs {
    n: usize,
    /// Bit `b` of row `a` says that `a` comes before `b`.
    bits: Vec<u64>,
}

impl FixedPairs {
    /// No pair of `n` items is fixed.
    pub fn none(n: usize) -> Self {
        Self { n, bits: vec![0; n * n.div_ceil(64)] }
    }

    /// Every pair of an ordering.
    pub fn of_ordering(order: &[Item]) -> Self {
        let mut fixed = Self::none(order.len());
        let mut later = vec![0; order.len().div_ceil(64)];
        for &item in order.iter().rev() {
            let row = fixed.word(item, 0);
            fixed.bits[row..][..later.len()].copy_from_slice(&later);
            later[usize::from(item) / 64] |= 1 << (item % 64);
        }
        fixed
    }

    /// Keeps only the pairs that `other` fixes too.
    pub fn intersect(&mut self, other: &Self) {
        self.bits.iter_mut().zip(&other.bits).for_each(|(word, other)| *word &= other);
    }

    /// Whether `a` must come before `b`.
    pub fn precedes(&self, a: Item, b: Item) -> bool {
        self.bits[self.word(a, b)] >> (b % 64) & 1 == 1
    }

    /// Whether the two may come in either order.
    pub fn is_free(&self, a: Item, b: Item) -> bool {
        !(self.precedes(a, b) | self.precedes(b, a))
    }

    /// The items that must come after `item`, in increasing order.
    pub fn successors(&self, item: Item) -> impl Iterator<Item = Item> {
        let row = &self.bits[self.word(item, 0)..][..self.n.div_ceil(64)];
        (0..).step_by(64).zip(row).flat_map(|(first, &word): (Item, _)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests
                .take_while(|&rest| rest != 0)
                .map(move |rest| first + rest.trailing_zeros() as Item)
        })
    }

    /// The free `(before, after)` pairs that putting `a` before `b` would fix.
    pub fn implied_by(&self, a: Item, b: Item) -> impl Iterator<Item = (Item, Item)> {
        (0..self.n as Item)
            .filter(move |&early| {
                (early == a || self.precedes(early, a)) && !self.precedes(early, b)
            })
            .flat_map(move |early| self.successors(b).chain([b]).map(move |late| (early, late)))
            .filter(|&(early, late)| !self.precedes(early, late))
    }

    /// Some free pair `i < j`, if there is one.
    pub fn first_free(&self) -> Option<[Item; 2]> {
        let mut pairs = (0..self.n as Item).flat_map(|j| (0..j).map(move |i| [i, j]));
        pairs.find(|&[i, j]| self.is_free(i, j))
    }

    /// These pairs, the given `(before, after)` pairs and all that follows from them, or `None`
    /// if no ordering obeys them. Warshall's closure, O(n³ / 64).
    pub fn with(&self, pairs: impl IntoIterator<Item = (Item, Item)>) -> Option<Self> {
        let mut fixed = self.clone();
        // The old pairs are transitively closed, so only the ends of new pairs can be
        // intermediates.
        let mut is_end = vec![false; self.n];
        for (a, b) in pairs {
            fixed.bits[self.word(a, b)] |= 1 << (b % 64);
            is_end[usize::from(a)] = true;
            is_end[usize::from(b)] = true;
        }
        let words = self.n.div_ceil(64);
        let mut successors = vec![0; words];
        for via in (0..self.n).filter(|&via| is_end[via]) {
            successors.copy_from_slice(&fixed.bits[via * words..][..words]);
            for row in fixed.bits.chunks_exact_mut(words) {
                let reaches = (row[via / 64] >> (via % 64) & 1).wrapping_neg();
                row.iter_mut().zip(&successors).for_each(|(word, more)| *word |= more & reaches);
            }
        }
        (0..self.n as Item).all(|item| !fixed.precedes(item, item)).then_some(fixed)
    }

    /// The one ordering left, once every pair is fixed.
    pub fn only_ordering(&self) -> Option<Vec<Item>> {
        let rows = self.bits.chunks_exact(self.n.div_ceil(64));
        let successors: Vec<usize> =
            rows.map(|row| row.iter().map(|word| word.count_ones() as usize).sum()).collect();
        (successors.iter().sum::<usize>() == self.n * (self.n - 1) / 2).then(|| {
            let mut order: Vec<Item> = (0..self.n as Item).collect();
            order.sort_by_key(|&item| std::cmp::Reverse(successors[usize::from(item)]));
            order
        })
    }

    /// Whether this is a strict partial order of `n` items. Deserialised data may not be.
    pub(crate) fn is_order_of(&self, n: usize) -> bool {
        let words = n.div_ceil(64);
        let is_within = |row: &[u64]| row[words - 1] >> ((n - 1) % 64) <= 1;
        if self.n != n || self.bits.len() != n * words || !self.bits.chunks(words).all(is_within) {
            return false;
        }
        let row = |item: Item| &self.bits[self.word(item, 0)..][..words];
        let mut reached = vec![0; words];
        (0..n as Item).all(|a| {
            // A successor that another one reaches is skipped: the other's own check covers it.
            reached.fill(0);
            for b in self.successors(a) {
                if reached[usize::from(b) / 64] >> (b % 64) & 1 == 0 {
                    reached.iter_mut().zip(row(b)).for_each(|(word, more)| *word |= more);
                }
            }
            !self.precedes(a, a) && reached.iter().zip(row(a)).all(|(word, own)| word & !own == 0)
        })
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.bits[..])
    }

    fn word(&self, a: Item, b: Item) -> usize {
        usize::from(a) * self.n.div_ceil(64) + usize::from(b) / 64
    }
}

#[test]
fn of_all_relations_on_four_items_just_the_partial_orders_pass() {
    let relation =
        |code: u64| FixedPairs { n: 4, bits: (0..4).map(|a| code >> (4 * a) & 15).collect() };
    // The labelled partial orders, OEIS A001035.
    assert_eq!((0..1 << 16).filter(|&code| relation(code).is_order_of(4)).count(), 219);
}
