//! The pairs that the relaxation has touched, packed so that the sweeps stay in cache.

use super::FixedPairs;
use crate::{Item, Margins};

const NOT_LIVE: u32 = u32::MAX;

/// One slot for each live pair. Any other pair has `x = 0`, and adds nothing to the bound.
#[derive(Debug, Clone)]
pub struct LivePairs<'a> {
    margins: &'a Margins,
    fixed: &'a FixedPairs,
    /// The slot of each pair `i < j`, at `i * n + j`.
    slots: Vec<u32>,
    /// The items `i < j`.
    pub items: Vec<[Item; 2]>,
    /// The price of reversing the pair.
    pub price: Vec<f64>,
    /// 0 for a free pair. Otherwise the infinity that holds `x` at its fixed value when added to
    /// `z`, so that the sweeps need no limits of their own.
    pub pin: Vec<f64>,
}

impl<'a> LivePairs<'a> {
    /// The pairs that are reversed without any multiplier: by their majority, or by `fixed`.
    pub fn new(margins: &'a Margins, fixed: &'a FixedPairs) -> Self {
        let slots = vec![NOT_LIVE; margins.n() * margins.n()];
        let mut live = Self { margins, fixed, slots, items: vec![], price: vec![], pin: vec![] };
        for j in margins.items() {
            for (i, &margin) in (0..j).zip(margins.row(j)) {
                if (margin > 0) | fixed.precedes(j, i) {
                    live.slot([i, j]);
                }
            }
        }
        live
    }

    /// The number of live pairs.
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// The slot of the pair `i < j`, which becomes live if it was not.
    #[inline]
    pub fn slot(&mut self, [i, j]: [Item; 2]) -> u32 {
        let at = usize::from(i) * self.margins.n() + usize::from(j);
        if self.slots[at] == NOT_LIVE {
            self.slots[at] = self.items.len() as u32;
            self.append(i, j);
        }
        self.slots[at]
    }

    /// The slots of the pairs `(i, j)`, `(j, k)` and `(i, k)`.
    pub fn triangle_slots(&mut self, [i, j, k]: [Item; 3]) -> [u32; 3] {
        [self.slot([i, j]), self.slot([j, k]), self.slot([i, k])]
    }

    /// The inverse of [`Self::triangle_slots`].
    pub fn triangle_items(&self, [ij, jk, _]: [u32; 3]) -> [Item; 3] {
        let ([i, j], [_, k]) = (self.items[ij as usize], self.items[jk as usize]);
        [i, j, k]
    }

    fn append(&mut self, i: Item, j: Item) {
        self.items.push([i, j]);
        self.price.push(self.margins.get(i, j) as f64);
        self.pin.push(match (self.fixed.precedes(i, j), self.fixed.precedes(j, i)) {
            (true, _) => f64::NEG_INFINITY,
            (_, true) => f64::INFINITY,
            _ => 0.0,
        });
    }
}
