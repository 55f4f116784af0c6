//! One visit to a node: iterating its LP relaxation, running primal heuristics, and branching.

use std::sync::Arc;

use rand::Rng;
use stagewise_permutations::random::{Generator, stream};

use crate::branch_and_cut::lp::relaxation::Relaxation;
use crate::branch_and_cut::proof::evidence::{Cycles, Evidence};
use crate::branch_and_cut::tree::branching::branching_pair;
use crate::branch_and_cut::tree::node::Ascent;
use crate::branch_and_cut::{Bound, Effort, Evaluator, FixedPairs, Node, Outcome, WarmStart};
use crate::{Cost, InsertionSearch, Item, Work};

/// The most iterations at a node under [`Effort::Brief`].
const BRIEF_ITERATIONS: usize = 25;

/// Below the root, one node in this many dives; the others only round `x` by sorting.
const NODES_PER_DIVE: u64 = 16;

/// A root returns unfinished once it has done both this much work and this many iterations. An
/// iteration that separates ladders counts as four.
const WORK_PER_VISIT: Work = 300_000_000;
const ITERATIONS_PER_VISIT: usize = 12;

pub struct Visit<'a> {
    evaluator: &'a Evaluator<'a>,
    node: &'a Node,
    relaxation: Relaxation<'a>,
    ascent: Ascent,
    /// Built on first use, since most nodes close without it.
    search: Option<InsertionSearch<'a>>,
    rng: Generator,
    best: Cost,
    /// The ordering of excess `best`, if this visit found it.
    order: Option<Vec<Item>>,
    /// The node's bound, proved in integers.
    bound: Cost,
    /// Stays empty without a proof log.
    evidence: Evidence,
    report: &'a dyn Fn(Cost, Cost),
}

impl<'a> Visit<'a> {
    pub fn new(
        evaluator: &'a Evaluator<'a>,
        node: &'a Node,
        best: Cost,
        report: &'a dyn Fn(Cost, Cost),
    ) -> Self {
        let Evaluator { margins, grid_bits, .. } = *evaluator;
        Self {
            evaluator,
            node,
            relaxation: Relaxation::new(margins, grid_bits, &node.fixed, &node.start),
            ascent: node.start.ascent.clone(),
            search: None,
            rng: stream(node.seed, node.start.ascent.peaks.len() as u64),
            best,
            order: None,
            bound: node.bound,
            evidence: Evidence::default(),
            report,
        }
    }

    pub fn run(mut self) -> Outcome {
        let Evaluator { effort, stop, proof_log, .. } = *self.evaluator;
        let is_done = self.raise_bound();
        if is_done && self.is_open() && effort != Effort::BoundOnly && !stop.is_due() {
            self.seek_better_ordering();
        }
        let proof = self.is_open().then(|| self.prove());
        let children = match proof.filter(|_| self.is_open()) {
            None => Vec::new(),
            Some(proof) if is_done && !stop.is_due() => self.split(&proof),
            Some(_) => vec![self.unfinished()],
        };
        if let Some(proof_log) = proof_log {
            proof_log.record(self.node, self.evidence, &children);
        }
        let improved = self.order.map(|order| (self.best, order));
        Outcome { improved, children, work: self.relaxation.work }
    }

    fn is_root(&self) -> bool {
        self.node.depth == 0
    }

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

    /// The gain of the last `iterations`, as a fraction of the remaining gap to the cutoff.
    fn pace(&self, iterations: usize) -> f64 {
        match self.ascent.peaks[..]
            .last_chunk::<1>()
            .zip(self.ascent.peaks.iter().nth_back(iterations))
        {
            Some((&[peak], then)) => (peak - then) / self.shortfall(peak).max(0.1),
            None => f64::INFINITY,
        }
    }

    /// Iterates, and returns whether the node is finished: pruned, stalled or at its iteration
    /// limit.
    fn raise_bound(&mut self) -> bool {
        let Evaluator { margins, effort, stop, .. } = *self.evaluator;
        let (is_root, first) = (self.is_root(), self.ascent.peaks.len());
        // An exact bound visits every pair, so the root reports one only after far more work.
        let work_per_report = 60 * (margins.n() * margins.n()).max(200_000) as Work;
        let mut reported = 0;
        loop {
            let (iteration, estimate) = (self.ascent.peaks.len(), self.iterate());
            let peaks = &mut self.ascent.peaks;
            peaks.push(peaks.last().map_or(estimate, |peak| peak.max(estimate)));

            // A bound that levels off below the cutoff usually means that a better ordering exists.
            let is_short = self.shortfall(estimate) >= 0.0;
            if is_root && is_short && effort != Effort::BoundOnly && !stop.is_due() {
                if iteration >= (2 * self.ascent.last_dive + 1).max(2) && self.pace(1) < 0.2 {
                    self.ascent.last_dive = iteration;
                    self.dive();
                } else if iteration % 3 == 2 {
                    self.improve(&self.relaxation.rounded());
                }
            }
            let work = self.relaxation.work;
            if self.shortfall(estimate) < 0.0 || (is_root && work > reported + work_per_report) {
                reported = work;
                self.prove();
            }

            // The root tolerates slower progress, because every other node starts from its
            // multipliers.
            let has_stalled = match is_root {
                true if self.ascent.is_cutting => self.pace(10 + iteration / 4) < 0.2,
                true => self.pace(10 + iteration / 4) < 0.05,
                false => self.pace(2) < 0.3,
            };
            if !self.is_open()
                || has_stalled
                || (effort == Effort::Brief && iteration >= BRIEF_ITERATIONS)
            {
                return true;
            }
            let iterations = (iteration - first) * if self.ascent.is_cutting { 4 } else { 1 };
            let is_long = work > WORK_PER_VISIT && iterations >= ITERATIONS_PER_VISIT;
            if (is_root && is_long) || stop.is_due() {
                return false;
            }
        }
    }

    /// One iteration of the LP relaxation, or two in parallel with ladder separation. Returns the
    /// estimated bound.
    fn iterate(&mut self) -> f64 {
        let Self { relaxation, rng, evaluator: Evaluator { stop, .. }, .. } = self;
        if !self.ascent.is_cutting {
            let estimate = relaxation.iterate(rng, stop);
            if self.ascent.peaks.is_empty() {
                relaxation.recall_ladders();
            }
            return estimate;
        }
        let (undecided, mut own_rng) = (relaxation.undecided(), stream(rng.next_u64(), 0));
        let (estimate, (found, work)) = rayon::join(
            || {
                relaxation.iterate(rng, stop);
                relaxation.iterate(rng, stop)
            },
            || undecided.violated_ladders(&mut own_rng, stop),
        );
        relaxation.add_ladders(found);
        relaxation.work += work;
        estimate
    }

    fn prove(&mut self) -> Bound<'a> {
        let Evaluator { margins, grid_bits, proof_log, .. } = *self.evaluator;
        let ((triangles, mut ladders), fixed) = (self.relaxation.multipliers(), &self.node.fixed);
        let bound = Bound::with_ladders(margins, grid_bits, &triangles, &ladders, fixed);
        let bound = bound.unwrap_or_else(|| {
            ladders.multipliers.clear();
            Bound::new(margins, grid_bits, &triangles, fixed)
        });
        if proof_log.is_some() {
            let (is_root, n, room) = (self.is_root(), margins.n(), bound.room(self.cutoff()));
            let cycles = Cycles { triangles, ladders, is_root, n, grid_bits, room };
            self.evidence.add(bound.value().min(self.cutoff()), cycles);
        }
        self.bound = self.bound.max(bound.value());
        (self.report)(self.best, self.bound);
        bound
    }

    fn seek_better_ordering(&mut self) {
        if self.is_root() || self.node.seed.is_multiple_of(NODES_PER_DIVE) {
            self.dive();
        } else {
            self.improve(&self.relaxation.rounded());
        }
    }

    fn dive(&mut self) {
        let mut diver = self.relaxation.clone();
        let order = diver.dive(&mut self.rng, self.evaluator.stop);
        self.relaxation.work = diver.work;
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

    /// The node, to be visited again. A root keeps its LP state; any other is cheap to restart.
    fn unfinished(&self) -> Node {
        let mut node = Node { bound: self.bound, ..self.node.clone() };
        if self.is_root() {
            let ascent = self.ascent.clone();
            node.start = Arc::new(WarmStart { ascent, ..self.relaxation.warm_start() });
        }
        node
    }

    /// Fixes pairs by their reduced costs, and branches on one that stays free.
    fn split(&mut self, proof: &Bound) -> Vec<Node> {
        let cutoff = self.cutoff();
        let forced = || proof.forced_pairs(cutoff);
        let fixed = self.node.fixed.with(forced());
        let pair = (fixed.as_ref()).and_then(|fixed| {
            branching_pair(&mut self.relaxation, fixed).or_else(|| fixed.first_free())
        });
        if self.evaluator.proof_log.is_some() {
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
