//! The anytime search: ever tighter bounds and wider beams, until optimality is proved.

use std::ops::RangeInclusive;

use stagewise_permutations::{Stop, Stopped};

use crate::bounds::annealing::Annealing;
use crate::bounds::lagrangian::{Ascent, Potential};
use crate::search::backward::{self, MAX_BACKWARD_ITEMS};
use crate::search::beam::Pass;
use crate::search::descent::{descend, total_cost};
use crate::search::recursion::{MAX_RECURSION_ITEMS, cheapest_ordering};
use crate::search::{beam, windows};
use crate::{FreeTheta, Item, Profile, Relaxation, StageCost};

/// The most items in one search.
pub const MAX_STAGE_ITEMS: usize = 1000;

/// A set is not expanded unless it may lead to a gain of more than this.
const LEAST_GAIN: f64 = 1e-7;

/// Up to this many items, dynamic programming over all subsets is faster than finding a bound.
const FEW_ITEMS: usize = 16;

/// The beam width of the single pass for a cost without a relaxation.
const BLIND_WIDTH: usize = 256;

/// The most sets kept in one pass, over all its stages.
const MOST_SETS: usize = 1 << 25;

/// Among fewer items, dynamic programming ends the search sooner than linked prices would.
const LINKED_ITEMS: RangeInclusive<usize> = 21..=MAX_BACKWARD_ITEMS;

/// The evaluations in the first phases of annealing. It ends after two phases that each close less
/// than this share of the gap.
const PHASE_STEPS: usize = 40;
const LEAST_PHASE_GAIN: f64 = 0.015;

/// How far a search over stages has come.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct StageStanding {
    /// The cost of the best ordering found.
    pub cost: f64,
    /// No ordering costs less, even allowing for rounding and interpolation.
    pub bound: f64,
    /// The sets or prefixes expanded.
    pub nodes: u64,
}

/// The best ordering found, and what is proved about it.
#[derive(Debug, Clone, PartialEq)]
pub struct StageSolution {
    /// Every item, in the order of the stages.
    pub order: Vec<Item>,
    /// After a proof, the bound is within `1e-7 + 3e-10 * n` of the cost.
    pub standing: StageStanding,
}

/// Finds the cheapest ordering of at least one item, starting from `start`.
///
/// It ends with a proof, when stopped, or after the widest beam that memory allows.
/// Past 26 items, a cost without a relaxation ends at a local optimum with a weak bound.
/// Unless it is stopped, the solution is the same on any number of threads.
///
/// ```
/// use stagewise_permutations::Stop;
/// use stagewise_subset_search::{FreeTheta, shortest_path};
///
/// let q = [0.0, 0.2, 0.9, 0.8, 0.0, 0.9, 0.1, 0.1, 0.0];
/// let best = shortest_path(&FreeTheta::new(3, &q), vec![0, 1, 2], &Stop::default(), &|_| ());
/// assert_eq!(best.order, [1, 0, 2]);
/// assert!(best.standing.cost - best.standing.bound < 1e-6);
/// ```
pub fn shortest_path(
    cost: &impl StageCost,
    mut start: Vec<Item>,
    stop: &Stop,
    report: &dyn Fn(StageStanding),
) -> StageSolution {
    let best = StageStanding { cost: descend(cost, &mut start, stop), bound: 0.0, nodes: 0 };
    let mut search = Search { cost, stop, report, order: start, best };
    // If stopped, the search keeps its best ordering and bound, which are then the result.
    search.run().unwrap_or_default();
    StageSolution { standing: search.standing(), order: search.order }
}

struct Search<'a, C> {
    cost: &'a C,
    stop: &'a Stop,
    report: &'a dyn Fn(StageStanding),
    order: Vec<Item>,
    /// This bound does not yet allow for rounding and interpolation error.
    best: StageStanding,
}

impl<C: StageCost> Search<'_, C> {
    fn run(&mut self) -> Result<(), Stopped> {
        match self.cost.relaxation() {
            _ if self.cost.n() <= FEW_ITEMS => self.recurse(),
            Some(relaxation) => self.bound_and_widen(relaxation),
            None => self.improve_blindly(),
        }
    }

    fn improve_blindly(&mut self) -> Result<(), Stopped> {
        let n = self.cost.n();
        (self.report)(self.standing());
        let mut order = self.order.clone();
        windows::polish(self.cost, &mut order, self.stop);
        self.offer(order);
        if self.pass(&Potential::zero(n), BLIND_WIDTH)? || n > MAX_RECURSION_ITEMS {
            return Ok(());
        }
        self.recurse()
    }

    fn bound_and_widen(&mut self, relaxation: &dyn Relaxation) -> Result<(), Stopped> {
        let n = self.cost.n();
        let mut ascent = Ascent::new(relaxation, &self.order);
        let (mut steps, mut width, widest) = (16, 64, MOST_SETS / n);
        let linked = self.cost.as_free_theta().filter(|_| LINKED_ITEMS.contains(&n));
        loop {
            let gap = self.gap();
            for _ in 0..steps {
                if self.raise_bound(ascent.best.total())? {
                    return Ok(());
                }
                ascent.step(relaxation, self.best.cost, self.stop);
            }
            if self.pass(&ascent.best, width)? || width == widest {
                return Ok(());
            }
            // The linked bound takes longer to find, so it waits until these prices stop paying.
            if let Some(cost) = linked.filter(|_| self.gap() > gap / 3.0) {
                return self.link_and_widen(cost, &ascent.best);
            }
            // Per set, a beam pass is about twenty times slower than dynamic programming.
            if n <= MAX_RECURSION_ITEMS && (width * n) << 10 >= 1 << n {
                return self.recurse();
            }
            (steps, width) = (steps * 2, widest.min(width * 4));
        }
    }

    /// Anneals the linked prices while that pays, with ever wider passes from the last stage.
    fn link_and_widen(&mut self, cost: &FreeTheta, start: &Potential) -> Result<(), Stopped> {
        let (n, mut annealing) = (cost.n(), Annealing::new(cost, start));
        let mut best = annealing.phase(self.best.cost - start.total(), PHASE_STEPS, self.stop)?;
        let (mut width, mut steps, mut idle) = (64, PHASE_STEPS, 0);
        loop {
            if self.raise_bound(best.total)?
                || self.take(backward::pass(cost, &best, self.cutoff(), width, self.stop)?)?
                || width >= backward::WIDEST
            {
                return Ok(());
            }
            if n <= MAX_RECURSION_ITEMS && (width * n) << 4 >= 1 << n {
                return self.recurse();
            }
            // Among many items the passes add little to the bound, and the prices come first.
            width *= if idle < 2 && n > 64 { 2 } else { 4 };
            if idle < 2 {
                let gap = self.best.cost - best.total;
                let next = annealing.phase(gap, steps, self.stop)?;
                idle += usize::from(next.total - best.total < LEAST_PHASE_GAIN * gap);
                best = if next.total > best.total { next } else { best };
                steps += PHASE_STEPS / 2;
            }
        }
    }

    /// Runs one beam pass, and returns whether optimality is proved.
    fn pass(&mut self, potential: &Potential, width: usize) -> Result<bool, Stopped> {
        self.take(beam::pass(self.cost, potential, self.cutoff(), width, self.stop)?)
    }

    fn take(&mut self, pass: Pass) -> Result<bool, Stopped> {
        self.best.nodes += pass.states;
        if let Some(mut order) = pass.order {
            descend(self.cost, &mut order, self.stop);
            self.offer(order);
        }
        self.raise_bound(pass.bound)
    }

    fn recurse(&mut self) -> Result<(), Stopped> {
        (self.report)(self.standing());
        self.offer(cheapest_ordering(self.cost, self.stop)?);
        self.best.nodes += 1 << self.cost.n();
        self.best.bound = self.best.cost;
        Ok(())
    }

    fn offer(&mut self, order: Vec<Item>) {
        let cost = total_cost(self.cost, &order);
        if cost < self.best.cost {
            (self.best.cost, self.order) = (cost, order);
        }
    }

    fn gap(&self) -> f64 {
        self.best.cost - self.best.bound
    }

    fn cutoff(&self) -> f64 {
        self.best.cost - LEAST_GAIN
    }

    /// Records a lower bound, and returns whether it proves optimality.
    fn raise_bound(&mut self, bound: f64) -> Result<bool, Stopped> {
        self.best.bound = self.best.bound.max(bound);
        (self.report)(self.standing());
        self.stop.check().map(|()| self.best.bound >= self.cutoff())
    }

    fn standing(&self) -> StageStanding {
        let StageStanding { cost, bound, .. } = self.best;
        let error = self.cost.n() as f64 * (Profile::ERROR + 1e-14 * cost);
        StageStanding { bound: (bound.min(cost) - error).max(0.0), ..self.best }
    }
}
