//! Scaling a problem so that its weights are safe to exponentiate, and splitting it into blocks.

use stagewise_permutations::{DisjointSets, Stop, strong_components};

use crate::assignment::Assignment;
use crate::graph::Graph;
use crate::{MatchingError, NONE, Problem};

/// Every weight is at most 1, and the best matching's is exactly 1.
///
/// The total is then at least 1, and a weight that underflows is too small to matter.
#[derive(Debug, Clone)]
pub struct Block {
    /// Its sources are the problem's edges.
    pub graph: Graph,
    /// Each row's edge in the best matching, or [`NONE`].
    pub best: Vec<u32>,
}

impl Block {
    /// The whole problem, scaled by the duals of its assignment problem, and the logarithm of the
    /// factor that this takes out of every matching's weight.
    pub fn scaled(problem: &Problem, stop: &Stop) -> Result<(Self, f64), MatchingError> {
        let mut graph = problem.graph();
        let assignment = Assignment::solve(&graph, stop)?;
        let scale = |weight: &mut f64, price: f64| *weight = (*weight - price).min(0.0).exp();
        for (row, &own) in assignment.own.iter().enumerate() {
            let surplus = assignment.surplus(own);
            for edge in graph.span(row) {
                let price = assignment.prices[graph.heads[edge] as usize];
                scale(&mut graph.weights[edge], surplus + price);
            }
            scale(&mut graph.row_skips[row], surplus);
            // With huge log weights, rounding alone could make the best matching vanish.
            *graph.weights.get_mut(own.edge as usize).unwrap_or(&mut graph.row_skips[row]) = 1.0;
        }
        let prices = graph.column_skips.iter_mut().zip(&assignment.prices);
        prices.for_each(|(skip, &price)| scale(skip, price));
        let best = assignment.own.iter().map(|pick| pick.edge).collect();
        Ok((Self { graph, best }, assignment.log_weight()))
    }

    /// Whether it has only one matching.
    pub fn is_forced(&self) -> bool {
        self.graph.weights.len() <= 1 && self.graph.may_skip() == (false, false)
    }

    /// Whether there is nothing to split off or to remove.
    pub fn is_complete(&self) -> bool {
        let Graph { weights, row_skips, column_skips, .. } = &self.graph;
        let all = |values: &[f64]| values.iter().all(|&value| value > 0.0);
        let (rows_skip, columns_skip) = self.graph.may_skip();
        !weights.is_empty()
            && weights.len() == row_skips.len() * column_skips.len()
            && all(weights)
            && (!columns_skip || all(column_skips))
            && (!rows_skip || (all(row_skips) && columns_skip))
    }

    pub fn too_large(&self) -> MatchingError {
        MatchingError::TooLarge(self.graph.rows(), self.graph.columns())
    }

    /// Sets to 0 the weight of each edge and skip that no matching holds.
    ///
    /// The others lie on an alternating cycle of the best matching. In the graph of displacements,
    /// a row leads to the owners of its columns, and one hub stands for all that is single or free.
    fn remove_impossible(&mut self) {
        let Self { graph, best } = self;
        if graph.row_skips.iter().chain(&graph.column_skips).all(|&skip| skip > 0.0) {
            return;
        }
        let hub = graph.rows() as u32;
        let mut owners = vec![hub; graph.columns()];
        let own_column = |row: usize| graph.heads.get(best[row] as usize).map(|&own| own as usize);
        for row in 0..graph.rows() {
            own_column(row).into_iter().for_each(|column| owners[column] = row as u32);
        }
        let arc = |node: u32, index: usize| {
            if node == hub {
                let may_leave =
                    |row| own_column(row).is_none_or(|own| graph.column_skips[own] > 0.0);
                return (index < graph.rows()).then(|| may_leave(index).then_some(index as u32));
            }
            let span = graph.span(node as usize);
            let edge = span.start + index;
            if edge < span.end {
                return Some(
                    (graph.weights[edge] > 0.0).then(|| owners[graph.heads[edge] as usize]),
                );
            }
            (edge == span.end).then(|| (graph.row_skips[node as usize] > 0.0).then_some(hub))
        };
        let mut labels = vec![0; graph.rows() + 1];
        strong_components(labels.len(), arc, |members| {
            members.iter().for_each(|&member| labels[member as usize] = members[0]);
        });
        let keep_if_joined = |weight: &mut f64, a: u32, b: u32| {
            *weight *= f64::from(labels[a as usize] == labels[b as usize]);
        };
        for row in 0..hub {
            for edge in graph.span(row as usize) {
                keep_if_joined(&mut graph.weights[edge], row, owners[graph.heads[edge] as usize]);
            }
            keep_if_joined(&mut graph.row_skips[row as usize], row, hub);
        }
        for (skip, &owner) in graph.column_skips.iter_mut().zip(&owners) {
            keep_if_joined(skip, owner, hub);
        }
    }
}

/// The independent blocks of a scaled problem, which are built one at a time to save memory.
///
/// In each, every edge and every skip of positive weight is part of some matching. The problem's
/// total is the product of theirs.
#[derive(Debug)]
pub struct Blocks {
    whole: Block,
    /// The rows that have an edge, block by block.
    rows: Vec<u32>,
    /// Where each block's rows start, and then their number.
    starts: Vec<u32>,
    /// Each column's index in its block, and each block's number of columns.
    places: Vec<u32>,
    widths: Vec<u32>,
}

impl Blocks {
    pub fn new(mut whole: Block) -> Self {
        whole.remove_impossible();
        let graph = &whole.graph;
        let mut sets = DisjointSets::new(graph.rows());
        // The first row that has an edge to each column.
        let mut firsts = vec![NONE; graph.columns()];
        let mut rows = Vec::with_capacity(graph.rows());
        for row in 0..graph.rows() as u32 {
            for (column, _) in graph.row(row as usize).filter(|edge| edge.1 > 0.0) {
                firsts[column] = firsts[column].min(row);
                sets.join(firsts[column], row);
                rows.extend((rows.last() != Some(&row)).then_some(row));
            }
        }
        let labels = sets.labels();
        rows.sort_by_key(|&row| labels[row as usize]);
        let mut counts = vec![0; graph.rows()];
        let place = |first: u32| {
            let count = &mut counts[*labels.get(first as usize)? as usize];
            Some(std::mem::replace(count, *count + 1))
        };
        let places = firsts.into_iter().map(place).map(|place| place.unwrap_or(NONE)).collect();
        let (mut starts, mut widths) = (vec![0], Vec::new());
        for block in rows.chunk_by(|&a, &b| labels[a as usize] == labels[b as usize]) {
            starts.push(starts[starts.len() - 1] + block.len() as u32);
            widths.push(counts[labels[block[0] as usize] as usize]);
        }
        Self { whole, rows, starts, places, widths }
    }

    pub fn count(&self) -> usize {
        self.widths.len()
    }

    pub fn get(&self, index: usize) -> Block {
        let whole = &self.whole.graph;
        let rows = &self.rows[self.starts[index] as usize..self.starts[index + 1] as usize];
        let edges = (0..).zip(rows).flat_map(|(place, &row)| {
            whole.span(row as usize).filter(|&edge| whole.weights[edge] > 0.0).map(move |edge| {
                (place, self.places[whole.heads[edge] as usize], whole.weights[edge], edge as u32)
            })
        });
        let row_skips = rows.iter().map(|&row| whole.row_skips[row as usize]).collect();
        let mut graph = Graph::new(row_skips, vec![0.0; self.widths[index] as usize], edges);
        let mut best = vec![NONE; rows.len()];
        for (place, &row) in rows.iter().enumerate() {
            for edge in graph.span(place) {
                let source = graph.sources[edge];
                if source == self.whole.best[row as usize] {
                    best[place] = edge as u32;
                }
                let skip = whole.column_skips[whole.heads[source as usize] as usize];
                graph.column_skips[graph.heads[edge] as usize] = skip;
                graph.sources[edge] = whole.sources[source as usize];
            }
        }
        Block { graph, best }
    }
}
