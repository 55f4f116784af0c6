//! A weighted bipartite graph, as compressed rows.

use std::ops::Range;

/// An edge's row, column, weight and source.
pub type Edge = (u32, u32, f64, u32);

/// Edges and the weights of leaving nodes single. Its user says whether they are logarithms.
#[derive(Debug, Clone, Default)]
pub struct Graph {
    /// Where each row's edges start, and then their number.
    starts: Vec<u32>,
    /// Each edge's column.
    pub heads: Vec<u32>,
    pub weights: Vec<f64>,
    /// Each edge's index in what the graph was made from.
    pub sources: Vec<u32>,
    pub row_skips: Vec<f64>,
    pub column_skips: Vec<f64>,
}

impl Graph {
    /// Sorts the edges by row, and otherwise keeps their order.
    pub fn new(
        row_skips: Vec<f64>,
        column_skips: Vec<f64>,
        edges: impl Iterator<Item = Edge> + Clone,
    ) -> Self {
        // Counting one place too far lets the second pass turn each start into the next.
        let mut starts = vec![0; row_skips.len() + 2];
        edges.clone().for_each(|(row, ..)| starts[row as usize + 2] += 1);
        (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        let count = starts.pop().unwrap_or_default() as usize;
        let (mut heads, mut weights, mut sources) =
            (vec![0; count], vec![0.0; count], vec![0; count]);
        edges.for_each(|(row, column, weight, source)| {
            let edge = starts[row as usize + 1] as usize;
            starts[row as usize + 1] += 1;
            (heads[edge], weights[edge], sources[edge]) = (column, weight, source);
        });
        Self { starts, heads, weights, sources, row_skips, column_skips }
    }

    pub fn rows(&self) -> usize {
        self.row_skips.len()
    }

    pub fn columns(&self) -> usize {
        self.column_skips.len()
    }

    /// The indices of a row's edges.
    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }

    /// A row's columns, with the weights of its edges to them.
    #[inline]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let heads = self.heads[self.span(row)].iter().map(|&column| column as usize);
        heads.zip(self.weights[self.span(row)].iter().copied())
    }

    /// Every edge, with its own index as its source.
    pub fn edges(&self) -> impl Iterator<Item = Edge> + Clone {
        (0..self.rows()).flat_map(move |row| {
            self.span(row)
                .map(move |edge| (row as u32, self.heads[edge], self.weights[edge], edge as u32))
        })
    }

    /// The same graph with its sides exchanged. Its sources are this one's edges.
    pub fn transposed(&self) -> Self {
        let edges = self.edges().map(|(row, column, weight, edge)| (column, row, weight, edge));
        Self::new(self.column_skips.clone(), self.row_skips.clone(), edges)
    }

    /// Whether any row, and whether any column, may stay single. Weights are not logarithms.
    pub fn may_skip(&self) -> (bool, bool) {
        let any = |skips: &[f64]| skips.iter().any(|&skip| skip > 0.0);
        (any(&self.row_skips), any(&self.column_skips))
    }
}
