//! Stagewise codes. Items are numbered by their place in the centre, so the centre is `0..n`.

use rayon::prelude::*;

use crate::rank_set::RankSet;
use crate::{Ballots, Stop, Stopped};

/// Entries in one task, between two polls of the stop signal.
const ENTRIES_PER_TASK: usize = 1 << 16;

/// A way to write an ordering as one integer per stage.
///
/// Stage `j`, from 0, takes a value below `n - j`; every combination of values is exactly one
/// ordering; and the values add up to the Kendall distance from the centre.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Code {
    /// For the centre's `j`-th item, how many later ones the ordering puts before it
    /// (Fligner and Verducci, 1986).
    V,
    /// For the centre's `j`-th item from the end, how many earlier ones the ordering puts after it.
    Reverse,
    /// For the ordering's `j`-th item, how many not yet listed the centre puts before it
    /// (Meilă and Bao, 2010). It alone can describe the first few places of an ordering.
    Position,
}

/// Encodes and decodes orderings of `n` items in O(length × log n) each, without allocating.
///
/// ```
/// use stagewise_permutations::{Code, Coder};
///
/// let (mut coder, mut values) = (Coder::new(Code::V, 5), [0; 5]);
/// coder.encode(&[2, 4, 0, 3, 1], &mut values);
/// assert_eq!(values, [2, 3, 0, 1, 0]);
/// coder.decode(&mut values);
/// assert_eq!(values, [2, 4, 0, 3, 1]);
/// ```
#[derive(Debug, Clone)]
pub struct Coder {
    code: Code,
    left: RankSet,
    /// The V code is the position code of the inverse permutation, which this holds. For the
    /// reverse code, items and places are both counted from the end.
    inverse: Vec<u32>,
}

impl Coder {
    /// A coder for `n` items.
    pub fn new(code: Code, n: usize) -> Self {
        let inverse = vec![0; if code == Code::Position { 0 } else { n }];
        Self { code, left: RankSet::full(n), inverse }
    }

    /// Writes one value for each entry of `ordering`, which is complete unless the code is
    /// [`Code::Position`].
    pub fn encode(&mut self, ordering: &[u32], values: &mut [u32]) {
        let sequence = if self.code == Code::Position {
            ordering
        } else {
            invert(self.code, ordering, &mut self.inverse);
            &self.inverse
        };
        values.iter_mut().zip(sequence).for_each(|(value, &item)| *value = self.left.take(item));
        self.left.restore(sequence);
    }

    /// Replaces values, each within its stage's range, by their ordering.
    pub fn decode(&mut self, values: &mut [u32]) {
        values.iter_mut().for_each(|value| *value = self.left.take_nth(*value));
        self.left.restore(values);
        if self.code != Code::Position {
            self.inverse.copy_from_slice(values);
            invert(self.code, &self.inverse, values);
        }
    }
}

fn invert(code: Code, ordering: &[u32], inverse: &mut [u32]) {
    assert_eq!(ordering.len(), inverse.len(), "this code needs a complete ordering");
    let last = ordering.len().saturating_sub(1) as u32;
    let mirror = |value| if code == Code::Reverse { last - value } else { value };
    for (place, &item) in (0..).zip(ordering) {
        inverse[mirror(item) as usize] = mirror(place);
    }
}

/// The values of every ballot, laid out as their entries are. Tie marks are ignored.
pub fn encode_ballots(ballots: &Ballots, code: Code, stop: &Stop) -> Result<Vec<u32>, Stopped> {
    let entries_per_task = ENTRIES_PER_TASK.max(ballots.n_items() / 8);
    let mut values = vec![0; ballots.entry_count()];
    let mut tasks = Vec::new();
    let (mut rest, mut first, mut entries) = (&mut values[..], 0, 0);
    for ballot in 0..ballots.len() {
        entries += ballots.listed(ballot).len();
        if entries >= entries_per_task || ballot + 1 == ballots.len() {
            let task;
            (task, rest) = rest.split_at_mut(entries);
            tasks.push((first..ballot + 1, task));
            (first, entries) = (ballot + 1, 0);
        }
    }
    tasks.into_par_iter().try_for_each(|(range, mut values)| {
        let mut coder = Coder::new(code, ballots.n_items());
        for listed in range.map(|ballot| ballots.listed(ballot)) {
            let own;
            (own, values) = values.split_at_mut(listed.len());
            coder.encode(listed, own);
        }
        stop.check()
    })?;
    Ok(values)
}

/// The number of pairs that two orderings of `0..n` put in opposite order. O(n log n).
///
/// ```
/// assert_eq!(stagewise_permutations::kendall_distance(&[2, 0, 1], &[1, 2, 0]), 2);
/// ```
pub fn kendall_distance(ordering: &[u32], other: &[u32]) -> u64 {
    let mut place = vec![0; other.len()];
    invert(Code::V, other, &mut place);
    let mut left = RankSet::full(place.len());
    ordering.iter().map(|&item| u64::from(left.take(place[item as usize]))).sum()
}

#[cfg(test)]
mod tests {
    use rand::seq::SliceRandom;

    use super::*;
    use crate::random::stream;

    fn by_definition(code: Code, ordering: &[u32]) -> Vec<u32> {
        let n = ordering.len() as u32;
        let count = |items: &[u32], test: &dyn Fn(u32) -> bool| {
            items.iter().filter(|&&other| test(other)).count() as u32
        };
        let place = |item| ordering.iter().position(|&listed| listed == item).unwrap();
        let value = |j: u32| match code {
            Code::V => count(&ordering[..place(j)], &|other| other > j),
            Code::Reverse => count(&ordering[place(n - 1 - j)..], &|other| other < n - 1 - j),
            Code::Position => count(&ordering[j as usize..], &|other| other < ordering[j as usize]),
        };
        (0..n).map(value).collect()
    }

    #[test]
    fn codes_equal_their_definitions_and_decode_back_at_every_word_boundary() {
        let mut rng = stream(0, 0);
        for n in (1..6).chain([63, 64, 65, 128, 129, 200, 256, 321, 513]) {
            let centre: Vec<u32> = (0..n).collect();
            for code in [Code::V, Code::Reverse, Code::Position] {
                let mut coder = Coder::new(code, centre.len());
                for _ in 0..4 {
                    let (mut ordering, mut values) = (centre.clone(), centre.clone());
                    ordering.shuffle(&mut rng);
                    coder.encode(&ordering, &mut values);
                    assert_eq!(values, by_definition(code, &ordering));
                    let sum = values.iter().copied().map(u64::from).sum();
                    assert_eq!(kendall_distance(&ordering, &centre), sum);
                    coder.decode(&mut values);
                    assert_eq!(values, ordering);
                }
            }
        }
    }
}
