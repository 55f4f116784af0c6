//! Branch and bound for the centre of a model with one theta per ballot position, for few items.
//!
//! Here a stage's mean code depends on the whole centre, so prefixes that leave the same set do
//! not merge. They are searched depth first, bounding each position by its own best completion.

use stagewise_permutations::Stop;

use crate::sets::for_members;
use crate::{Item, Profile, StageSolution, StageStanding};

/// The most items.
pub const MAX_POSITION_ITEMS: usize = 16;

/// The search gives up after this many prefixes, which is enough to enumerate 10 items.
const MOST_PREFIXES: u64 = 10_000_000;

const PREFIXES_PER_POLL: u64 = 1 << 10;

/// A mean code for each position.
type Means = [f64; MAX_POSITION_ITEMS];

fn combine(a: &Means, b: &Means, by: impl Fn(f64, f64) -> f64) -> Means {
    std::array::from_fn(|position| by(a[position], b[position]))
}

fn add(a: &Means, b: &Means) -> Means {
    combine(a, b, |a, b| a + b)
}

/// Minimises the mean negative log-likelihood, starting from the centre `start`.
///
/// `reach[j]` is the share of ballots that reach position `j`. `shares` holds one `n` by `n` matrix
/// for each: of those ballots, the share that list `a` there and do not list `b` before it.
pub fn best_for_positions(
    shares: &[f64],
    reach: &[f64],
    start: Vec<Item>,
    stop: &Stop,
) -> StageSolution {
    let n = start.len();
    assert!(n <= MAX_POSITION_ITEMS && reach.len() <= n && shares.len() == reach.len() * n * n);
    let by_byte = |item: usize, first: usize, byte: usize| {
        let mut sum = [0.0; MAX_POSITION_ITEMS];
        for_members(&[(byte << first & ((1 << n) - 1)) as u64], |other| {
            let each = shares.chunks(n * n).map(|matrix| matrix[other * n + item]);
            sum.iter_mut().zip(each).for_each(|(sum, share)| *sum += share);
        });
        sum
    };
    let tables =
        |item| [0, 8].map(|first| (0..256).map(|byte| by_byte(item, first, byte)).collect());
    let mut search = PrefixSearch {
        steps: (0..n).map(tables).collect(),
        least: vec![[0.0; MAX_POSITION_ITEMS]],
        stages: reach.iter().enumerate().map(|(j, &reach)| (reach, Profile::new(n - j))).collect(),
        prefix: Vec::new(),
        best: StageSolution { order: start, standing: StageStanding::default() },
        stop,
    };
    for left in 1..1usize << n {
        let mut least = [f64::INFINITY; MAX_POSITION_ITEMS];
        for_members(&[left as u64], |item| {
            let rest = left ^ 1 << item;
            least = combine(&least, &add(&search.step(item, rest), &search.least[rest]), f64::min);
        });
        search.least.push(least);
    }

    let (all, none) = ((1 << n) - 1, [0.0; MAX_POSITION_ITEMS]);
    let (_, means) = search.best.order.iter().fold((all, none), |(left, means), &item| {
        let rest = left ^ 1 << item;
        (rest, add(&means, &search.step(item.into(), rest)))
    });
    search.best.standing.cost = search.cost(&means);
    let unexplored = search.extend(all, &none);
    let standing = &mut search.best.standing;
    standing.bound =
        (unexplored.min(standing.cost - LEAST_GAIN) - Profile::ERROR * n as f64).max(0.0);
    search.best
}

/// Smaller gains are not worth a search: without this, every tied centre would be visited.
const LEAST_GAIN: f64 = 1e-9;

struct PrefixSearch<'a> {
    /// The mean codes that placing each item adds, by the low and high byte of the set after it.
    steps: Vec<[Vec<Means>; 2]>,
    /// For each set, the least that it can add to each position's mean code, minimised separately.
    least: Vec<Means>,
    stages: Vec<(f64, Profile)>,
    prefix: Vec<Item>,
    best: StageSolution,
    stop: &'a Stop,
}

impl PrefixSearch<'_> {
    fn step(&self, item: usize, rest: usize) -> Means {
        add(&self.steps[item][0][rest % 256], &self.steps[item][1][rest / 256])
    }

    fn cost(&self, means: &Means) -> f64 {
        self.stages
            .iter()
            .zip(means)
            .map(|((reach, profile), &mean)| reach * profile.at(mean))
            .sum()
    }

    /// Searches the completions of the prefix, and returns the least bound of those left
    /// unexplored.
    fn extend(&mut self, left: usize, means: &Means) -> f64 {
        let mut children = [(0.0, 0); MAX_POSITION_ITEMS];
        let mut count = 0;
        for_members(&[left as u64], |item| {
            let rest = left ^ 1 << item;
            let bound = self.cost(&add(&add(means, &self.step(item, rest)), &self.least[rest]));
            children[count] = (bound, item);
            count += usize::from(bound < self.best.standing.cost - LEAST_GAIN);
        });
        children[..count].sort_by(|a, b| a.0.total_cmp(&b.0));

        let mut unexplored = f64::INFINITY;
        for &(bound, item) in &children[..count] {
            let StageStanding { cost, nodes, .. } = self.best.standing;
            if bound >= cost - LEAST_GAIN {
                break;
            }
            let is_due = nodes.is_multiple_of(PREFIXES_PER_POLL) && self.stop.is_due();
            if nodes >= MOST_PREFIXES || is_due {
                return unexplored.min(bound);
            }
            self.best.standing.nodes += 1;
            self.prefix.push(item as Item);
            let rest = left ^ 1 << item;
            if rest == 0 {
                self.best.order.clone_from(&self.prefix);
                self.best.standing.cost = bound;
            } else {
                unexplored = unexplored.min(self.extend(rest, &add(means, &self.step(item, rest))));
            }
            self.prefix.pop();
        }
        unexplored
    }
}
