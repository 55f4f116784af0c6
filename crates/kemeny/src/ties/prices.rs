//! What each pair pays for being apart, and the split into components.

use stagewise_permutations::strong_components;

use super::Levels;
use crate::{Cost, Index};

/// The most items in a consensus with ties.
pub const MAX_TIED_ITEMS: usize = 2000;

/// For each pair, how much more it costs to put one item strictly first than to tie them.
///
/// The two prices of a pair add up to twice the weight of the ballots that tie it, so at most one is
/// negative.
#[derive(Debug, Clone)]
pub struct Prices {
    n: usize,
    apart: Vec<Cost>,
}

impl Prices {
    /// From a row-major matrix with a zero diagonal, whose absolute values add up to under 2^62.
    pub fn new(n: usize, apart: Vec<Cost>) -> Self {
        assert!(n <= MAX_TIED_ITEMS && apart.len() == n * n);
        Self { n, apart }
    }

    /// The number of items.
    pub fn n(&self) -> usize {
        self.n
    }

    /// The price of `first` strictly before `second`.
    #[inline]
    pub fn at(&self, first: usize, second: usize) -> Cost {
        self.apart[first * self.n + second]
    }

    pub(super) fn cells(&self) -> &[Cost] {
        &self.apart
    }

    /// The sum of each pair's cheapest price, which is never positive.
    pub(super) fn floor(&self) -> Cost {
        self.apart.iter().map(|&price| price.min(0)).sum()
    }

    /// What a weak order pays beyond the floor.
    pub fn excess(&self, levels: &Levels) -> Cost {
        let of_row = |(row, own): (&[Cost], &u32)| -> Cost {
            row.iter().zip(levels).map(|(&price, other)| if own < other { price } else { 0 }).sum()
        };
        self.apart.chunks_exact(self.n).zip(levels).map(of_row).sum::<Cost>() - self.floor()
    }

    /// Groups, best first, such that each pair across two is cheapest in the groups' order.
    ///
    /// Any weak order gives one of each group, and cannot pay less for the pairs across. So joining
    /// the groups' optima gives an optimum. With `strictly` cheapest, every optimum is such a join.
    pub(super) fn components(&self, strictly: bool) -> Vec<Vec<Index>> {
        let mut found = Vec::new();
        // An item waits for each other one that it does not clearly beat.
        let waits = |item: Index, other: usize| {
            let price = (other < self.n).then(|| self.at(item as usize, other))?;
            Some((price > 0 || (strictly && price == 0)).then_some(other as Index))
        };
        strong_components(self.n, waits, |members| found.push(members.to_vec()));
        found.iter_mut().for_each(|component| component.sort_unstable());
        found
    }

    /// The prices among some items, divided by their greatest common divisor, and that divisor.
    pub(super) fn select(&self, items: &[Index]) -> (Self, Cost) {
        let row =
            |&first: &Index| items.iter().map(move |&at| self.at(first as usize, at as usize));
        let apart: Vec<Cost> = items.iter().flat_map(row).collect();
        let unit =
            apart.iter().fold(0, |unit, price| if unit == 1 { 1 } else { gcd(unit, price.abs()) });
        let unit = unit.max(1);
        (Self { n: items.len(), apart: apart.iter().map(|price| price / unit).collect() }, unit)
    }
}

fn gcd(a: Cost, b: Cost) -> Cost {
    if b == 0 { a } else { gcd(b, a % b) }
}
