//! Bit sets of items, and sums of matrix rows over them.

use multiversion::multiversion;

use crate::Item;

/// The set of all `n` items.
pub fn full_set(n: usize) -> Vec<u64> {
    (0..n).step_by(64).map(|first| u64::MAX >> (64 - (n - first).min(64))).collect()
}

/// Adds `item` if it is absent, and removes it if it is present.
pub fn toggle(set: &mut [u64], item: Item) {
    set[usize::from(item) / 64] ^= 1 << (item % 64);
}

/// The number of members.
pub fn size(set: &[u64]) -> usize {
    set.iter().map(|word| word.count_ones() as usize).sum()
}

/// Calls `visit` with each member, in increasing order.
#[inline(always)]
pub fn for_members(set: &[u64], mut visit: impl FnMut(usize)) {
    for (word, mut bits) in set.iter().copied().enumerate() {
        while bits != 0 {
            visit(64 * word + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    }
}

/// Sums any subset of a square matrix's rows, from one lookup table per group of rows.
#[derive(Debug, Clone)]
pub struct RowSums {
    n: usize,
    /// Rows in one table; it divides 64.
    bits: usize,
    /// For each group of rows and each subset of the group, a sum of `n` entries.
    tables: Vec<f64>,
}

impl RowSums {
    /// Tabulates the row-major `matrix`, in groups small enough for the tables to stay in cache.
    pub fn new(n: usize, matrix: &[f64]) -> Self {
        let bits = if (13..=64).contains(&n) { 8 } else { 4 };
        let mut tables = vec![0.0; (n.div_ceil(bits) << bits) * n];
        for (table, rows) in tables.chunks_mut(n << bits).zip(matrix.chunks(bits * n)) {
            for subset in 1..1usize << (rows.len() / n) {
                let (row, others) = (subset.trailing_zeros() as usize, subset & (subset - 1));
                for column in 0..n {
                    table[subset * n + column] =
                        table[others * n + column] + rows[row * n + column];
                }
            }
        }
        Self { n, bits, tables }
    }

    /// Sets `sums` to the sum of the rows in `set`.
    pub fn sum(&self, set: &[u64], sums: &mut [f64]) {
        sum_rows(self, set, &mut sums[..self.n]);
    }
}

// Each sum adds the same terms in the same order on every target.
#[multiversion(targets("x86_64+avx2"))]
fn sum_rows(rows: &RowSums, set: &[u64], sums: &mut [f64]) {
    let RowSums { n, bits, ref tables } = *rows;
    sums.fill(0.0);
    let (mut first, mut table) = (0, 0);
    while first < n {
        let subset = (set[first / 64] >> (first % 64)) as usize & ((1 << bits) - 1);
        if subset != 0 {
            let row = &tables[(table + subset) * n..][..n];
            sums.iter_mut().zip(row).for_each(|(sum, entry)| *sum += entry);
        }
        first += bits;
        table += 1 << bits;
    }
}
