//! Vectorised insertion search on a dense problem, for a batch of items at once.
//!
//! An item's score at a place is the sum of the earlier items' margins over it. Adding up rows in
//! the ordering's order gives a whole batch of items their scores at every place, with no gathers.

use std::array::from_fn;

use multiversion::multiversion;

use crate::{Item, Margins, Work};

/// Items whose best places are found together.
const BATCH: usize = 32;

type Lanes = [i32; BATCH];

/// Aligned, so that no load straddles two cache lines.
#[derive(Debug, Clone)]
#[repr(align(64))]
struct Row(Lanes);

/// Margins in 32 bits. Large ones are scaled down and truncated, so scores are approximate.
#[derive(Debug, Clone)]
pub struct Tiles {
    n: usize,
    /// `[batch * n + a][lane]` is the margin of `a` over item `batch * BATCH + lane`.
    rows: Vec<Row>,
}

/// A local optimum: an ordering that no single insertion improves.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    pub order: Vec<Item>,
    pub place: Vec<Item>,
    /// The margins that it agrees with, minus those that it goes against. Higher is better.
    pub score: i64,
}

impl Member {
    /// Spearman's footrule.
    pub fn distance(&self, other: &Self) -> u32 {
        self.place.iter().zip(&other.place).map(|(&a, &b)| u32::from(a.abs_diff(b))).sum()
    }
}

impl Tiles {
    pub fn new(margins: &Margins) -> Self {
        let n = margins.n();
        let weight = |item| margins.row(item).iter().map(|margin| margin.abs()).sum();
        let heaviest: i64 = margins.items().map(weight).max().unwrap_or(0);
        let divisor = heaviest / (1 << 30) + 1;
        let row = |index: usize| {
            let margins = &margins.row((index % n) as Item)[index / n * BATCH..];
            Row(from_fn(|lane| margins.get(lane).map_or(0, |margin| (margin / divisor) as i32)))
        };
        Self { n, rows: (0..n * n.div_ceil(BATCH)).map(row).collect() }
    }

    pub fn n(&self) -> usize {
        self.n
    }

    /// Moves items to their best places until none gains.
    pub fn descend(&self, order: Vec<Item>) -> (Member, Work) {
        descend_in_vectors(self, order)
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn descend_in_vectors(tiles: &Tiles, order: Vec<Item>) -> (Member, Work) {
    descend(tiles, order)
}

#[inline(always)]
fn descend(tiles: &Tiles, mut order: Vec<Item>) -> (Member, Work) {
    let (n, batches) = (tiles.n, tiles.n.div_ceil(BATCH));
    let mut place: Vec<Item> = vec![0; n];
    (0..).zip(&order).for_each(|(position, &item)| place[usize::from(item)] = position);
    let tile = |batch: usize| &tiles.rows[batch * n..][..n];
    let mut scores = vec![0; batches];
    // `settled` counts consecutive batches in which nothing has moved.
    let (mut settled, mut work) = (0, 8 * n);
    for batch in (0..batches).cycle() {
        if settled == batches {
            break;
        }
        settled += 1;
        work += 4 * n;
        let (rows, first) = (tile(batch), batch * BATCH);
        let (best, ends) = best_places(rows, &order);
        scores[batch] = best.iter().map(|&score| i64::from(score)).sum();
        // Earlier moves in the batch shift the places, so each target is named by the item before
        // it.
        let after: [_; BATCH] =
            from_fn(|lane| (ends[lane] as usize).checked_sub(1).map(|position| order[position]));
        for (lane, item) in (first..n.min(first + BATCH)).enumerate() {
            let from = usize::from(place[item]);
            let end = after[lane].map_or(0, |other| usize::from(place[usize::from(other)]) + 1);
            if end == from || end == from + 1 {
                continue;
            }
            let (passed, to, sign) =
                if end < from { (end..from, end, -1) } else { (from + 1..end, end - 1, 1) };
            let over = |&other: &Item| rows[usize::from(other)].0[lane];
            if sign * order[passed.clone()].iter().map(over).sum::<i32>() > 0 {
                settled = 0;
                work += 60 + passed.len();
                order.copy_within(passed.clone(), passed.start.wrapping_add_signed(-sign as isize));
                order[to] = item as Item;
                let (low, span) = (passed.start as Item, passed.len() as Item);
                for position in &mut place {
                    *position = position.wrapping_sub(if position.wrapping_sub(low) < span {
                        sign as Item
                    } else {
                        0
                    });
                }
                place[item] = to as Item;
            }
        }
    }
    (Member { order, place, score: scores.iter().sum() }, work as Work)
}

/// Each item's best score, and how many items come before the first place that attains it.
#[inline(always)]
fn best_places(rows: &[Row], order: &[Item]) -> (Lanes, Lanes) {
    let (mut score, mut best, mut ends) = ([0; BATCH], [0; BATCH], [0; BATCH]);
    for (end, &item) in (1..).zip(order) {
        let row = &rows[usize::from(item)].0;
        for lane in 0..BATCH {
            score[lane] += row[lane];
            ends[lane] = ends[lane].max(if score[lane] > best[lane] { end } else { 0 });
            best[lane] = best[lane].max(score[lane]);
        }
    }
    (best, ends)
}

#[test]
fn vector_and_scalar_descents_agree_and_leave_no_move_that_gains() {
    use rand::RngExt;

    for n in [2, 31, 32, 33, 100] {
        let mut rng = stagewise_permutations::random::stream(n as u64, 0);
        let wins: Vec<i64> = (0..n * n).map(|_| rng.random_range(0..50)).collect();
        let margins = Margins::from_wins(n, &wins).unwrap().0;
        let (tiles, start) = (Tiles::new(&margins), || margins.items().collect());
        let (member, work) = tiles.descend(start());
        assert_eq!(descend(&tiles, start()), (member.clone(), work));
        let excess = margins.excess(&member.order);
        for (from, to) in (0..n * n).map(|cell| (cell / n, cell % n)) {
            let mut moved = member.order.clone();
            let item = moved.remove(from);
            moved.insert(to, item);
            assert!(margins.excess(&moved) >= excess);
        }
    }
}
