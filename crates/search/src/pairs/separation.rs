//! Finding violated triangle inequalities.
//!
//! A triangle `i < k` and `c` is violated when the cycle `k -> i -> c -> k` weighs more than 2.
//! Every such cycle has a reversed pair `(i, k)` with `c > i`, and few pairs are reversed, so the
//! scan takes each of those and compares two rows. O(reversed pairs × their reach).

use multiversion::multiversion;
use rayon::prelude::*;
use stagewise_codes::Stop;

use crate::Item;

/// Smaller violations are rounding error in `f32`.
const TOLERANCE: f32 = 1e-6;

/// Taking few for each pair spreads the new triangles over the whole problem.
const TRIANGLES_PER_PAIR: usize = 2;

/// Columns compared at once.
const LANES: usize = 32;

/// Reversed pairs in one task, between two polls of the stop signal.
const PAIRS_PER_TASK: usize = 2048;

/// A reversed pair whose triangles are to be scanned.
#[derive(Debug, Clone, Copy)]
pub struct Query {
    /// `i < k`.
    pub items: [Item; 2],
    /// Bit [`Scanner::mark`] of each third item that is already in use with this pair.
    pub in_use: u64,
}

/// The relaxed solution as a dense matrix.
#[derive(Debug, Clone)]
pub struct Scanner {
    /// The length of a row: `n` and enough padding for a whole chunk from any column.
    stride: usize,
    /// `[a][b]` is how far `a` comes before `b`, from 0 to 1.
    before: Vec<f32>,
    /// For each item, one past the last item that it does not wholly precede.
    reach: Vec<usize>,
    /// Varies from scan to scan, to spread ties and collisions of marks.
    salt: u32,
}

impl Scanner {
    /// The matrix of `n` items in index order.
    pub fn new(n: usize) -> Self {
        let stride = n + LANES;
        let mut before = vec![0.0; n * stride];
        for (item, row) in before.chunks_exact_mut(stride).enumerate() {
            row[item + 1..].fill(1.0);
        }
        Self { stride, before, reach: vec![0; n], salt: 0 }
    }

    /// Starts a new scan.
    pub fn reset(&mut self, salt: u32) {
        self.salt = salt;
        self.reach.iter_mut().enumerate().for_each(|(item, reach)| *reach = item);
    }

    /// Records `x` of the pair `i < j`.
    pub fn set(&mut self, [i, j]: [Item; 2], x: f64) {
        let (i, j) = (usize::from(i), usize::from(j));
        self.before[i * self.stride + j] = 1.0 - x as f32;
        self.before[j * self.stride + i] = x as f32;
        self.reach[i] = self.reach[i].max(if x > 0.0 { j + 1 } else { 0 });
    }

    /// The bit that stands for `item` in [`Query::in_use`].
    ///
    /// Past 64 items, some share a bit. That only delays a triangle, as the next scan pairs them
    /// differently, and it is much cheaper than a set of triangles.
    pub fn mark(&self, item: Item) -> u64 {
        let block = u32::from(item / 64).wrapping_mul(self.salt) >> 26;
        1 << ((u32::from(item) + block) % 64)
    }

    /// A few of the more violated triangles of each query, items in increasing order.
    pub fn scan(&self, queries: &[Query], stop: &Stop) -> Vec<[Item; 3]> {
        let task = |queries: &[Query]| {
            if stop.is_due() { Vec::new() } else { scan_pairs(self, queries) }
        };
        if queries.len() <= PAIRS_PER_TASK {
            return task(queries);
        }
        queries.par_chunks(PAIRS_PER_TASK).map(task).collect::<Vec<_>>().concat()
    }
}

// Only subtraction and comparison, so every target finds the same triangles.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn scan_pairs(scanner: &Scanner, queries: &[Query]) -> Vec<[Item; 3]> {
    let mut found = Vec::new();
    for &Query { items: [i, k], in_use } in queries {
        let row =
            |item: Item| &scanner.before[usize::from(item) * scanner.stride..][..scanner.stride];
        let first = usize::from(i) + 1;
        let chunks = (scanner.reach[usize::from(k)] - first).div_ceil(LANES);
        let of_i = row(i)[first..first + chunks * LANES].as_chunks::<LANES>().0;
        let of_k = row(k)[first..first + chunks * LANES].as_chunks::<LANES>().0;
        // The violation is `of_i[c] - of_k[c] - slack`.
        let slack = 1.0 - row(k)[usize::from(i)];

        // Positive floats are ordered as their bits are, and an integer maximum vectorises.
        let mut lanes = [0; LANES];
        for (of_i, of_k) in of_i.iter().zip(of_k) {
            for lane in 0..LANES {
                lanes[lane] = lanes[lane].max((of_i[lane] - of_k[lane]).to_bits() as i32);
            }
        }
        let worst = f32::from_bits(lanes.into_iter().fold(0, i32::max) as u32) - slack;
        if worst <= TOLERANCE {
            continue;
        }

        let threshold = slack + (0.5 * worst).max(TOLERANCE);
        // Many triangles tie, and always taking the first would load the same few pairs.
        let scramble =
            ((u32::from(i) << 16 | u32::from(k)) ^ scanner.salt).wrapping_mul(0x9e37_79b1);
        let scramble = (scramble ^ scramble >> 15).wrapping_mul(0x85eb_ca6b);
        let start = ((scramble >> 16) as usize * chunks) >> 16;
        let turn = (scramble >> 8) % LANES as u32;
        let mut wanted = TRIANGLES_PER_PAIR;
        'pair: for chunk in (start..chunks).chain(0..start) {
            let mut violated = 0u32;
            for lane in 0..LANES {
                violated |= u32::from(of_i[chunk][lane] - of_k[chunk][lane] > threshold) << lane;
            }
            violated = violated.rotate_right(turn);
            while violated != 0 {
                let lane = (violated.trailing_zeros() + turn) as usize % LANES;
                violated &= violated - 1;
                let c = (first + chunk * LANES + lane) as Item;
                if in_use & scanner.mark(c) == 0 {
                    found.push([i, c.min(k), c.max(k)]);
                    wanted -= 1;
                    if wanted == 0 {
                        break 'pair;
                    }
                }
            }
        }
    }
    found
}
