//! An order of one side's nodes that keeps few of the other side's open at once.
//!
//! A node is open from its first neighbour in the order to its last, and holds a slot meanwhile.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::layers::Node;
use crate::NONE;
use crate::graph::Graph;

/// The most sums that a sweep stores: 512 MB.
const MOST_SUMS: usize = 1 << 26;
const MOST_SLOTS: usize = 24;

/// With no more work per edge than this, looking for a better order would cost more than it gains.
const LIGHT_WORK_PER_EDGE: f64 = 200.0;

/// One node of the order.
#[derive(Debug)]
pub struct Step {
    /// Its weights by slot. The nodes that it opens take the top ones.
    pub node: Node,
    /// Its edge to each slot.
    pub edges: Vec<u32>,
    /// The slots that close after it, highest first, each with the weight of staying single. The
    /// slots above one move down.
    pub closed: Vec<(usize, f64)>,
}

#[derive(Debug)]
pub struct Order {
    pub steps: Vec<Step>,
    /// The graph's number of edges.
    pub edges: usize,
    /// About the nanoseconds that the marginals take.
    pub work: f64,
}

impl Order {
    /// The cheapest of a few orders that fit in memory, if any does.
    pub fn new(graph: &Graph) -> Option<Self> {
        let is_light = |order: &Self| order.work <= LIGHT_WORK_PER_EDGE * order.edges as f64;
        let given = Self::along(graph, 0..graph.rows(), |edge| edge as u32);
        if given.as_ref().is_some_and(is_light) {
            return given;
        }
        let other = graph.transposed();
        let source = |edge: usize| other.sources[edge];
        let orders = [
            given,
            Self::along(&other, 0..other.rows(), source),
            Self::along(graph, greedy(graph, &other), |edge| edge as u32),
            Self::along(&other, greedy(&other, graph), source),
        ];
        orders.into_iter().flatten().min_by(|a, b| a.work.total_cmp(&b.work))
    }

    fn along(
        graph: &Graph,
        rows: impl Iterator<Item = usize>,
        source: impl Fn(usize) -> u32,
    ) -> Option<Self> {
        let mut left = vec![0_u32; graph.columns()];
        graph.heads.iter().for_each(|&column| left[column as usize] += 1);
        let mut order = Self { steps: Vec::new(), edges: graph.heads.len(), work: 0.0 };
        let (mut slots, mut sums) = (Vec::<usize>::new(), 0);
        for row in rows {
            sums += 1 << slots.len();
            let (mut weights, mut edges) = (vec![0.0; slots.len()], vec![NONE; slots.len()]);
            for (edge, (column, weight)) in graph.span(row).zip(graph.row(row)) {
                left[column] -= 1;
                if let Some(slot) = slots.iter().position(|&open| open == column) {
                    (weights[slot], edges[slot]) = (weight, source(edge));
                } else if slots.len() == MOST_SLOTS {
                    return None;
                } else {
                    slots.push(column);
                    weights.push(weight);
                    edges.push(source(edge));
                }
            }
            if sums > MOST_SUMS {
                return None;
            }
            order.work += 400.0 + ((graph.span(row).len() + 4) << slots.len()) as f64;
            let closing = slots.iter().enumerate().rev().filter(|&(_, &column)| left[column] == 0);
            let closed =
                closing.map(|(slot, &column)| (slot, graph.column_skips[column])).collect();
            slots.retain(|&column| left[column] > 0);
            let node = Node { weights, skip: graph.row_skips[row] };
            order.steps.push(Step { node, edges, closed });
        }
        Some(order)
    }
}

/// The rows of a connected graph, from one of its ends. Each next one leaves the fewest columns
/// open. They are found as they are asked for, since most orders are given up early.
fn greedy(graph: &Graph, transposed: &Graph) -> impl Iterator<Item = usize> {
    let mut changes: Vec<i32> = (0..graph.rows()).map(|row| graph.span(row).len() as i32).collect();
    let mut left: Vec<usize> = (0..graph.columns()).map(|at| transposed.span(at).len()).collect();
    let start = furthest(graph, transposed, furthest(graph, transposed, 0));
    let mut queue = BinaryHeap::from([(Reverse(changes[start]), 0, start)]);
    let (mut is_done, mut time) = (vec![false; graph.rows()], 0);
    std::iter::from_fn(move || {
        let row = std::iter::from_fn(|| queue.pop()).map(|at| at.2).find(|&row| !is_done[row])?;
        (is_done[row], time) = (true, time + 1);
        for (column, _) in graph.row(row) {
            let opens = left[column] == transposed.span(column).len();
            left[column] -= 1;
            let fall = i32::from(opens) + i32::from(left[column] == 1);
            for (other, _) in transposed.row(column).take_while(|_| fall > 0) {
                changes[other] -= fall;
                queue.extend((!is_done[other]).then_some((Reverse(changes[other]), time, other)));
            }
        }
        Some(row)
    })
}

/// Of the rows that lie furthest from `start`, one with the fewest edges.
fn furthest(graph: &Graph, transposed: &Graph, start: usize) -> usize {
    let (mut has_row, mut has_column) = (vec![false; graph.rows()], vec![false; graph.columns()]);
    let mut level = vec![start];
    has_row[start] = true;
    loop {
        let next: Vec<usize> = (level.iter().flat_map(|&row| graph.row(row)))
            .filter(|&(column, _)| !std::mem::replace(&mut has_column[column], true))
            .flat_map(|(column, _)| transposed.row(column).map(|edge| edge.0))
            .filter(|&row| !std::mem::replace(&mut has_row[row], true))
            .collect();
        if next.is_empty() {
            return level.into_iter().min_by_key(|&row| graph.span(row).len()).unwrap_or(start);
        }
        level = next;
    }
}
