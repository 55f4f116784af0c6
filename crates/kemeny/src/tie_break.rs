//! Tie-breaking among equally good orderings, by the data and not by the items' numbers.

use std::cmp::Reverse;

use stagewise_permutations::Stop;

use crate::vectors::in_vectors;
use crate::{Cost, Item, Margins};

/// Shares that differ by less than one part in this differ by rounding alone.
const RESOLUTION: f64 = (1u64 << 36) as f64;
/// Each pass takes O(n²), and the late ones move very few items.
const MOST_PASSES: usize = 32;

/// The items sorted by share of wins, and how many appear in any comparison. The rest come last.
///
/// Every item is first credited with as many draws as the mean number of opponents beaten, and at
/// least two, which shrinks rarely compared items towards a half. Equal shares are separated as in
/// chess: by the opponents' places (Buchholz), then by the beaten ones' (Sonneborn-Berger).
/// `weight` turns an entry of the row-major `wins` into a float. O(n²).
pub fn by_share_of_wins<W: Copy>(
    n: usize,
    wins: &[W],
    weight: impl Fn(W) -> f64,
) -> (Vec<Item>, usize) {
    let (mut won, mut lost) = (vec![0.0; n], vec![0.0; n]);
    let (mut lightest, mut beaten) = (vec![f64::INFINITY; n], 0);
    let ones = vec![1.0; n];
    for_each_row(n, wins, &weight, |item, row| {
        for ((lost, lightest), &entry) in lost.iter_mut().zip(&mut lightest).zip(row) {
            let positive = if entry > 0.0 { entry } else { f64::INFINITY };
            *lost += entry;
            *lightest = if positive < *lightest { positive } else { *lightest };
        }
        beaten += row.iter().filter(|&&entry| entry > 0.0).count();
        won[item] = dot(row, &ones);
    });
    let played = |item: usize| won[item] + lost[item];
    let mut items: Vec<usize> = (0..n).filter(|&item| played(item) > 0.0).collect();
    let compared = items.len();
    let unit = lightest.into_iter().fold(f64::INFINITY, f64::min);
    let draws = (beaten as f64 / compared as f64).max(2.0);
    let rounded = |share: f64| Reverse((share * RESOLUTION).round() as u64);
    let lead = |item: usize| (won[item] - lost[item]) / (played(item) + draws * unit);
    let shares: Vec<_> = (0..n).map(|item| rounded((1.0 + lead(item)) / 2.0)).collect();
    items.sort_by_key(|&item| shares[item]);

    let (mut strength, mut below) = (vec![0.0; n], compared);
    for equals in items.chunk_by(|&a, &b| shares[a] == shares[b]) {
        equals.iter().for_each(|&item| strength[item] = below as f64 / compared as f64);
        below -= equals.len();
    }
    let mut weighted = None;
    for equals in items.chunk_by_mut(|&a, &b| shares[a] == shares[b]).filter(|run| run.len() > 1) {
        let (of_beaten, of_winners) =
            weighted.get_or_insert_with(|| weighted_sums(wins, &weight, &strength));
        equals.sort_by_key(|&item| {
            let of_opponents = of_beaten[item] + of_winners[item];
            (rounded(of_opponents / played(item)), rounded(of_beaten[item] / played(item)))
        });
    }
    items.extend((0..n).filter(|&item| played(item) == 0.0));
    (items.into_iter().map(|item| item as Item).collect(), compared)
}

/// Each item's wins, and its losses, with each weighted by the opponent's `strength`.
fn weighted_sums<W: Copy>(
    wins: &[W],
    weight: impl Fn(W) -> f64,
    strength: &[f64],
) -> (Vec<f64>, Vec<f64>) {
    let n = strength.len();
    let (mut of_beaten, mut of_winners) = (vec![0.0; n], vec![0.0; n]);
    for_each_row(n, wins, weight, |item, row| {
        let own = strength[item];
        of_winners.iter_mut().zip(row).for_each(|(sum, entry)| *sum += own * entry);
        of_beaten[item] = dot(row, strength);
    });
    (of_beaten, of_winners)
}

/// Visits each row as floats. Converting apart leaves `visit` with loops that vectorise.
#[inline(always)]
fn for_each_row<W: Copy>(
    n: usize,
    wins: &[W],
    weight: impl Fn(W) -> f64,
    mut visit: impl FnMut(usize, &[f64]),
) {
    let mut floats = vec![0.0; n];
    for (item, row) in wins.chunks_exact(n.max(1)).enumerate() {
        in_vectors(|| floats.iter_mut().zip(row).for_each(|(to, &entry)| *to = weight(entry)));
        visit(item, &floats);
    }
}

/// Sums in a fixed number of lanes, so that every processor rounds alike.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

/// The order in which items are favoured where the cost does not decide.
#[derive(Debug, Clone, Default)]
pub struct TieBreak {
    /// Each item's place in that order. Empty if ties are not broken.
    places: Vec<Item>,
}

impl TieBreak {
    /// From an ordering of all the items.
    pub fn new(favoured: &[Item]) -> Self {
        Self { places: places_in(favoured) }
    }

    pub(crate) fn place(&self, item: Item) -> Item {
        self.places.get(usize::from(item)).copied().unwrap_or(item)
    }

    /// The items, most favoured first. A search that starts from this is independent of their
    /// numbers.
    pub(crate) fn sorted(&self, items: &[Item]) -> Vec<Item> {
        let mut sorted = items.to_vec();
        sorted.sort_unstable_by_key(|&item| self.place(item));
        sorted
    }

    /// Moves `order` towards the favoured one without changing its cost, until no one item can
    /// come closer for free.
    pub fn settle(&self, margins: &Margins, order: &mut [Item], stop: &Stop) {
        if self.places.is_empty() {
            return;
        }
        self.interleave(margins, order);
        let (items, mut given) = (self.sorted(order), places_in(order));
        for _ in 0..MOST_PASSES {
            let in_time = items.iter().take_while(|_| !stop.is_due());
            let moved = in_time.filter(|&&item| self.move_closer(margins, order, &mut given, item));
            if moved.count() == 0 {
                return;
            }
        }
    }

    /// Keeps the order of every pair that has a margin, and otherwise always takes the most
    /// favoured item next. So it does not matter in what order unrelated components came.
    pub(crate) fn interleave(&self, margins: &Margins, order: &mut [Item]) {
        if self.places.is_empty() || order.windows(2).all(|pair| margins.get(pair[0], pair[1]) != 0)
        {
            return;
        }
        let (given, favoured) = (places_in(order), self.sorted(order));
        let earlier = |item: Item| {
            let (others, own) = (margins.row(item).iter().zip(&given), given[usize::from(item)]);
            in_vectors(|| {
                others.map(|(&margin, &place)| Item::from(margin != 0 && place < own)).sum()
            })
        };
        let mut waits_for: Vec<Item> = margins.items().map(earlier).collect();
        for slot in order {
            let ready = waits_for.iter().zip(&self.places);
            let key = |(&waits, &place): (&Item, &Item)| if waits == 0 { place } else { Item::MAX };
            *slot = favoured[usize::from(in_vectors(|| ready.map(key).fold(Item::MAX, Item::min)))];
            // A placed item never counts down to 0 again, since it has fewer than n neighbours.
            waits_for[usize::from(*slot)] = Item::MAX;
            let others = waits_for.iter_mut().zip(margins.row(*slot));
            in_vectors(|| others.for_each(|(waits, &margin)| *waits -= Item::from(margin != 0)));
        }
    }

    /// Makes the item's zero-cost move that most reduces the Kendall distance to the favoured
    /// order, and returns whether there was one.
    ///
    /// `given` holds each item's place in `order`.
    fn move_closer(
        &self,
        margins: &Margins,
        order: &mut [Item],
        given: &mut [Item],
        item: Item,
    ) -> bool {
        let (row, own, start) = (margins.row(item), self.place(item), given[usize::from(item)]);
        // A move can win back only the majorities that the order goes against, so it need not be
        // followed once it has cost more than those.
        let others = row.iter().zip(&*given);
        let against = |(&margin, &place): (&Cost, &Item)| {
            (if place < start { margin } else { -margin }).max(0)
        };
        let recoverable: Cost = in_vectors(|| others.map(against).sum());
        let from = usize::from(start);
        let mut best = (0, from);
        let mut pass = |(cost, closer): &mut (Cost, i32), to: usize, direction: i32| {
            let other = usize::from(order[to]);
            *cost += Cost::from(direction) * row[other];
            *closer += if self.places[other] < own { direction } else { -direction };
            if *cost == 0 && *closer > best.0 {
                best = (*closer, to);
            }
            *cost <= recoverable
        };
        let (mut upwards, mut downwards) = ((0, 0), (0, 0));
        (0..from).rev().all(|to| pass(&mut upwards, to, -1));
        (from + 1..order.len()).all(|to| pass(&mut downwards, to, 1));
        let (first, last) = (from.min(best.1), from.max(best.1));
        if best.1 < from {
            order[first..=last].rotate_right(1);
        } else {
            order[first..=last].rotate_left(1);
        }
        (first..=last).for_each(|place| given[usize::from(order[place])] = place as Item);
        best.1 != from
    }
}

fn places_in(order: &[Item]) -> Vec<Item> {
    let mut places = vec![0; order.len()];
    (0..).zip(order).for_each(|(place, &item)| places[usize::from(item)] = place);
    places
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand::seq::SliceRandom;
    use stagewise_permutations::random::stream;

    use super::*;

    #[test]
    fn one_win_ranks_below_a_long_good_record_and_the_uncompared_come_last() {
        let wins = [[0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 18], [0, 0, 2, 0]].concat();
        assert_eq!(by_share_of_wins(4, &wins, f64::from), (vec![2, 1, 3, 0], 3));
    }

    #[test]
    fn settling_keeps_the_cost_and_leaves_no_free_swap_against_the_favoured_order() {
        let mut rng = stream(0, 0);
        for n in (2..14).cycle().take(300) {
            let entry = |cell| if cell % (n + 1) == 0 { 0 } else { rng.random_range(0..8) / 6 };
            let wins: Vec<Cost> = (0..n * n).map(entry).collect();
            let (margins, _) = Margins::from_wins(n, &wins).unwrap();
            let (mut favoured, mut order): (Vec<_>, Vec<_>) =
                margins.items().zip(margins.items()).unzip();
            favoured.shuffle(&mut rng);
            order.shuffle(&mut rng);
            let (tie_break, excess) = (TieBreak::new(&favoured), margins.excess(&order));
            tie_break.settle(&margins, &mut order, &Stop::default());
            assert_eq!(margins.excess(&order), excess);
            assert_eq!(tie_break.sorted(&order), favoured);
            for pair in order.windows(2).filter(|pair| margins.get(pair[0], pair[1]) == 0) {
                assert!(tie_break.place(pair[0]) < tie_break.place(pair[1]));
            }
        }
    }
}
