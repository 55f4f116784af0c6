//! A block as a dense square matrix, for the methods that need a permanent.

use stagewise_permutations::Stop;

use crate::NONE;
use crate::graph::Graph;

/// The largest padded matrix.
pub const MAX_PADDED_SIZE: usize = 4000;

const MOST_BALANCING_ITERATIONS: usize = 200;

/// A matrix whose permanent, times the exponential of `log_scale`, is a block's total.
#[derive(Debug, Clone)]
pub struct Square {
    pub n: usize,
    /// Row by row.
    pub weights: Vec<f64>,
    /// Each column's index before any reordering.
    pub columns: Vec<usize>,
    pub log_scale: f64,
}

impl Square {
    /// The number of rows that a block has once it is padded.
    pub fn size(graph: &Graph) -> usize {
        match graph.may_skip() {
            (true, true) => graph.rows() + graph.columns(),
            _ => graph.rows().max(graph.columns()),
        }
    }

    /// If both sides may skip, each row gets a private column. Identical dummy rows or columns then
    /// take the nodes left over, in a number of ways that is the same for every matching.
    pub fn new(graph: &Graph) -> Self {
        let (rows, columns, n) = (graph.rows(), graph.columns(), Self::size(graph));
        let mut weights = vec![0.0; n * n];
        let (real, dummies) = weights.split_at_mut(rows * n);
        for (row, cells) in real.chunks_exact_mut(n).enumerate() {
            graph.row(row).for_each(|(column, weight)| cells[column] = weight);
            if n == rows + columns {
                cells[columns + row] = graph.row_skips[row];
            } else {
                cells[columns..].fill(graph.row_skips[row]);
            }
        }
        for cells in dummies.chunks_exact_mut(n) {
            cells[..columns].copy_from_slice(&graph.column_skips);
            cells[columns..].fill(1.0);
        }
        let dummies = n - if n == rows { columns } else { rows };
        let log_scale = -(2..=dummies).map(|count| (count as f64).ln()).sum::<f64>();
        Self { n, weights, columns: (0..n).collect(), log_scale }
    }

    /// Turns draws of each row's column into draws of the edge of each of the graph's rows.
    pub fn edges_of(&self, graph: &Graph, drawn: &[u16]) -> Vec<u32> {
        let mut edges = vec![NONE; graph.rows() * self.n];
        graph.edges().for_each(|(row, column, _, edge)| {
            edges[row as usize * self.n + column as usize] = edge;
        });
        let edge = |(edges, &column): (&[u32], &u16)| edges[self.columns[usize::from(column)]];
        drawn
            .chunks_exact(self.n)
            .flat_map(|own| edges.chunks_exact(self.n).zip(own).map(edge))
            .collect()
    }

    /// Divides each row by a function of it.
    pub fn divide_rows(&mut self, divisor: impl Fn(&[f64]) -> f64) {
        for row in self.weights.chunks_exact_mut(self.n) {
            let divisor = divisor(row);
            row.iter_mut().for_each(|weight| *weight /= divisor);
            self.log_scale += divisor.ln();
        }
    }

    /// Divides each column by its entry of `divisors`.
    pub fn divide_columns(&mut self, divisors: &[f64]) {
        for row in self.weights.chunks_exact_mut(divisors.len()) {
            row.iter_mut().zip(divisors).for_each(|(weight, divisor)| *weight /= divisor);
        }
        self.log_scale += divisors.iter().map(|divisor| divisor.ln()).sum::<f64>();
    }

    /// Sinkhorn's scaling, until rows and columns all sum to about 1. Any scaling is valid.
    pub fn balance(&mut self, stop: &Stop) {
        for _ in 0..MOST_BALANCING_ITERATIONS {
            self.divide_rows(|row| row.iter().sum());
            let mut sums = vec![0.0; self.n];
            for row in self.weights.chunks_exact(sums.len()) {
                sums.iter_mut().zip(row).for_each(|(sum, weight)| *sum += weight);
            }
            self.divide_columns(&sums);
            if sums.iter().all(|sum| (sum - 1.0).abs() < 1e-3) || stop.is_due() {
                break;
            }
        }
    }

    /// Puts the columns in the given order.
    pub fn reorder_columns(&mut self, order: &[usize]) {
        let rows = self.weights.chunks_exact(order.len());
        self.weights = rows.flat_map(|row| order.iter().map(|&column| row[column])).collect();
        self.columns = order.iter().map(|&column| self.columns[column]).collect();
    }
}
