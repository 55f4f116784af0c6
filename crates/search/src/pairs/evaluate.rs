//! Bounding one node, and splitting it if that does not close it.

use std::sync::Arc;

use rand::Rng;
use stagewise_codes::Stop;
use stagewise_codes::random::{Generator, stream};

use super::journal::{Cycles, Evidence, Journal};
use super::relaxation::Relaxation;
use super::{Bound, FixedPairs, Node};
use crate::{Cost, InsertionSearch, Item, Margins};

/// The most rounds at a node under [`Effort::Brief`].
const BRIEF_ROUNDS: usize = 25;

/// Below the root, one node in this many dives; the others only sort their `x`.
const NODES_PER_DIVE: u64 = 16;

/// How long to work at a node's bound.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Until it stalls.
    Full,
    /// For a few rounds at most.
    Brief,
    /// Until it stalls, but without looking for orderings, so that the cutoff stays where it is.
    BoundOnly,
}

/// What all the nodes of one component share.
#[derive(Debug, Clone, Copy)]
pub struct Evaluator<'a> {
    /// The margins among at least two items.
    pub margins: &'a Margins,
    /// [`grid_bits`](super::grid_bits) of the margins.
    pub grid_bits: u32,
    /// A node closes once its bound is within this share of the best excess.
    pub tolerance: f64,
    /// How long to work at each bound.
    pub effort: Effort,
    /// Ends an evaluation early; the node then comes back as its own child.
    pub stop: &'a Stop,
    /// Takes the evidence for every step, if a certificate is wanted.
    pub journal: Option<&'a Journal>,
}

/// What became of a node.
#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    /// An ordering better than the best that was known, with its excess.
    pub improved: Option<(Cost, Vec<Item>)>,
    /// These hold every ordering of the node whose excess is below the cutoff of the new best.
    pub children: Vec<Node>,
}

impl Evaluator<'_> {
    /// The bound that closes a node when the best known excess is `best`.
    pub fn cutoff(&self, best: Cost) -> Cost {
        best - (best as f64 * self.tolerance) as Cost
    }

    /// Evaluates a node. Unless it is stopped, the outcome depends on `node` and `best` alone.
    ///
    /// During a long evaluation, `report` gets the best excess and the node's bound as they move.
    pub fn evaluate(&self, node: &Node, best: Cost, report: &dyn Fn(Cost, Cost)) -> Outcome {
        if self.stop.is_due() {
            return Outcome { improved: None, children: vec![node.clone()] };
        }
        if let Some(order) = node.fixed.only_ordering() {
            let excess = self.margins.excess(&order);
            if let Some(journal) = self.journal {
                journal.record(node, Evidence::self_evident(excess), &[]);
            }
            return Outcome {
                improved: (excess < best).then_some((excess, order)),
                children: vec![],
            };
        }
        let mut visit = Visit {
            evaluator: self,
            node,
            relaxation: Relaxation::new(self.margins, self.grid_bits, &node.fixed, &node.start),
            search: None,
            rng: stream(node.seed, 0),
            best,
            order: None,
            bound: node.bound,
            evidence: Evidence::default(),
            report,
        };
        visit.raise_bound();
        if visit.is_open() && self.effort != Effort::BoundOnly && !self.stop.is_due() {
            visit.seek_better_ordering();
        }
        let children = if visit.is_open() { visit.split() } else { Vec::new() };
        if let Some(journal) = self.journal {
            journal.record(node, visit.evidence, &children);
        }
        Outcome { improved: visit.order.map(|order| (visit.best, order)), children }
    }
}

/// The work at one node.
struct Visit<'a> {
    evaluator: &'a Evaluator<'a>,
    node: &'a Node,
    relaxation: Relaxation<'a>,
    /// Built on first use, since most nodes close without it.
    search: Option<InsertionSearch<'a>>,
    rng: Generator,
    best: Cost,
    /// The ordering of excess `best`, if this visit found it.
    order: Option<Vec<Item>>,
    /// The node's bound, proved in integers.
    bound: Cost,
    /// Stays empty without a journal.
    evidence: Evidence,
    report: &'a dyn Fn(Cost, Cost),
}

impl<'a> Visit<'a> {
    fn cutoff(&self) -> Cost {
        self.evaluator.cutoff(self.best)
    }

    fn is_open(&self) -> bool {
        self.bound < self.cutoff()
    }

    /// How far `estimate` is from a bound that rounds up to the cutoff; negative once past it.
    fn shortfall(&self, estimate: f64) -> f64 {
        (self.cutoff() - 1) as f64 - estimate
    }

    /// Runs rounds until the node closes or its bound stalls.
    fn raise_bound(&mut self) {
        let Evaluator { margins, effort, stop, .. } = self.evaluator;
        let is_root = self.node.depth == 0;
        let seeks = is_root && *effort != Effort::BoundOnly;
        // The best estimate after each round.
        let mut peaks: Vec<f64> = Vec::new();
        let mut next_dive = 2;
        // An exact bound visits every pair, so the root reports one only after far more work.
        let triangles_per_report = (margins.n() * margins.n()).max(200_000);
        let mut unreported = 0;
        for round in 0usize.. {
            let estimate = self.relaxation.round(&mut self.rng, stop);
            let peak = peaks.last().map_or(estimate, |peak| peak.max(estimate));
            peaks.push(peak);
            // The share of the way to the cutoff that the last few rounds covered.
            let pace = |visit: &Self, rounds: usize| match round.checked_sub(rounds) {
                Some(then) => (peak - peaks[then]) / visit.shortfall(peak).max(0.1),
                None => f64::INFINITY,
            };

            // A bound that slows down short of the cutoff usually hides a better ordering.
            if seeks && self.shortfall(estimate) >= 0.0 && !stop.is_due() {
                if round >= next_dive && pace(self, 1) < 0.2 {
                    next_dive = 2 * round + 1;
                    self.dive();
                } else if round % 3 == 2 {
                    self.improve(&self.relaxation.rounded());
                }
            }
            unreported += self.relaxation.triangle_count();
            if self.shortfall(estimate) < 0.0 || (is_root && unreported > triangles_per_report) {
                unreported = 0;
                self.prove();
            }

            // The root is patient, because every other node starts from its work.
            let stalled =
                if is_root { pace(self, 10 + round / 4) < 0.05 } else { pace(self, 2) < 0.3 };
            let spent = *effort == Effort::Brief && round >= BRIEF_ROUNDS;
            if !self.is_open() || stalled || spent || stop.is_due() {
                return;
            }
        }
    }

    fn prove(&mut self) -> Bound<'a> {
        let Evaluator { margins, grid_bits, journal, .. } = *self.evaluator;
        let triangles = self.relaxation.multipliers();
        let bound = Bound::new(margins, grid_bits, &triangles, &self.node.fixed);
        if journal.is_some() {
            let room = bound.room(self.cutoff());
            let cycles = Cycles { triangles, n: margins.n(), grid_bits, room };
            self.evidence.add(bound.value().min(self.cutoff()), cycles);
        }
        self.bound = self.bound.max(bound.value());
        (self.report)(self.best, self.bound);
        bound
    }

    fn seek_better_ordering(&mut self) {
        if self.node.depth == 0 || self.node.seed.is_multiple_of(NODES_PER_DIVE) {
            self.dive();
        } else {
            self.improve(&self.relaxation.rounded());
        }
    }

    fn dive(&mut self) {
        let order = self.relaxation.clone().dive(&mut self.rng, self.evaluator.stop);
        self.improve(&order);
    }

    fn improve(&mut self, order: &[Item]) {
        let Evaluator { margins, stop, .. } = *self.evaluator;
        let search = self.search.get_or_insert_with(|| InsertionSearch::new(margins));
        search.adopt(order);
        search.descend(stop);
        if search.excess() < self.best {
            self.best = search.excess();
            self.order = Some(search.order().to_vec());
            (self.report)(self.best, self.bound);
        }
    }

    /// Fixes the pairs that the reduced prices decide, and branches on one that they do not.
    fn split(&mut self) -> Vec<Node> {
        let proof = self.prove();
        if !self.is_open() {
            return Vec::new();
        }
        if self.evaluator.stop.is_due() {
            return vec![Node { bound: self.bound, ..self.node.clone() }];
        }
        let forced = || proof.forced_pairs(self.cutoff());
        let fixed = self.node.fixed.with(forced());
        let pair = (fixed.as_ref())
            .and_then(|fixed| self.relaxation.branching_pair(fixed).or_else(|| fixed.first_free()));
        if self.evaluator.journal.is_some() {
            self.evidence.split = Some((forced().collect(), pair));
        }
        let branches: Vec<FixedPairs> = match (fixed, pair) {
            (None, _) => return Vec::new(),
            (Some(fixed), None) => vec![fixed],
            (Some(fixed), Some([i, j])) => {
                [(i, j), (j, i)].into_iter().flat_map(|pair| fixed.with([pair])).collect()
            }
        };
        let start = Arc::new(self.relaxation.warm_start());
        let child = |fixed| Node {
            fixed,
            bound: self.bound,
            start: Arc::clone(&start),
            depth: self.node.depth + 1,
            seed: self.rng.next_u64(),
        };
        branches.into_iter().map(child).collect()
    }
}
