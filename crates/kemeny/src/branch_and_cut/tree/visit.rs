//! The work at one node: when to go on, to look for an ordering, and to split.

use std::sync::Arc;

use rand::Rng;
use stagewise_permutations::random::{Generator, stream};

use crate::branch_and_cut::lp::relaxation::Relaxation;
use crate::branch_and_cut::proof::evidence::{Cycles, Evidence};
use crate::branch_and_cut::tree::branching::branching_pair;
use crate::branch_and_cut::tree::node::Ascent;
use crate::branch_and_cut::{Bound, Effort, Evaluator, FixedPairs, Node, Outcome, WarmStart};
use crate::{Cost, InsertionSearch, Item, Work};

/// The most rounds at a node under [`Effort::Brief`].
const BRIEF_ROUNDS: usize = 25;

/// Below the root, one node in this many dives; the others only sort their `x`.
const NODES_PER_DIVE: u64 = 16;

/// A root hands itself back once it has done both this much work and this many rounds.
/// A round that looks for ladders counts as four.
const WORK_PER_VISIT: Work = 300_000_000;
const ROUNDS_PER_VISIT: usize = 12;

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
    /// Stays empty without a proof_log.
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

    /// The share of the way to the cutoff that the last few rounds covered.
    fn pace(&self, rounds: usize) -> f64 {
        match self.ascent.peaks[..].last_chunk::<1>().zip(self.ascent.peaks.iter().nth_back(rounds))
        {
            Some((&[peak], then)) => (peak - then) / self.shortfall(peak).max(0.1),
            None => f64::INFINITY,
        }
    }

    /// Runs rounds, and says whether the node has closed or its bound has stalled.
    fn raise_bound(&mut self) -> bool {
        let Evaluator { margins, effort, stop, .. } = *self.evaluator;
        let (is_root, first) = (self.is_root(), self.ascent.peaks.len());
        // An exact bound visits every pair, so the root reports one only after far more work.
        let work_per_report = 60 * (margins.n() * margins.n()).max(200_000) as Work;
        let mut reported = 0;
        loop {
            let (round, estimate) = (self.ascent.peaks.len(), self.round());
            let peaks = &mut self.ascent.peaks;
            peaks.push(peaks.last().map_or(estimate, |peak| peak.max(estimate)));

            // A bound that slows down short of the cutoff usually hides a better ordering.
            let is_short = self.shortfall(estimate) >= 0.0;
            if is_root && is_short && effort != Effort::BoundOnly && !stop.is_due() {
                if round >= (2 * self.ascent.last_dive + 1).max(2) && self.pace(1) < 0.2 {
                    self.ascent.last_dive = round;
                    self.dive();
                } else if round % 3 == 2 {
                    self.improve(&self.relaxation.rounded());
                }
            }
            let work = self.relaxation.work;
            if self.shortfall(estimate) < 0.0 || (is_root && work > reported + work_per_report) {
                reported = work;
                self.prove();
            }

            // The root is patient, because every other node starts from its work.
            let has_stalled = match is_root {
                true if self.ascent.is_cutting => self.pace(10 + round / 4) < 0.2,
                true => self.pace(10 + round / 4) < 0.05,
                false => self.pace(2) < 0.3,
            };
            if !self.is_open() || has_stalled || (effort == Effort::Brief && round >= BRIEF_ROUNDS)
            {
                return true;
            }
            let rounds = (round - first) * if self.ascent.is_cutting { 4 } else { 1 };
            let is_long = work > WORK_PER_VISIT && rounds >= ROUNDS_PER_VISIT;
            if (is_root && is_long) || stop.is_due() {
                return false;
            }
        }
    }

    /// One round of the relaxation, or two beside a search for ladders. Gives the estimate.
    fn round(&mut self) -> f64 {
        let Self { relaxation, rng, evaluator: Evaluator { stop, .. }, .. } = self;
        if !self.ascent.is_cutting {
            let estimate = relaxation.round(rng, stop);
            if self.ascent.peaks.is_empty() {
                relaxation.recall_ladders();
            }
            return estimate;
        }
        let (undecided, mut own_rng) = (relaxation.undecided(), stream(rng.next_u64(), 0));
        let (estimate, (found, work)) = rayon::join(
            || {
                relaxation.round(rng, stop);
                relaxation.round(rng, stop)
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

    /// The node again. A root keeps its place, and any other is cheap to start afresh.
    fn unfinished(&self) -> Node {
        let mut node = Node { bound: self.bound, ..self.node.clone() };
        if self.is_root() {
            let ascent = self.ascent.clone();
            node.start = Arc::new(WarmStart { ascent, ..self.relaxation.warm_start() });
        }
        node
    }

    /// Fixes the pairs that the reduced prices decide, and branches on one that they do not.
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
