//! The permanent by dynamic programming over subsets of columns. No term is negative, so none
//! cancels.

use rand::RngExt;
use stagewise_permutations::random::Generator;
use stagewise_permutations::{Stop, Stopped};

const SETS_PER_POLL: usize = 1 << 15;

/// The members of a bit set, in increasing order.
pub fn members(mut set: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        member
    })
}

/// Draws one of the options, in proportion to weights that add up to `total`.
pub fn choose<T>(
    options: impl Iterator<Item = (T, f64)>,
    total: f64,
    rng: &mut Generator,
) -> Option<T> {
    let (mut left, mut chosen) = (total * rng.random::<f64>(), None);
    // If rounding leaves a remainder, the last possible option gets it.
    for (option, weight) in options.filter(|option| option.1 > 0.0) {
        chosen = Some(option);
        left -= weight;
        if left < 0.0 {
            break;
        }
    }
    chosen
}

/// For each set of `k` columns, the total weight of matching the first `k` rows to it.
#[derive(Debug)]
pub struct SubsetSums<'a> {
    n: usize,
    weights: &'a [f64],
    sums: Vec<f64>,
}

impl<'a> SubsetSums<'a> {
    /// O(2ⁿ × n) time and 8 × 2ⁿ bytes.
    pub fn new(n: usize, weights: &'a [f64], stop: &Stop) -> Result<Self, Stopped> {
        let mut table = Self { n, weights, sums: vec![1.0; 1 << n] };
        for set in 1..table.sums.len() {
            if set % SETS_PER_POLL == 0 {
                stop.check()?;
            }
            table.sums[set] = table.last_choices(set).map(|(_, weight)| weight).sum();
        }
        Ok(table)
    }

    /// The permanent.
    pub fn total(&self) -> f64 {
        self.sums[self.sums.len() - 1]
    }

    /// Each edge's probability, by the same recursion backwards.
    pub fn marginals(&self, stop: &Stop) -> Result<Vec<f64>, Stopped> {
        let mut edges = vec![0.0; self.n * self.n];
        // The weight of completing each set, divided by the permanent.
        let mut after = vec![0.0; self.sums.len()];
        after[self.sums.len() - 1] = self.total().recip();
        for set in (1..self.sums.len()).rev() {
            if set % SETS_PER_POLL == 0 {
                stop.check()?;
            }
            let (first, rest) = ((set.count_ones() as usize - 1) * self.n, after[set]);
            for column in members(set) {
                let onwards = self.weights[first + column] * rest;
                after[set ^ 1 << column] += onwards;
                edges[first + column] += onwards * self.sums[set ^ 1 << column];
            }
        }
        Ok(edges)
    }

    /// Draws each row's column.
    pub fn draw(&self, columns: &mut [u16], rng: &mut Generator) {
        let mut set = self.sums.len() - 1;
        for own in columns.iter_mut().rev() {
            let column = choose(self.last_choices(set), self.sums[set], rng).unwrap_or_default();
            *own = column as u16;
            set ^= 1 << column;
        }
    }

    /// The columns that the set's last row may take, each with its share of the set's sum.
    fn last_choices(&self, set: usize) -> impl Iterator<Item = (usize, f64)> {
        let row = &self.weights[(set.count_ones() as usize - 1) * self.n..][..self.n];
        members(set).map(move |column| (column, row[column] * self.sums[set ^ 1 << column]))
    }
}
