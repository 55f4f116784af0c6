//! The heaviest matching and its dual prices, by shortest augmenting paths.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use stagewise_permutations::Stop;

use crate::graph::Graph;
use crate::{MatchingError, NONE};

const EDGES_PER_POLL: usize = 1 << 16;

/// One way to settle a row. A row that may stay single has a private column after the real ones,
/// which it takes by the edge [`NONE`].
#[derive(Debug, Clone, Copy)]
pub struct Pick {
    pub edge: u32,
    pub column: u32,
    pub log_weight: f64,
}

const UNSETTLED: Pick = Pick { edge: NONE, column: NONE, log_weight: 0.0 };

/// All the ways to settle a row of a graph of log weights.
#[inline]
pub fn picks(graph: &Graph, row: usize) -> impl Iterator<Item = Pick> {
    let pick = |(edge, (column, log_weight)): (usize, (usize, f64))| Pick {
        edge: edge as u32,
        column: column as u32,
        log_weight,
    };
    let (column, log_weight) = ((graph.columns() + row) as u32, graph.row_skips[row]);
    let single =
        (log_weight > f64::NEG_INFINITY).then_some(Pick { edge: NONE, column, log_weight });
    graph.span(row).zip(graph.row(row)).map(pick).chain(single)
}

/// A heaviest matching: each row has the pick whose log weight most exceeds its column's price.
/// Free columns cost least, and all the same.
#[derive(Debug, Clone)]
pub struct Assignment {
    pub own: Vec<Pick>,
    pub prices: Vec<f64>,
    owners: Vec<u32>,
}

impl Assignment {
    /// For a graph of log weights, in which a free column weighs 1. Free columns then cost 0.
    pub fn solve(graph: &Graph, stop: &Stop) -> Result<Self, MatchingError> {
        let has_private = graph.row_skips.iter().any(|&skip| skip > f64::NEG_INFINITY);
        let width = graph.columns() + if has_private { graph.rows() } else { 0 };
        let mut found = Self {
            own: vec![UNSETTLED; graph.rows()],
            prices: vec![0.0; width],
            owners: vec![NONE; width],
        };
        let mut paths = Paths::new(&found);
        for row in 0..graph.rows() {
            if paths.search(graph, &found, row, &[], f64::INFINITY).is_none() {
                let others = paths.reached.iter().map(|&column| found.owners[column as usize]);
                let mut stuck: Vec<usize> = others.map(|row| row as usize).chain([row]).collect();
                stuck.sort_unstable();
                return Err(MatchingError::NoMatching(stuck));
            }
            paths.apply(graph, &mut found);
            paths.poll(stop)?;
        }
        Ok(found)
    }

    /// By how much a pick's log weight exceeds its column's price.
    #[inline]
    pub fn surplus(&self, pick: Pick) -> f64 {
        pick.log_weight - self.prices[pick.column as usize]
    }

    pub fn log_weight(&self) -> f64 {
        self.own.iter().map(|pick| pick.log_weight).sum()
    }
}

/// Orders a heap by its key, least first.
#[derive(Debug, Clone, Copy)]
pub struct Least<T>(pub f64, pub T);

impl<T> Ord for Least<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.total_cmp(&self.0)
    }
}

impl<T> PartialOrd for Least<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Least<T> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<T> Eq for Least<T> {}

/// The last step of the shortest path known to a column.
#[derive(Debug, Clone, Copy)]
struct Step {
    distance: f64,
    /// The row that takes the column, or [`NONE`] if the column is left free.
    row: u32,
    edge: u32,
}

const UNSEEN: Step = Step { distance: f64::INFINITY, row: NONE, edge: NONE };

/// Dijkstra's search over reduced costs. Its work follows the columns that it sees.
#[derive(Debug)]
pub struct Paths {
    steps: Vec<Step>,
    seen: Vec<u32>,
    reached: Vec<u32>,
    queue: BinaryHeap<Least<u32>>,
    start: usize,
    /// The column where the path ends, and the path's length.
    end: (u32, f64),
    /// The free column that is taken if the path leaves another free.
    entry: u32,
    work: usize,
}

impl Paths {
    pub fn new(assignment: &Assignment) -> Self {
        let width = assignment.prices.len();
        Self {
            steps: vec![UNSEEN; width],
            seen: Vec::with_capacity(width.min(64)),
            reached: Vec::new(),
            queue: BinaryHeap::new(),
            start: 0,
            end: (NONE, 0.0),
            entry: NONE,
            work: 0,
        }
    }

    /// Checks the signal if enough work has been done since the last time.
    pub fn poll(&mut self, stop: &Stop) -> Result<(), MatchingError> {
        if self.work > EDGES_PER_POLL {
            self.work = 0;
            stop.check()?;
        }
        Ok(())
    }

    /// Finds the cheapest way to give `start` a column that is not `banned`, and returns its cost
    /// if that is below `limit`.
    ///
    /// An unsettled row's path ends at any free column. A settled row's path ends at the column
    /// that it gives up, moves no row before it, and costs the log weight that is lost.
    pub fn search(
        &mut self,
        graph: &Graph,
        assignment: &Assignment,
        start: usize,
        banned: &[u32],
        limit: f64,
    ) -> Option<f64> {
        self.seen.drain(..).for_each(|column| self.steps[column as usize] = UNSEEN);
        self.reached.clear();
        self.queue.clear();
        (self.start, self.end, self.entry) = (start, (NONE, limit), NONE);
        let own = assignment.own[start];
        let offset = if own.column == NONE { 0.0 } else { assignment.surplus(own) };
        let allowed = || picks(graph, start).filter(|pick| !banned.contains(&pick.column));
        // The ends first, since they spare the queue every longer path.
        for is_end in [true, false] {
            for pick in allowed() {
                if self.is_end(assignment, pick.column) == is_end {
                    self.offer(assignment, offset - assignment.surplus(pick), start as u32, pick);
                }
            }
        }
        self.work += graph.span(start).len() + 1;
        while let Some(Least(distance, column)) = self.queue.pop() {
            if distance >= self.end.1 {
                break;
            }
            if distance > self.steps[column as usize].distance {
                continue;
            }
            self.reached.push(column);
            match assignment.owners[column as usize] {
                NONE if self.entry == NONE => self.leave_any_free(assignment, column, distance),
                NONE => {}
                row => {
                    let offset = distance + assignment.surplus(assignment.own[row as usize]);
                    // Rounding must not lead back to a column that is already reached.
                    picks(graph, row as usize).for_each(|pick| {
                        let through = (offset - assignment.surplus(pick)).max(distance);
                        self.offer(assignment, through, row, pick);
                    });
                    self.work += graph.span(row as usize).len() + 8;
                }
            }
        }
        (self.end.0 != NONE).then_some(self.end.1)
    }

    #[inline]
    fn is_end(&self, assignment: &Assignment, column: u32) -> bool {
        match assignment.own[self.start].column {
            NONE => assignment.owners[column as usize] == NONE,
            given_up => column == given_up,
        }
    }

    #[inline]
    fn offer(&mut self, assignment: &Assignment, distance: f64, row: u32, pick: Pick) {
        let column = pick.column as usize;
        if distance >= self.end.1 || distance >= self.steps[column].distance {
            return;
        }
        let is_settled = assignment.own[self.start].column != NONE;
        if is_settled && (assignment.owners[column] as usize) < self.start {
            return;
        }
        if self.steps[column].distance == f64::INFINITY {
            self.seen.push(pick.column);
        }
        self.steps[column] = Step { distance, row, edge: pick.edge };
        if self.is_end(assignment, pick.column) {
            self.end = (pick.column, distance);
        } else {
            self.queue.push(Least(distance, pick.column));
        }
    }

    /// Once a free column is taken, any other may be left free in its place.
    fn leave_any_free(&mut self, assignment: &Assignment, taken: u32, distance: f64) {
        self.entry = taken;
        let given_up = assignment.own[self.start].column;
        for column in std::iter::once(given_up).chain(0..assignment.prices.len() as u32) {
            let dearer = assignment.prices[column as usize] - assignment.prices[taken as usize];
            self.offer(assignment, distance + dearer.max(0.0), NONE, Pick { column, ..UNSETTLED });
        }
        self.work += assignment.prices.len();
    }

    /// Moves the rows along the path that the last search found, and raises the prices to suit.
    pub fn apply(&self, graph: &Graph, assignment: &mut Assignment) {
        let (mut column, length) = self.end;
        for &reached in &self.reached {
            assignment.prices[reached as usize] += length - self.steps[reached as usize].distance;
        }
        loop {
            let Step { row, edge, .. } = self.steps[column as usize];
            assignment.owners[column as usize] = row;
            if row == NONE {
                column = self.entry;
                continue;
            }
            let log_weight =
                graph.weights.get(edge as usize).copied().unwrap_or(graph.row_skips[row as usize]);
            let pick = Pick { edge, column, log_weight };
            column = std::mem::replace(&mut assignment.own[row as usize], pick).column;
            if row as usize == self.start {
                return;
            }
        }
    }
}
