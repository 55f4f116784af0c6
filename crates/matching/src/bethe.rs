//! The Bethe approximation, by belief propagation (Huang and Jebara, 2009; Vontobel, 2013).

use stagewise_permutations::{Stop, Stopped};

use crate::graph::Graph;

/// Letting any node stay single at this weight changes nothing visible, and keeps the messages of
/// forced edges finite.
const LEAST_SKIP: f64 = 1e-100;

/// Propagation ends when no belief moves by more than this.
const TOLERANCE: f64 = 1e-9;

const EDGES_PER_POLL: usize = 1 << 16;

/// A sum whose largest term stands apart. Taking a term from the whole sum instead would lose all
/// precision where that term dominates.
#[derive(Debug, Clone, Copy)]
struct Sum {
    largest: f64,
    rest: f64,
}

impl Sum {
    fn of(skip: f64) -> Self {
        Self { largest: skip.max(LEAST_SKIP), rest: 0.0 }
    }

    #[inline]
    fn add(&mut self, term: f64) {
        let is_larger = term > self.largest;
        self.rest += if is_larger { self.largest } else { term };
        self.largest = if is_larger { term } else { self.largest };
    }

    #[inline]
    fn without(self, term: f64) -> f64 {
        // The skip is always left, so the floor binds only through rounding.
        let others = self.largest + (self.rest - term);
        (if term == self.largest { self.rest } else { others }).max(LEAST_SKIP)
    }

    fn total(self) -> f64 {
        self.largest + self.rest
    }
}

/// Approximate marginals. They are exact on a tree, and too sure where look-alikes compete.
#[derive(Debug, Default)]
pub struct Beliefs {
    pub log_z: f64,
    pub edges: Vec<f64>,
    /// The probability that each row stays single, and then each column.
    pub singles: Vec<f64>,
    /// The sum of the messages to each column.
    pub column_totals: Vec<f64>,
    /// Whether the last iteration moved nothing.
    pub has_settled: bool,
}

impl Beliefs {
    /// At most `iterations`, of O(edges) each.
    pub fn new(graph: &Graph, iterations: usize, stop: &Stop) -> Result<Self, Stopped> {
        let count = graph.weights.len();
        let mut found = Self { edges: vec![0.0; count], ..Self::default() };
        // The odds that each row sends along each edge, and each column's sum of them: those of
        // the last iteration, and those of this one.
        let mut messages = vec![0.0; count];
        let start = |&skip: &f64| [Sum::of(1.0), Sum::of(skip)];
        let mut columns: Vec<[Sum; 2]> = graph.column_skips.iter().map(start).collect();
        let (mut odds, mut is_last, mut work) = (Vec::new(), iterations <= 1, 0);
        for iteration in 1.. {
            let mut moved: f64 = 0.0;
            for (row, &skip) in graph.row_skips.iter().enumerate() {
                let (messages, mut sum) = (&mut messages[graph.span(row)], Sum::of(skip));
                odds.clear();
                odds.extend(graph.row(row).zip(&*messages).map(|((column, weight), &message)| {
                    let odds = columns[column][0].without(message).recip();
                    sum.add(weight * odds);
                    odds
                }));
                let (share, beliefs) = (sum.total().recip(), &mut found.edges[graph.span(row)]);
                let edges = graph.row(row).zip(&odds).zip(messages.iter_mut().zip(beliefs));
                for (((column, weight), odds), (message, belief)) in edges {
                    *message = weight / sum.without(weight * odds);
                    columns[column][1].add(*message);
                    let change = weight * odds * share - *belief;
                    *belief = weight * odds * share;
                    moved = if change.abs() > moved { change.abs() } else { moved };
                }
                if is_last {
                    // This form of the free energy is stationary in the messages, so its error is
                    // of second order.
                    let overlaps = odds.iter().zip(&*messages).map(|(a, b)| (a * b).ln_1p());
                    found.log_z += sum.total().ln() - overlaps.sum::<f64>();
                    found.singles.push(skip * share);
                }
            }
            for (sums, &skip) in columns.iter_mut().zip(&graph.column_skips) {
                if is_last {
                    found.log_z += sums[1].total().ln();
                    found.singles.push(skip / sums[1].total());
                    found.column_totals.push(sums[1].total());
                }
                *sums = [sums[1], Sum::of(skip)];
            }
            if is_last {
                break;
            }
            found.has_settled = iteration > 1 && moved < TOLERANCE;
            is_last = found.has_settled || iteration + 1 >= iterations;
            work += count;
            if work > EDGES_PER_POLL {
                work = 0;
                stop.check()?;
            }
        }
        Ok(found)
    }
}
