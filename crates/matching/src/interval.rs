//! Proved bounds on a block's log total, which hold however far any iteration has come.

use std::f64::consts::LN_2;
use std::ops::Range;

use stagewise_permutations::{DisjointSets, Stop};

use crate::MatchingError;
use crate::bethe::Beliefs;
use crate::graph::Graph;
use crate::sinkhorn::{balanced, column_factors, row_sum};

/// The shares of Sinkhorn's marginals to mix into Bethe's. They move a point off the boundary.
const MIXTURES: [f64; 5] = [0.0, 1e-6, 1e-3, 0.1, 1.0];

/// Allows for rounding, per node.
const MARGIN: f64 = 1e-9;

/// The lower and the upper bound.
///
/// The Bethe objective of any fractional matching lies below the total (Gurvits, 2011; Lelarge,
/// 2017). Above it lie the product of the scaled row sums and, for perfect matchings, the
/// objective's maximum times `2^(n/2)` (Anari and Rezaei, 2019).
pub fn interval(
    graph: &Graph,
    iterations: usize,
    stop: &Stop,
) -> Result<(f64, f64), MatchingError> {
    let (beliefs, even) = (Beliefs::new(graph, iterations, stop)?, balanced(graph, stop)?);
    // The best matching alone weighs 1.
    let (mut low, mut high) = (0.0, row_bound(graph, stop)?);
    for share in MIXTURES {
        stop.check()?;
        let bethe = beliefs.edges.iter().chain(&beliefs.singles);
        let mixed: Vec<f64> =
            bethe.zip(options(&even)).map(|(a, b)| a + share * (b.2 - a)).collect();
        // The two sides' skips must balance. If one side's cannot fall far enough, the other's rise.
        let (edges, rows) = (graph.weights.len(), graph.weights.len() + graph.rows());
        let mut tries = [0..0, edges..rows, rows..mixed.len()].into_iter();
        let Some(point) = tries.find_map(|kept| made_feasible(graph, mixed.clone(), kept)) else {
            continue;
        };
        low = objective(graph, &point).max(low);
        if share == 0.0 && beliefs.has_settled {
            break;
        }
    }
    if graph.may_skip() == (false, false) {
        high = high.min(most_bethe(graph, &beliefs) + graph.rows() as f64 / 2.0 * LN_2);
    }
    let margin = MARGIN * (graph.rows() + graph.columns()) as f64;
    Ok((low - margin, high + margin))
}

/// The two nodes and the weight of each edge, and then of each skip. Columns count on from the
/// rows, and a skip joins its node to one after the last.
fn options(graph: &Graph) -> impl Iterator<Item = (u32, u32, f64)> {
    let (rows, hub) = (graph.rows() as u32, (graph.rows() + graph.columns()) as u32);
    let skips = (0..).zip(graph.row_skips.iter().chain(&graph.column_skips));
    let edges = graph.edges().map(move |(row, column, weight, _)| (row, rows + column, weight));
    edges.chain(skips.map(move |(node, &skip)| (node, hub, skip)))
}

/// Makes each node's options add up to exactly 1, by changing those on the heaviest spanning tree.
/// The tree avoids the options `kept`. Gives `None` if one would become negative.
fn made_feasible(graph: &Graph, mut point: Vec<f64>, kept: Range<usize>) -> Option<Vec<f64>> {
    let (options, hub): (Vec<_>, _) = (options(graph).collect(), graph.rows() + graph.columns());
    let mut order: Vec<usize> = (0..point.len()).filter(|&at| options[at].2 > 0.0).collect();
    order.sort_by(|a, b| {
        kept.contains(a).cmp(&kept.contains(b)).then(point[*b].total_cmp(&point[*a]))
    });
    // What each node lacks, its number of tree edges, and the XOR of those.
    let (mut nodes, mut sets) = (vec![(1.0, 0, 0); hub + 1], DisjointSets::new(hub + 1));
    for option in order {
        let (a, b, _) = options[option];
        let is_in_tree = sets.join(a, b);
        for end in [a, b] {
            let (lack, degree, edges) = &mut nodes[end as usize];
            if is_in_tree {
                (*degree, *edges) = (*degree + 1, *edges ^ option);
            } else {
                *lack -= point[option];
            }
        }
    }
    for leaf in 0..hub {
        let mut node = leaf;
        while let (lack, 1, option) = nodes[node]
            && node != hub
        {
            (nodes[node].1, point[option]) = (0, lack);
            node ^= (options[option].0 ^ options[option].1) as usize;
            nodes[node] = (nodes[node].0 - lack, nodes[node].1 - 1, nodes[node].2 ^ option);
        }
    }
    point.iter().all(|&share| share >= 0.0).then_some(point)
}

fn objective(graph: &Graph, point: &[f64]) -> f64 {
    let term = |share: f64, weight: f64| {
        if share > 0.0 { share * (weight.ln() - share.ln()) } else { 0.0 }
    };
    let own: f64 = point.iter().zip(options(graph)).map(|(&share, at)| term(share, at.2)).sum();
    own - point[..graph.weights.len()].iter().map(|share| term(1.0 - share, 1.0)).sum::<f64>()
}

/// An upper bound on the Bethe objective over doubly stochastic matrices.
///
/// The objective is concave while each row adds up to 1 (Vontobel, 2013), so its tangent at the
/// beliefs lies above it. Any prices on the columns bound that tangent's maximum.
fn most_bethe(graph: &Graph, beliefs: &Beliefs) -> f64 {
    let prices: Vec<f64> = beliefs.column_totals.iter().map(|total| total.ln()).collect();
    let of_row = |row: usize| {
        let shares =
            beliefs.edges[graph.span(row)].iter().map(|share| share.max(f64::MIN_POSITIVE));
        let total: f64 = shares.clone().sum();
        // The complement of a share near 1 would round to 0.
        let small: f64 = shares.clone().filter(|&share| share < 0.9 * total).sum();
        let (mut constant, mut steepest) = (0.0, f64::NEG_INFINITY);
        for ((column, weight), share) in graph.row(row).zip(shares) {
            let log_rest = (if share < 0.9 * total { total - share } else { small } / total).ln();
            constant += log_rest;
            steepest = steepest.max(weight.ln() - (share / total).ln() - log_rest - prices[column]);
        }
        constant + steepest
    };
    (0..graph.rows()).map(of_row).sum::<f64>() + prices.iter().sum::<f64>()
}

/// Lets the rows choose independently, and each column pay the larger of its skip and its scale.
fn row_bound(graph: &Graph, stop: &Stop) -> Result<f64, MatchingError> {
    let factors = column_factors(graph, f64::max, stop)?;
    let rows: f64 = (0..graph.rows()).map(|row| row_sum(graph, &factors, row).ln()).sum();
    let columns = graph.column_skips.iter().zip(&factors);
    Ok(rows + columns.map(|(skip, factor)| skip.max(factor.recip()).ln()).sum::<f64>())
}
