//! The relations that a node of the search has fixed, closed under transitivity.

use super::Levels;

/// What is known of one item against another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Known {
    Nothing,
    NotAfter,
    Before,
}

#[derive(Debug, Clone)]
pub struct Fixed {
    n: usize,
    known: Vec<Known>,
}

impl Fixed {
    pub fn none(n: usize) -> Self {
        let own =
            |cell: usize| if cell.is_multiple_of(n + 1) { Known::NotAfter } else { Known::Nothing };
        Self { n, known: (0..n * n).map(own).collect() }
    }

    /// Whether `first` is strictly before `second`, if that is fixed.
    #[inline]
    pub fn get(&self, first: usize, second: usize) -> Option<bool> {
        if self.known[first * self.n + second] == Known::Before {
            return Some(true);
        }
        (self.known[second * self.n + first] != Known::Nothing).then_some(false)
    }

    /// Fixes a pair that is free. Some weak order still obeys the result.
    pub fn with(&self, first: usize, second: usize, is_before: bool) -> Self {
        let (n, mut more) = (self.n, self.clone());
        let (top, bottom, link) = if is_before {
            (first, second, Known::Before)
        } else {
            (second, first, Known::NotAfter)
        };
        for above in (0..n).filter(|above| self.known[above * n + top] != Known::Nothing) {
            let link = link.max(self.known[above * n + top]);
            for (known, &below) in
                more.known[above * n..].iter_mut().zip(&self.known[bottom * n..][..n])
            {
                *known = if below == Known::Nothing { *known } else { link.max(below).max(*known) };
            }
        }
        more
    }

    pub fn allows(&self, levels: &Levels) -> bool {
        let obeys = |(cell, known): (usize, &Known)| match known {
            Known::Nothing => true,
            Known::NotAfter => levels[cell / self.n] <= levels[cell % self.n],
            Known::Before => levels[cell / self.n] < levels[cell % self.n],
        };
        self.known.iter().enumerate().all(obeys)
    }

    /// The one weak order that is left, if every pair is fixed.
    pub fn only(&self) -> Option<Levels> {
        let count = |item| (0..self.n).map(|other| self.get(other, item).map(u32::from)).sum();
        let above: Vec<u32> = (0..self.n).map(count).collect::<Option<_>>()?;
        let mut distinct = above.clone();
        distinct.sort_unstable();
        distinct.dedup();
        Some(above.iter().map(|own| distinct.partition_point(|other| other < own) as u32).collect())
    }
}
