//! Stage costs for which Q is not a sufficient statistic.
//!
//! They depend on the whole distribution of `p`, the number of remaining items that a ballot puts
//! before the stage's item.

use crate::sets::{for_members, size};
use crate::{Profile, StageCost};

/// The most items that these costs accept.
pub const MAX_PLACE_ITEMS: usize = 200;

/// Complete ballots, end to end, and their shares of the total weight.
#[derive(Debug)]
struct Places<'a> {
    n: usize,
    orderings: Vec<u8>,
    shares: &'a [f64],
}

impl<'a> Places<'a> {
    fn new(n: usize, orderings: &[u32], shares: &'a [f64]) -> Self {
        assert!(n <= MAX_PLACE_ITEMS && orderings.len() == n * shares.len());
        Self { n, orderings: orderings.iter().map(|&item| item as u8).collect(), shares }
    }

    /// Sets each member's cost from the distribution of its `p`. O(ballots × n).
    fn costs(&self, left: &[u64], costs: &mut [f64], cost: impl Fn(&[f64]) -> f64) {
        let k = size(left);
        // Items already placed are counted too, in rows that are never read, which saves a branch.
        let (mut is_left, mut counts) = ([0; 256], vec![0.0; self.n * (k + 1)]);
        for_members(left, |item| is_left[item] = 1);
        for (ordering, share) in self.orderings.chunks_exact(self.n).zip(self.shares) {
            let mut place = 0;
            for item in ordering.iter().copied().map(usize::from) {
                counts[item * (k + 1) + place] += share;
                place += is_left[item];
            }
        }
        for_members(left, |item| costs[item] = cost(&counts[item * (k + 1)..][..k]));
    }

    fn effort(&self) -> usize {
        self.orderings.len() + 4 * self.n * self.n
    }
}

/// The cost when a stage may place any item of the centre: the best target `r`, and the best theta
/// for the code `|p - r|`.
#[derive(Debug)]
pub struct AnyTarget<'a> {
    places: Places<'a>,
    /// By the number of followers, then by the target's distance from the nearer end.
    profiles: Vec<Vec<Profile>>,
}

impl<'a> AnyTarget<'a> {
    /// From complete orderings of `n` items, end to end, whose `shares` add up to 1.
    pub fn new(n: usize, orderings: &[u32], shares: &'a [f64]) -> Self {
        let targets = |k: usize| (0..k.div_ceil(2)).map(|r| Profile::around(k, r)).collect();
        Self { places: Places::new(n, orderings, shares), profiles: (1..=n).map(targets).collect() }
    }
}

impl StageCost for AnyTarget<'_> {
    fn n(&self) -> usize {
        self.places.n
    }

    fn costs(&self, left: &[u64], costs: &mut [f64]) {
        self.places.costs(left, costs, |chances| {
            let (k, mut least, mut at_most) = (chances.len(), f64::INFINITY, 0.0);
            let mut distance: f64 =
                chances.iter().zip(0..).map(|(p, place)| p * f64::from(place)).sum();
            for (target, chance) in chances.iter().enumerate() {
                let cost = self.profiles[k - 1][target.min(k - 1 - target)].at(distance);
                least = if cost < least { cost } else { least };
                at_most += chance;
                distance += 2.0 * at_most - 1.0;
            }
            least
        });
    }

    fn effort(&self) -> usize {
        self.places.effort()
    }
}

/// The cost when each stage has an unrestricted distribution: the entropy of `p`.
#[derive(Debug)]
pub struct Entropy<'a>(Places<'a>);

impl<'a> Entropy<'a> {
    /// From complete orderings of `n` items, end to end, whose `shares` add up to 1.
    pub fn new(n: usize, orderings: &[u32], shares: &'a [f64]) -> Self {
        Self(Places::new(n, orderings, shares))
    }
}

impl StageCost for Entropy<'_> {
    fn n(&self) -> usize {
        self.0.n
    }

    fn costs(&self, left: &[u64], costs: &mut [f64]) {
        self.0.costs(left, costs, |chances| {
            chances.iter().filter(|&&p| p > 0.0 && p < 1.0).map(|p| -p * p.ln()).sum()
        });
    }

    fn effort(&self) -> usize {
        self.0.effort()
    }
}
