//! A validated view of many ballots, concatenated in flat arrays.

use std::collections::HashMap;
use std::ops::Range;

use crate::DisjointSets;

/// Why arrays do not describe ballots. Ballots are numbered from 0.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BallotError {
    /// The offsets or tie marks do not fit the entries.
    #[error("the offsets and tie marks do not fit the entries")]
    Shape,
    /// An entry is not below the number of items.
    #[error("ballot {ballot} lists the unknown item {item}")]
    UnknownItem {
        /// The first ballot at fault.
        ballot: usize,
        /// The entry.
        item: u32,
    },
    /// A ballot lists an item twice.
    #[error("ballot {ballot} lists item {item} twice")]
    RepeatedItem {
        /// The first ballot at fault.
        ballot: usize,
        /// The item.
        item: u32,
    },
}

/// Ballots over `0..n_items`, each listing distinct items best first.
#[derive(Debug, Clone, Copy)]
pub struct Ballots<'a> {
    n_items: usize,
    entries: &'a [u32],
    /// Ballot `b` is `entries[offsets[b]..offsets[b + 1]]`.
    offsets: &'a [i64],
    /// Whether each entry ties with the one before it on its ballot. Empty if none does.
    tied: &'a [bool],
}

impl<'a> Ballots<'a> {
    /// Checks the arrays. O(entries + items).
    pub fn new(
        n_items: usize,
        entries: &'a [u32],
        offsets: &'a [i64],
        tied: &'a [bool],
    ) -> Result<Self, BallotError> {
        let fits = offsets.first() == Some(&0)
            && offsets.last() == Some(&(entries.len() as i64))
            && offsets.is_sorted()
            && (tied.is_empty() || tied.len() == entries.len());
        if !fits {
            return Err(BallotError::Shape);
        }
        let ballots = Self { n_items, entries, offsets, tied };
        let mut last_listed_by = vec![usize::MAX; n_items];
        for ballot in 0..ballots.len() {
            for &item in ballots.listed(ballot) {
                match last_listed_by.get_mut(item as usize) {
                    None => return Err(BallotError::UnknownItem { ballot, item }),
                    Some(last) if *last == ballot => {
                        return Err(BallotError::RepeatedItem { ballot, item });
                    }
                    Some(last) => *last = ballot,
                }
            }
        }
        Ok(ballots)
    }

    /// The number of items, listed or not.
    pub fn n_items(&self) -> usize {
        self.n_items
    }

    /// The number of ballots.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether there are no ballots.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The sum of the ballots' lengths.
    pub fn entry_count(&self) -> usize {
        self.entries.len()
    }

    /// Whether every ballot lists every item.
    pub fn lists_everything(&self) -> bool {
        self.entries.len() == self.len() * self.n_items
    }

    /// The items on one ballot, best first.
    pub fn listed(&self, ballot: usize) -> &'a [u32] {
        &self.entries[self.span(ballot)]
    }

    /// The tie marks of one ballot; empty if no ballot has a tie.
    pub fn ties(&self, ballot: usize) -> &'a [bool] {
        self.tied.get(self.span(ballot)).unwrap_or_default()
    }

    /// One ballot's groups of tied items, best first, as ranges of its entries.
    pub fn groups(&self, ballot: usize) -> impl DoubleEndedIterator<Item = Range<usize>> + 'a {
        let (length, ties) = (self.listed(ballot).len(), self.ties(ballot));
        let is_tied = move |place: usize| ties.get(place) == Some(&true);
        let group =
            move |start| start..(start + 1..).find(|&place| !is_tied(place)).unwrap_or(length);
        (0..length).filter(move |&place| !is_tied(place)).map(group)
    }

    /// For each ballot, the index of the first one with identical entries and tie marks.
    pub fn first_equals(&self) -> Vec<usize> {
        let mut first = HashMap::new();
        let find =
            |ballot| *first.entry((self.listed(ballot), self.ties(ballot))).or_insert(ballot);
        (0..self.len()).map(find).collect()
    }

    /// For each item, the smallest item of its connected component, where sharing a ballot links
    /// two items.
    pub fn linked_groups(&self) -> Vec<u32> {
        let mut groups = DisjointSets::new(self.n_items);
        for pair in (0..self.len()).flat_map(|ballot| self.listed(ballot).windows(2)) {
            groups.join(pair[0], pair[1]);
        }
        groups.labels()
    }

    fn span(&self, ballot: usize) -> Range<usize> {
        self.offsets[ballot] as usize..self.offsets[ballot + 1] as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn faults_name_their_ballot_and_item() {
        let check = |entries| Ballots::new(3, entries, &[0, 2, 4], &[]).err();
        assert_eq!(check(&[0, 1, 1, 0]), None);
        assert_eq!(check(&[0, 1, 2, 2]), Some(BallotError::RepeatedItem { ballot: 1, item: 2 }));
        assert_eq!(check(&[3, 1, 2, 0]), Some(BallotError::UnknownItem { ballot: 0, item: 3 }));
        assert_eq!(check(&[0, 1, 2]), Some(BallotError::Shape));
    }
}
