//! The pairwise margins, which are all that a consensus depends on.

use serde::{Deserialize, Serialize};

use crate::vectors::in_vectors;

/// An amount of ballot weight.
pub type Cost = i64;

/// A count of steps, each about a nanosecond long. Unlike elapsed time, it is deterministic.
pub type Work = u64;

pub use stagewise_permutations::Item;

/// The most items in one matrix.
pub const MAX_ITEMS: usize = 10_000;

/// The largest sum of a matrix's entries. It leaves one spare bit for sums of differences.
pub const MAX_TOTAL: Cost = 1 << 62;

/// Why a matrix of wins cannot be solved.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum MatrixError {
    /// The entries do not number `n * n`.
    #[error("the matrix is not square")]
    NotSquare,
    /// There are more than [`MAX_ITEMS`] rows.
    #[error("{0} items are more than the limit of {MAX_ITEMS}")]
    TooManyItems(usize),
    /// An entry off the diagonal is negative.
    #[error("the matrix has a negative weight")]
    Negative,
    /// The entries add up to more than [`MAX_TOTAL`].
    #[error("the pairwise weights add up to more than 2^62, which would overflow; scale them down")]
    Overflow,
}

/// The antisymmetric matrix `wins[a][b] - wins[b][a]`.
///
/// An ordering costs the *floor*, the sum over pairs of the smaller weight, plus its *excess*: the
/// margins of the majorities that it goes against. The searches work in excess alone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Margins {
    n: usize,
    values: Vec<Cost>,
}

/// Rows and columns in a block of the transposing pass, so that both blocks stay in cache.
const TILE: usize = 16;

impl Margins {
    /// The margins and the floor of a row-major matrix of wins. The diagonal is ignored. O(n²).
    pub fn from_wins(n: usize, wins: &[Cost]) -> Result<(Self, Cost), MatrixError> {
        if n > MAX_ITEMS {
            return Err(MatrixError::TooManyItems(n));
        }
        if wins.len() != n * n {
            return Err(MatrixError::NotSquare);
        }
        let mut values = vec![0; n * n];
        let (mut total, mut floor) = (0i128, 0i128);
        for first in (0..n).step_by(TILE) {
            for b in first..n {
                for a in first..b.min(first + TILE) {
                    let (ahead, behind) = (wins[a * n + b], wins[b * n + a]);
                    if ahead.min(behind) < 0 {
                        return Err(MatrixError::Negative);
                    }
                    total += i128::from(ahead) + i128::from(behind);
                    floor += i128::from(ahead.min(behind));
                    values[a * n + b] = ahead - behind;
                    values[b * n + a] = behind - ahead;
                }
            }
        }
        if total > i128::from(MAX_TOTAL) {
            return Err(MatrixError::Overflow);
        }
        Ok((Self { n, values }, floor as Cost))
    }

    /// The number of items.
    pub fn n(&self) -> usize {
        self.n
    }

    /// The margins of `item` over every item.
    pub fn row(&self, item: Item) -> &[Cost] {
        &self.values[usize::from(item) * self.n..][..self.n]
    }

    /// The margin of `a` over `b`.
    pub fn get(&self, a: Item, b: Item) -> Cost {
        self.row(a)[usize::from(b)]
    }

    /// Changes the margin of `a` over `b`.
    pub(crate) fn set(&mut self, a: Item, b: Item, margin: Cost) {
        let (a, b) = (usize::from(a), usize::from(b));
        self.values[a * self.n + b] = margin;
        self.values[b * self.n + a] = -margin;
    }

    /// The largest margin.
    pub(crate) fn largest(&self) -> Cost {
        in_vectors(|| self.values.iter().fold(0, |largest, &value| largest.max(value)))
    }

    /// The sum of the positive margins, which is an upper bound on every excess.
    pub(crate) fn total(&self) -> Cost {
        self.values.iter().map(|&value| value.max(0)).sum()
    }

    pub(crate) fn multiply(&mut self, factor: Cost) {
        self.values.iter_mut().for_each(|value| *value *= factor);
    }

    /// Every item, in index order.
    pub fn items(&self) -> std::ops::Range<Item> {
        0..self.n as Item
    }

    /// The margins among `items`, which are renumbered by their place in that list.
    pub fn select(&self, items: &[Item]) -> Self {
        let mut values = Vec::with_capacity(items.len() * items.len());
        for &a in items {
            let row = self.row(a);
            values.extend(items.iter().map(|&b| row[usize::from(b)]));
        }
        Self { n: items.len(), values }
    }

    /// The margins among groups of twins, each taken as one item.
    pub(crate) fn merge(&self, groups: &[Vec<Item>]) -> Self {
        let firsts: Vec<Item> = groups.iter().map(|group| group[0]).collect();
        let mut merged = self.select(&firsts);
        for (a, group) in (0..).zip(groups).filter(|(_, group)| group.len() > 1) {
            merged.items().for_each(|b| merged.set(a, b, merged.get(a, b) * group.len() as Cost));
        }
        merged
    }

    /// Whether the matrix is square and of a valid size, at least 2. Deserialised data may not be.
    pub(crate) fn is_square(&self) -> bool {
        (2..=MAX_ITEMS).contains(&self.n) && self.values.len() == self.n * self.n
    }

    /// Divides the margins by their greatest common divisor, and returns it.
    ///
    /// Every excess is a multiple of it, so afterwards a bound may be rounded up to an integer.
    pub fn reduce(&mut self) -> Cost {
        // An even number of complete ballots makes every margin even, so powers of two are shifted
        // out first, without dividing.
        let twos = self.values.iter().fold(0, |bits, value| bits | value).trailing_zeros() % 64;
        if twos > 0 {
            in_vectors(|| self.values.iter_mut().for_each(|value| *value >>= twos));
        }
        let mut divisor = 0;
        for &value in &self.values {
            let mut rest = value.abs();
            while rest != 0 {
                (divisor, rest) = (rest, divisor % rest);
            }
            if divisor == 1 {
                return 1 << twos;
            }
        }
        let divisor = divisor.max(1);
        self.values.iter_mut().for_each(|value| *value /= divisor);
        divisor << twos
    }

    /// Limits the margins to twice `excess`, the positive excess of a known ordering, and returns
    /// that limit.
    ///
    /// No better ordering goes against a margin that large, so their excesses stay as they were,
    /// and a few huge margins no longer use up the precision of the bound.
    pub fn cap(&mut self, excess: Cost) -> Cost {
        let limit = excess.saturating_mul(2);
        in_vectors(|| {
            self.values.iter_mut().for_each(|value| *value = limit.min(*value).max(-limit))
        });
        limit
    }

    /// The excess of an ordering of some or all of the items. O(length²).
    pub fn excess(&self, order: &[Item]) -> Cost {
        let against = |(place, &item): (usize, &Item)| {
            let row = self.row(item);
            order[..place].iter().map(|&earlier| row[usize::from(earlier)].max(0)).sum::<Cost>()
        };
        order.iter().enumerate().map(against).sum()
    }
}
