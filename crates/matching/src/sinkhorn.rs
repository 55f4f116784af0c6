//! Sinkhorn's scaling of a sparse graph whose nodes may stay single.

use stagewise_permutations::{Stop, Stopped};

use crate::graph::Graph;

/// Scaling ends when no column's factor changes by a larger share.
const TOLERANCE: f64 = 1e-4;

/// The work after which it ends anyway, in edges visited, and the iterations that this may mean.
const MOST_WORK: usize = 100_000_000;
const ITERATIONS: (usize, usize) = (20, 5000);

/// A factor for each column. Each row is then divided by its sum, skip included.
///
/// `load` joins a column's skip with the sum of its edges, and the factors bring that near 1.
/// Nothing that uses them needs more than that they are positive.
pub fn column_factors(
    graph: &Graph,
    load: impl Fn(f64, f64) -> f64,
    stop: &Stop,
) -> Result<Vec<f64>, Stopped> {
    // Each column's factor and sum lie together, as both are read at random.
    let mut columns = vec![(1.0, 0.0); graph.columns()];
    for _ in 0..(MOST_WORK / graph.weights.len()).clamp(ITERATIONS.0, ITERATIONS.1) {
        stop.check()?;
        for (row, skip) in graph.row_skips.iter().enumerate() {
            let sum: f64 = graph.row(row).map(|(column, weight)| weight * columns[column].0).sum();
            let share = (skip + sum).recip();
            graph.row(row).for_each(|(column, weight)| columns[column].1 += weight * share);
        }
        let mut is_settled = true;
        for ((factor, sum), &skip) in columns.iter_mut().zip(&graph.column_skips) {
            let load = load(skip, std::mem::take(sum)).clamp(1e-100, 1e100);
            is_settled &= (load * *factor - 1.0).abs() < TOLERANCE;
            *factor = load.recip();
        }
        if is_settled {
            break;
        }
    }
    Ok(columns.into_iter().map(|column| column.0).collect())
}

/// A row's sum under those factors.
pub fn row_sum(graph: &Graph, factors: &[f64], row: usize) -> f64 {
    graph.row_skips[row] + graph.row(row).map(|(at, weight)| weight * factors[at]).sum::<f64>()
}

/// The graph with each node's weights, skip included, adding up to about 1; a row's exactly.
pub fn balanced(graph: &Graph, stop: &Stop) -> Result<Graph, Stopped> {
    let factors = column_factors(graph, |skip, sum| skip + sum, stop)?;
    let mut scaled = graph.clone();
    for row in 0..graph.rows() {
        let share = row_sum(graph, &factors, row).recip();
        scaled.row_skips[row] *= share;
        for edge in graph.span(row) {
            scaled.weights[edge] *= factors[graph.heads[edge] as usize] * share;
        }
    }
    scaled.column_skips.iter_mut().zip(factors).for_each(|(skip, factor)| *skip *= factor);
    Ok(scaled)
}
