//! The open nodes of one component's tree, evaluated in parallel batches.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::branch_and_cut::{Evaluator, Node, Outcome, PackedNodes};
use crate::{Cost, Item, Margins, Standing, Work};

/// A batch takes an eighth of the open nodes, within these limits. They must not depend on the
/// threads, or the result would.
const NODES_PER_BATCH: (usize, usize) = (32, 256);

/// Past this many bytes in open nodes, the search goes depth first, which closes nodes as fast as
/// it opens them. Past twice as many, children share their parent's warm start, which is free.
pub const MEMORY_BUDGET: usize = 192 << 20;

/// A batch has only as many nodes as can be evaluated at once in about this many bytes.
const WORKING_BUDGET: usize = 256 << 20;

/// The root with ladders starts once a tree has evaluated this many nodes and is still widening, or
/// ten times as many, or has done the larger of [`WORK_BEFORE_CUTTING`]. The smaller is always
/// required: it is about what a root with ladders costs, and many trees close within it.
const NODES_BEFORE_CUTTING: u64 = 30;
const WORK_BEFORE_CUTTING: (Work, Work) = (60_000_000, 1_000_000_000);

const DESCENTS_PER_RISE: u64 = 3;

/// A branch-and-bound search in progress.
#[derive(Debug)]
pub struct Tree {
    /// Sorted so that the next to evaluate come last.
    open: Vec<Node>,
    /// Open nodes that other processes are searching, by loan number.
    lent: BTreeMap<u64, Vec<Node>>,
    /// A second root, with ladders. It replaces the open nodes if its bound catches up with theirs.
    challenger: Option<Node>,
    /// The seed of the open nodes' root, which identifies it in the proof log.
    root_seed: u64,
    order: Vec<Item>,
    excess: Cost,
    /// Every ordering outside the open nodes has at least this excess.
    cutoff: Cost,
    nodes: u64,
    /// The work below the root.
    branching_work: Work,
}

/// A tree as it is stored. Its layout is part of the checkpoint format.
#[derive(Debug, Serialize, Deserialize)]
pub struct PackedTree {
    order: Vec<Item>,
    cutoff: Cost,
    nodes: u64,
    open: PackedNodes,
    challenger: PackedNodes,
}

impl Tree {
    /// Starts from some nodes and an incumbent ordering.
    pub fn new(open: Vec<Node>, order: Vec<Item>, excess: Cost) -> Self {
        let root_seed = open.first().map_or(0, |root| root.seed);
        let (lent, challenger, nodes, branching_work) = Default::default();
        let cutoff = excess;
        Self { open, lent, challenger, root_seed, order, excess, cutoff, nodes, branching_work }
    }

    /// Whether a better ordering may still exist.
    pub fn is_open(&self) -> bool {
        self.unfinished().next().is_some()
    }

    /// Whether [`Self::advance`] has a node to work on.
    pub fn can_advance(&self) -> bool {
        !self.open.is_empty()
    }

    /// The number of open nodes that are not on loan.
    pub fn open_nodes(&self) -> usize {
        self.open.len()
    }

    /// Whether the search is still raising the bound of a root, the first or the challenger.
    pub fn is_at_root(&self) -> bool {
        matches!(&self.open[..], [Node { depth: 0, .. }]) || self.is_challenged()
    }

    /// The best ordering found.
    pub fn order(&self) -> &[Item] {
        &self.order
    }

    pub fn root_seed(&self) -> u64 {
        self.root_seed
    }

    /// The incumbent's excess, the global lower bound and the node count.
    pub fn standing(&self) -> Standing {
        let bound = self.unfinished().map(|node| node.bound).fold(self.cutoff, Cost::min);
        Standing { excess: self.excess, bound, nodes: self.nodes }
    }

    /// Makes an ordering the incumbent if it is better.
    pub fn offer(&mut self, excess: Cost, order: &[Item]) {
        if excess < self.excess {
            self.excess = excess;
            self.order.copy_from_slice(order);
            self.lower_cutoff(excess);
        }
    }

    /// Evaluates the challenger if its turn has come, or else the most promising nodes.
    pub fn advance(&mut self, evaluator: &Evaluator, report: &(dyn Fn(Standing) + Sync)) -> Work {
        let (now, is_challenged) = (self.standing(), self.is_challenged());
        let evaluate = |node: &Node| {
            // Only a root's bound holds for the whole component.
            evaluator.evaluate(node, now.excess, &|excess, bound| {
                if node.depth == 0 {
                    report(Standing { excess, bound: bound.max(now.bound).min(excess), ..now });
                }
            })
        };
        let work = match self.challenger.take_if(|_| is_challenged) {
            Some(root) => self.take_challenge(&root, evaluate(&root), now.bound),
            None => self.run_batch(evaluate),
        };
        self.lower_cutoff(evaluator.cutoff(self.excess));
        work
    }

    /// Evaluates one node: usually the newest (depth first), so that few stay open, and
    /// periodically the one of least bound (best first), so that the global bound rises.
    pub fn descend(&mut self, evaluator: &Evaluator) {
        let mut places = (0..self.open.len()).rev();
        let place = match self.nodes.is_multiple_of(DESCENTS_PER_RISE) {
            true => places.min_by_key(|&index| self.open[index].bound),
            false => places.next(),
        };
        let Some(place) = place else { return };
        let node = self.open.remove(place);
        let mut outcome = evaluator.evaluate(&node, self.excess, &|_, _| ());
        self.open.splice(place..place, std::mem::take(&mut outcome.children));
        self.count(&node, &outcome);
        self.lower_cutoff(evaluator.cutoff(self.excess));
    }

    /// Splits off some of the most promising nodes for one of `borrowers`. They count as open until
    /// [`Self::take_back`]. A tree that its challenger may still replace lends none, and nor does
    /// one with no more than `kept` nodes.
    pub fn lend(&mut self, loan: u64, borrowers: usize, kept: usize) -> Option<PackedTree> {
        if self.challenger.is_some() || self.open.len() <= kept {
            return None;
        }
        self.sort();
        let count = (self.open.len() / borrowers.max(2)).clamp(1, NODES_PER_BATCH.1);
        let nodes = self.open.split_off(self.open.len() - count);
        let packed =
            PackedTree { nodes: 0, open: PackedNodes::new(&nodes), ..self.pack_incumbent() };
        self.lent.insert(loan, nodes);
        Some(packed)
    }

    pub fn has_lent(&self, loan: u64) -> bool {
        self.lent.contains_key(&loan)
    }

    /// Replaces the nodes of a loan by the tree that the borrower returns.
    pub fn take_back(&mut self, loan: u64, packed: PackedTree, margins: &Margins) -> Option<()> {
        let known = self.lent.get(&loan)?.first();
        let Self { open, order, excess, cutoff, nodes, .. } = Self::unpack(packed, margins, known)?;
        self.lent.remove(&loan);
        self.open.extend(open);
        self.nodes += nodes;
        self.offer(excess, &order);
        self.lower_cutoff(cutoff);
        Some(())
    }

    /// Reopens the nodes of a loan unchanged.
    pub fn cancel(&mut self, loan: u64) {
        self.open.extend(self.lent.remove(&loan).unwrap_or_default());
    }

    pub fn pack(&self) -> PackedTree {
        let (open, challenger) = (self.unfinished(), &self.challenger);
        let (open, challenger) = (PackedNodes::new(open), PackedNodes::new(challenger));
        PackedTree { open, challenger, ..self.pack_incumbent() }
    }

    /// The tree, if it is valid for the margins. It shares the ladder pool of `known` if the two
    /// are equal.
    pub fn unpack(packed: PackedTree, margins: &Margins, known: Option<&Node>) -> Option<Self> {
        let PackedTree { order, cutoff, nodes, open, challenger } = packed;
        let mut items = order.clone();
        items.sort_unstable();
        let excess = items.into_iter().eq(margins.items()).then(|| margins.excess(&order))?;
        let mut open = open.unpack(margins.n(), known)?;
        open.reverse();
        let challenger = challenger.unpack(margins.n(), None)?.pop();
        let tree = Self { challenger, cutoff, nodes, ..Self::new(open, order, excess) };
        (0..=excess).contains(&cutoff).then_some(tree)
    }

    fn pack_incumbent(&self) -> PackedTree {
        let (open, challenger) = Default::default();
        let (order, cutoff, nodes) = (self.order.clone(), self.cutoff, self.nodes);
        PackedTree { order, cutoff, nodes, open, challenger }
    }

    /// All open nodes, lent ones included, with the next to be evaluated first.
    fn unfinished(&self) -> impl Iterator<Item = &Node> {
        self.lent.values().flatten().chain(self.open.iter().rev())
    }

    fn is_challenged(&self) -> bool {
        let enough = NODES_BEFORE_CUTTING;
        let is_widening = 2 * self.open.len() as u64 >= self.nodes;
        self.challenger.is_some()
            && self.can_advance()
            && self.branching_work >= WORK_BEFORE_CUTTING.0
            && ((self.nodes >= enough && is_widening)
                || self.nodes >= 10 * enough
                || self.branching_work >= WORK_BEFORE_CUTTING.1)
    }

    fn take_challenge(&mut self, root: &Node, outcome: Outcome, bound: Cost) -> Work {
        self.count(root, &outcome);
        if outcome.children.iter().all(|child| child.bound >= bound) {
            (self.open, self.root_seed) = (outcome.children, root.seed);
        } else {
            self.challenger = outcome.children.into_iter().find(|child| child.depth == 0);
        }
        outcome.work
    }

    /// Evaluates nodes in parallel, and takes their outcomes in a fixed order.
    fn run_batch(&mut self, evaluate: impl Fn(&Node) -> Outcome + Sync + Send) -> Work {
        let bytes = self.sort();
        // An evaluation holds dense matrices, and several times the node's sparse state.
        let working = 24 * self.order.len().pow(2) + 16 * bytes / self.open.len().max(1);
        let wanted = (self.open.len() / 8).clamp(NODES_PER_BATCH.0, NODES_PER_BATCH.1);
        let count = (WORKING_BUDGET / working).clamp(2, wanted);
        let batch = self.open.split_off(self.open.len().saturating_sub(count));
        let outcomes: Vec<_> = batch.par_iter().with_max_len(1).map(evaluate).collect();
        let work = outcomes.iter().map(|outcome| outcome.work).sum();
        for (parent, mut outcome) in batch.iter().zip(outcomes) {
            self.count(parent, &outcome);
            if parent.depth > 0 {
                self.branching_work += outcome.work;
            } else if !parent.start.ascent.is_cutting {
                let child = outcome.children.iter().find(|child| child.depth > 0);
                self.challenger = child.map(|child| child.cutting_root(self.order.len()));
            }
            if bytes > 2 * MEMORY_BUDGET && parent.depth > 0 {
                let children = outcome.children.iter_mut();
                children.for_each(|child| child.start = Arc::clone(&parent.start));
            }
            self.open.extend(outcome.children);
        }
        work
    }

    /// Sorts the open nodes so that the next to evaluate come last, and returns their size in
    /// bytes.
    fn sort(&mut self) -> usize {
        let bytes: usize = self.open.iter().map(Node::bytes).sum();
        if bytes > MEMORY_BUDGET {
            self.open.sort_by_key(|node| (node.depth, Reverse(node.bound)));
        } else {
            self.open.sort_by_key(|node| (Reverse(node.bound), node.depth));
        }
        bytes
    }

    fn count(&mut self, node: &Node, outcome: &Outcome) {
        self.nodes += u64::from(outcome.children.iter().all(|child| child.seed != node.seed));
        if let Some((excess, order)) = &outcome.improved {
            self.offer(*excess, order);
        }
    }

    fn lower_cutoff(&mut self, cutoff: Cost) {
        self.cutoff = self.cutoff.min(cutoff);
        for nodes in self.lent.values_mut().chain([&mut self.open]) {
            nodes.retain(|node| node.bound < self.cutoff);
        }
    }
}
