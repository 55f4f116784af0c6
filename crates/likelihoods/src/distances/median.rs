//! The ordering of least total distance to the ballots: local search, then branch and bound.

use rand::seq::SliceRandom;
use rayon::prelude::*;
use stagewise_permutations::Stop;
use stagewise_permutations::random::stream;

/// Items are bytes.
pub const MAX_MEDIAN_ITEMS: usize = 250;

/// The random starts of the local search, beside those that are given. Past this much work, in
/// steps of about a nanosecond, only the first starts are tried.
const RANDOM_STARTS: usize = 24;
const DESCENT_WORK: usize = 4_000_000_000;

/// A subtree is given up once it has taken the first of these amounts of work, over all the subtrees,
/// and looks as if it would take the second.
const HOPELESS: (f64, f64) = (1e9, 2e11);

/// A distance, with the weighted ballots that it measures from.
pub trait Metric: Sync {
    /// The ballots, as they bear on the orderings with some prefix.
    type Prefix: Send + Sync;

    /// The distance from the identity to an ordering.
    fn distance(ordering: &[u32]) -> u32;

    /// Makes the best single moves until none gains more than `slack`. Returns the total distance.
    fn descend(&self, order: &mut Vec<u8>, slack: f64, stop: &Stop) -> f64;

    /// About the work of one descent from far away.
    fn descent_work(&self) -> usize;

    /// The empty prefix.
    fn root(&self) -> Self::Prefix;

    /// Appends `left[index]`, where `left` lists the items that are not in the prefix. The last of
    /// those then takes its index.
    ///
    /// Also returns a lower bound on the total distance, which is exact for a whole ordering, and
    /// the work that this took.
    fn extend(
        &self,
        prefix: &Self::Prefix,
        left: &[u8],
        index: usize,
    ) -> (Self::Prefix, f64, usize);
}

/// The best ordering found.
#[derive(Debug, Clone)]
pub struct Median {
    /// Best first.
    pub order: Vec<u8>,
    /// Its total distance.
    pub cost: f64,
    /// No ordering has a smaller total.
    pub bound: f64,
    /// Whether another ordering is known to be as good.
    pub is_tied: bool,
    /// Whether every other ordering has been ruled out, or found as good.
    pub is_finished: bool,
    /// The prefixes looked at.
    pub nodes: u64,
}

impl Median {
    fn offer(&mut self, order: &[u8], cost: f64, is_tied: bool, slack: f64) {
        if cost < self.cost - slack {
            (self.order, self.cost, self.is_tied) = (order.to_vec(), cost, is_tied);
        } else if cost <= self.cost + slack {
            self.is_tied |= is_tied || order != self.order;
        }
    }
}

/// Totals within `slack` of each other count as equal. There must be a start.
///
/// Unless it is stopped, the result is the same on any number of threads.
pub fn median(
    metric: &impl Metric,
    starts: &[Vec<u8>],
    slack: f64,
    seed: u64,
    stop: &Stop,
) -> Median {
    let n = starts[0].len();
    let count = (DESCENT_WORK / metric.descent_work()).clamp(2, starts.len() + RANDOM_STARTS);
    let descend = |number: usize| {
        let mut order = starts[number % starts.len()].clone();
        if number >= starts.len() {
            order.shuffle(&mut stream(seed, number as u64));
        }
        (number == 0 || !stop.is_due()).then(|| (metric.descend(&mut order, slack, stop), order))
    };
    let mut best = Median {
        order: vec![],
        cost: f64::INFINITY,
        bound: 0.0,
        is_tied: false,
        is_finished: true,
        nodes: 0,
    };
    let found: Vec<_> = (0..count).into_par_iter().filter_map(descend).collect();
    found.iter().for_each(|(cost, order)| best.offer(order, *cost, false, slack));

    // The subtrees share no news, which would make the result depend on the threads.
    let root = metric.root();
    let subtree = |first: usize| {
        let left = (0..n as u8).collect();
        let mut walk = Walk {
            metric,
            stop,
            slack,
            best: best.clone(),
            order: vec![],
            left,
            work: 0,
            done: 0.0,
        };
        let bound = walk.visit(&root, first, 1.0);
        (walk.best, bound)
    };
    let subtrees: Vec<_> = (0..n).into_par_iter().with_max_len(1).map(subtree).collect();
    let mut least = f64::INFINITY;
    for (own, bound) in subtrees {
        best.offer(&own.order, own.cost, own.is_tied, slack);
        (best.nodes, best.is_finished) =
            (best.nodes + own.nodes, best.is_finished && bound.is_none());
        least = least.min(bound.unwrap_or(least));
    }
    Median { bound: least.min(best.cost), ..best }
}

/// A depth-first search of one subtree.
struct Walk<'a, M> {
    metric: &'a M,
    stop: &'a Stop,
    slack: f64,
    best: Median,
    order: Vec<u8>,
    left: Vec<u8>,
    work: usize,
    /// The share of the subtree that is settled.
    done: f64,
}

impl<M: Metric> Walk<'_, M> {
    /// Searches the `share` of the subtree that appends `left[index]`. If it has to give up, it
    /// returns a lower bound for that share.
    fn visit(&mut self, parent: &M::Prefix, index: usize, share: f64) -> Option<f64> {
        let (prefix, bound, work) = self.metric.extend(parent, &self.left, index);
        (self.best.nodes, self.work) = (self.best.nodes + 1, self.work + work + 50);
        // Until a tie is known, the orderings that might be one are looked at too.
        if bound > self.best.cost + if self.best.is_tied { -self.slack } else { self.slack } {
            self.done += share;
            return None;
        }
        let spent = (self.work * self.best.order.len()) as f64;
        let is_hopeless = spent > HOPELESS.0 && spent > HOPELESS.1 * self.done;
        if is_hopeless || ((work > 1000 || self.best.nodes % 64 == 1) && self.stop.is_due()) {
            return Some(bound);
        }
        self.order.push(self.left.swap_remove(index));
        let count = self.left.len();
        if count == 0 {
            self.best.offer(&self.order, bound, false, self.slack);
            self.done += share;
        }
        let has_given_up =
            (0..count).any(|next| self.visit(&prefix, next, share / count as f64).is_some());
        self.left.extend(self.order.pop());
        self.left.swap(index, count);
        has_given_up.then_some(bound)
    }
}
