//! Rejection sampling of perfect matchings. Each accepted pass is an exact sample.

use rand::RngExt;
use stagewise_permutations::random::Generator;
use stagewise_permutations::{Stop, Stopped};

use super::RowBound;
use crate::exact::layers::{Layers, Node};
use crate::square::Square;

/// A row with no weight left has this factor instead of 0, to avoid division by zero.
const LEAST_FACTOR: f64 = 1e-100;

/// Assigns each column in turn to a row, in proportion to the bound on the remaining subproblem,
/// and rejects with the probability left over. A pass is accepted with probability
/// `permanent / bound`.
#[derive(Debug)]
pub struct Rejection<'a> {
    square: &'a Square,
    factors: Vec<f64>,
    /// By column and row: the ratio of the row's factor without the column to that with it, and the
    /// entry divided by the former. With these, a pass needs no logarithm or division.
    steps: Vec<(f64, f64)>,
    /// The first columns, treated exactly: deep rejection (Harviainen, Röyskö and Koivisto, 2021).
    deep: Option<Layers>,
    depth: usize,
}

impl<'a> Rejection<'a> {
    /// For a square that `bound` has prepared.
    pub fn new(square: &'a Square, bound: RowBound) -> Self {
        let n = square.n;
        let factors: Vec<f64> =
            bound.factors(square).into_iter().map(|factor| factor.max(LEAST_FACTOR)).collect();
        let step = |cell: usize| {
            (
                factors[cell + n] / factors[cell],
                square.weights[cell % n * n + cell / n] / factors[cell + n],
            )
        };
        Self { square, steps: (0..n * n).map(step).collect(), factors, deep: None, depth: 0 }
    }

    /// The number of columns treated exactly.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Treats the first `depth` columns exactly, in 8 × n × 2^depth bytes.
    pub fn deepen(&mut self, depth: usize, stop: &Stop) -> Result<(), Stopped> {
        let n = self.square.n;
        // Dividing each row by its whole factor keeps the sums near 1.
        let node = |(row, weights): (usize, &[f64])| Node {
            weights: weights[..depth].iter().map(|weight| weight / self.factors[row]).collect(),
            skip: self.factors[depth * n + row] / self.factors[row],
        };
        let nodes = self.square.weights.chunks_exact(n).enumerate().map(node).collect();
        (self.deep, self.depth) = (None, 0);
        (self.deep, self.depth) = (Some(Layers::new(depth, nodes, stop)?), depth);
        Ok(())
    }

    /// The logarithm of the bound, without the square's scale.
    pub fn log_bound(&self) -> f64 {
        let shallow: f64 = self.factors[..self.square.n].iter().map(|factor| factor.ln()).sum();
        shallow + self.deep.as_ref().map_or(0.0, |deep| deep.total().ln())
    }

    /// Writes each row's column if the pass is accepted. `left` is scratch space, and `work` grows
    /// by about the nanoseconds that the pass takes.
    pub fn pass(
        &self,
        columns: &mut [u16],
        left: &mut Vec<u16>,
        work: &mut u64,
        rng: &mut Generator,
    ) -> bool {
        let n = columns.len();
        left.clear();
        match &self.deep {
            None => left.extend(0..n as u16),
            Some(deep) => {
                *work += (n * 2 * self.depth) as u64;
                deep.draw(rng, |row, column| match column {
                    Some(column) => columns[row] = column as u16,
                    None => left.push(row as u16),
                });
            }
        }
        for (column, steps) in self.steps.chunks_exact(n).enumerate().skip(self.depth) {
            *work += 10 + 2 * left.len() as u64;
            let shrink: f64 = left.iter().map(|&row| steps[usize::from(row)].0).product();
            let mut rest = rng.random::<f64>();
            let takes = |row: &u16| {
                rest -= shrink * steps[usize::from(*row)].1;
                rest < 0.0
            };
            let Some(index) = left.iter().position(takes) else { return false };
            columns[usize::from(left.swap_remove(index))] = column as u16;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use stagewise_permutations::random::stream;

    use super::*;
    use crate::exact::subsets::SubsetSums;

    /// The samples are exact only if no step's probabilities add up to more than 1.
    #[test]
    fn both_bounds_nest_on_every_set_of_rows() {
        let mut rng = stream(0, 0);
        for case in 0..400 {
            let n = 2 + case % 7;
            let power = [0, 1, 3, 20][case % 4];
            let mut entry = |cell: usize| {
                rng.random::<f64>().powi(power)
                    * f64::from(cell.is_multiple_of(n + 1) || rng.random_bool(0.7))
            };
            let weights = (0..n * n).map(&mut entry).collect();
            let mut square = Square { weights, n, columns: (0..n).collect(), log_scale: 0.0 };
            square.divide_rows(|row| row.iter().copied().fold(0.0, f64::max));
            for bound in [RowBound::HuberLaw, RowBound::Sorted] {
                let sampler = Rejection::new(&square, bound);
                let sums = SubsetSums::new(n, &square.weights, &Stop::default()).unwrap();
                assert!(sampler.log_bound() >= sums.total().ln() - 1e-9);
                for set in 1..1usize << n {
                    let column = n - set.count_ones() as usize;
                    let steps = || {
                        crate::exact::subsets::members(set)
                            .map(|row| sampler.steps[column * n + row])
                    };
                    let alive = crate::exact::subsets::members(set)
                        .all(|row| sampler.factors[column * n + row] > 1e-60);
                    let total = steps().map(|step| step.0).product::<f64>()
                        * steps().map(|step| step.1).sum::<f64>();
                    assert!(!alive || total <= 1.0 + 1e-12, "{bound:?}: {total}");
                }
            }
        }
    }
}
