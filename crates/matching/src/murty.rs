//! The heaviest matchings in order, by Murty's partition (1968).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use stagewise_permutations::Stop;

use crate::assignment::{Assignment, Least, Paths, picks};
use crate::graph::Graph;
use crate::{MatchingError, NONE, Problem};

/// The best of the matchings that keep the rows before `first`, and deny that row some columns.
struct Part {
    best: Assignment,
    log_weight: f64,
    first: usize,
    banned: Vec<u32>,
}

impl Part {
    /// The columns denied to `row` in the subpart where it is the first row to differ.
    fn bans(&self, row: usize) -> Vec<u32> {
        let inherited = if row == self.first { &self.banned[..] } else { &[] };
        [inherited, &[self.best.own[row].column]].concat()
    }

    /// At least this much is lost in that subpart.
    fn least_loss(&self, graph: &Graph, row: usize) -> f64 {
        let own = self.best.own[row];
        let others = picks(graph, row).filter(|pick| pick.column != own.column);
        let next = others.map(|pick| self.best.surplus(pick)).fold(f64::NEG_INFINITY, f64::max);
        self.best.surplus(own) - next
    }
}

/// A subpart in the queue. It is searched only once its bound comes first.
#[derive(Clone, Copy)]
struct Candidate {
    part: u32,
    row: u32,
    is_searched: bool,
}

/// Up to `count` matchings, best first: each row's edge or [`NONE`], and their log weights.
pub fn best(
    problem: &Problem,
    count: usize,
    stop: &Stop,
) -> Result<(Vec<u32>, Vec<f64>), MatchingError> {
    let graph = problem.graph();
    let best = Assignment::solve(&graph, stop)?;
    let mut paths = Paths::new(&best);
    let mut parts = vec![Part { log_weight: best.log_weight(), best, first: 0, banned: vec![] }];
    let mut queue = BinaryHeap::new();
    // The least keys that searches have found. Once there are enough, no larger one can be needed.
    let mut least = BinaryHeap::<Reverse<Least<()>>>::new();
    'parts: while parts.len() < count {
        stop.check()?;
        let (part, newest) = (parts.len() as u32 - 1, &parts[parts.len() - 1]);
        let bounded = |row: usize| {
            let key = newest.least_loss(&graph, row) - newest.log_weight;
            let candidate = Candidate { part, row: row as u32, is_searched: false };
            key.is_finite().then_some(Least(key, candidate))
        };
        queue.extend((newest.first..graph.rows()).filter_map(bounded));
        while let Some(Least(_, candidate)) = queue.pop() {
            paths.poll(stop)?;
            let (parent, row) = (&parts[candidate.part as usize], candidate.row as usize);
            let banned = parent.bans(row);
            let cutoff =
                least.peek().filter(|_| least.len() + 1 >= count && !candidate.is_searched);
            let limit = cutoff.map_or(f64::INFINITY, |key| key.0.0 + parent.log_weight);
            let Some(loss) = paths.search(&graph, &parent.best, row, &banned, limit) else {
                continue;
            };
            let key = loss - parent.log_weight;
            if !candidate.is_searched {
                least.push(Reverse(Least(key, ())));
                if least.len() >= count {
                    least.pop();
                }
            }
            if candidate.is_searched || queue.peek().is_none_or(|next| key <= next.0) {
                let mut best = parent.best.clone();
                paths.apply(&graph, &mut best);
                parts.push(Part { log_weight: best.log_weight(), best, first: row, banned });
                continue 'parts;
            }
            queue.push(Least(key, Candidate { is_searched: true, ..candidate }));
        }
        break;
    }
    // Rounding can put a sum a little above the one before it.
    parts.sort_by(|a, b| b.log_weight.total_cmp(&a.log_weight));
    let mut edges = vec![NONE; parts.len() * problem.rows];
    for (matching, part) in edges.chunks_exact_mut(problem.rows.max(1)).zip(&parts) {
        for pick in part.best.own.iter().filter(|pick| pick.edge != NONE) {
            let edge = graph.sources[pick.edge as usize];
            matching[problem.row_of(edge)] = edge;
        }
    }
    Ok((edges, parts.iter().map(|part| part.log_weight).collect()))
}
