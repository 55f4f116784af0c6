//! The generalized Mallows model's stage cost: mean negative log-likelihood per ballot.
//!
//! Placing `i` next in the centre gives the stage a mean code `c`, the sum of `Q[l][i]` over the
//! items `l` left, where `Q[l][i]` is the share of ballots with `l` before `i`.

use std::sync::OnceLock;

use crate::costs::geometric::{ln_z, mean};
use crate::sets::{RowSums, for_members, size};
use crate::{Item, Pick, Profile, Relaxation, StageCost};

/// The size of the grid of thetas at which picks are tried: 0, then logarithmically spaced knots.
const KNOTS: usize = 1 << 13;

/// Past this theta, `ln Z` is below 1e-17 and a larger one gains nothing.
const LARGEST_THETA: f64 = 40.0;

/// The matrix Q. A stage's mean code includes its item's entry on the diagonal.
#[derive(Debug)]
struct Shares {
    n: usize,
    /// `Q[l][i]` at `i * n + l`.
    ahead_of: Vec<f64>,
    sums: RowSums,
}

impl Shares {
    fn new(n: usize, q: &[f64]) -> Self {
        let ahead_of = (0..n * n).map(|cell| q[cell % n * n + cell / n]).collect();
        Self { n, ahead_of, sums: RowSums::new(n, q) }
    }

    fn ahead_of(&self, item: Item) -> &[f64] {
        &self.ahead_of[usize::from(item) * self.n..][..self.n]
    }

    /// What each other item costs as a follower of `item`, under one theta.
    fn prices(
        &self,
        item: Item,
        theta: f64,
        pair_prices: &[f64],
    ) -> impl Iterator<Item = (f64, Item)> {
        let prices =
            self.ahead_of(item).iter().zip(pair_prices).map(move |(q, price)| theta * q + price);
        prices.zip(0..).filter(move |&(_, other)| other != item)
    }

    fn cheapest_followers(
        &self,
        item: Item,
        theta: f64,
        pair_prices: &[f64],
        count: usize,
    ) -> Vec<Item> {
        let mut prices: Vec<_> = self.prices(item, theta, pair_prices).collect();
        prices.sort_by(|a, b| a.0.total_cmp(&b.0));
        prices[..count].iter().map(|&(_, follower)| follower).collect()
    }

    /// A 0, and then the other items' prices as keys, which sort faster than floats.
    fn keys(&self, item: Item, theta: f64, pair_prices: &[f64]) -> Vec<i64> {
        let prices = self.ahead_of(item).iter().zip(pair_prices);
        let mut keys: Vec<i64> =
            prices.map(|(q, price)| flip((theta * q + price).to_bits() as i64)).collect();
        keys[usize::from(item)] = keys[0];
        keys[0] = 0;
        keys
    }

    /// The total price of the cheapest `count` followers.
    fn price_of(&self, item: Item, theta: f64, pair_prices: &[f64], count: usize) -> f64 {
        let mut keys = self.keys(item, theta, pair_prices);
        if count + 1 < keys.len() {
            keys[1..].select_nth_unstable(count);
        }
        keys[..=count].iter().map(|&key| f64::from_bits(flip(key) as u64)).sum()
    }

    /// The total price of the cheapest 0, 1, 2, ... followers.
    fn running_prices(&self, item: Item, theta: f64, pair_prices: &[f64]) -> Vec<f64> {
        let mut keys = self.keys(item, theta, pair_prices);
        keys[1..].sort_unstable();
        let mut total = theta * self.ahead_of(item)[usize::from(item)];
        let add = |key| {
            total += f64::from_bits(flip(key) as u64);
            total
        };
        keys.into_iter().map(add).collect()
    }
}

/// Flipping all but the sign bit of a negative float makes its bits sort as it does.
fn flip(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

/// The cost with each stage's theta profiled out: set to its maximum-likelihood value.
#[derive(Debug)]
pub struct FreeTheta {
    shares: Shares,
    /// A stage's number of choices per remaining item.
    choices_per_item: usize,
    /// Indexed by the number of followers.
    profiles: Vec<Profile>,
    knots: Vec<OnceLock<Knot>>,
}

/// `ln Z` and the mean code (minus its derivative) at one theta, by the number of followers.
#[derive(Debug)]
struct Knot {
    theta: f64,
    ln_z: Vec<f64>,
    mean: Vec<f64>,
}

impl FreeTheta {
    /// From the row-major matrix Q, whose diagonal is 0.
    pub fn new(n: usize, q: &[f64]) -> Self {
        Self::with_choices(n, q, 1)
    }

    pub(crate) fn with_choices(n: usize, q: &[f64], choices_per_item: usize) -> Self {
        Self {
            shares: Shares::new(n, q),
            choices_per_item,
            profiles: (1..=n).map(|left| Profile::new(left * choices_per_item)).collect(),
            knots: (0..=KNOTS).map(|_| OnceLock::new()).collect(),
        }
    }

    /// [`StageCost::costs`], after `adjust` has mapped each mean code and the largest code.
    #[inline(always)]
    pub(crate) fn costs_after(
        &self,
        left: &[u64],
        costs: &mut [f64],
        adjust: impl Fn(f64, f64) -> f64,
    ) {
        self.shares.sums.sum(left, costs);
        let count = size(left);
        let (profile, largest) = (&self.profiles[count - 1], count * self.choices_per_item - 1);
        for_members(left, |item| costs[item] = profile.at(adjust(costs[item], largest as f64)));
    }

    /// For each other item, the share of ballots that put it before `item`.
    pub(crate) fn ahead_of(&self, item: Item) -> &[f64] {
        self.shares.ahead_of(item)
    }

    /// The cost of a stage with this many followers, by its mean code.
    pub(crate) fn profile(&self, followers: usize) -> &Profile {
        &self.profiles[followers]
    }

    /// A lower bound on the price of `item`'s picks with `count` followers, and the price of one.
    /// `enough` says which bound will do beside a pick of some price.
    pub(crate) fn least_pick(
        &self,
        item: Item,
        follower_prices: &[f64],
        count: usize,
        refund: f64,
        enough: &dyn Fn(f64) -> f64,
    ) -> (f64, f64) {
        let prices =
            |theta| vec![self.shares.price_of(item, theta, follower_prices, count) - refund];
        let found = PickSearch::run(self, count, &prices, enough);
        (found.bound.min(found.best.0), found.best.0)
    }

    fn knot(&self, index: usize) -> &Knot {
        self.knots[index].get_or_init(|| {
            let least = 0.01 / self.n() as f64;
            let spread = (LARGEST_THETA / least).powf(index as f64 / KNOTS as f64);
            let theta = if index == 0 { 0.0 } else { least * spread };
            let choices = || (1..=self.n()).map(|left| (left * self.choices_per_item) as f64);
            let each = |of: fn(f64, f64) -> f64| choices().map(|k| of(k, theta)).collect();
            Knot { theta, ln_z: each(ln_z), mean: each(mean) }
        })
    }
}

impl StageCost for FreeTheta {
    fn n(&self) -> usize {
        self.shares.n
    }

    fn costs(&self, left: &[u64], costs: &mut [f64]) {
        self.costs_after(left, costs, |mean, _| mean);
    }

    fn relaxation(&self) -> Option<&dyn Relaxation> {
        Some(self)
    }

    fn as_free_theta(&self) -> Option<&FreeTheta> {
        Some(self)
    }
}

impl Relaxation for FreeTheta {
    fn cheapest_pick(
        &self,
        item: Item,
        pair_prices: &[f64],
        stage_prices: &[f64],
        slack: f64,
    ) -> Pick {
        let prices = |theta| {
            let mut prices = self.shares.running_prices(item, theta, pair_prices);
            prices.iter_mut().zip(stage_prices).for_each(|(price, stage)| *price -= stage);
            prices
        };
        let enough = |best| best - slack;
        let search = PickSearch::run(self, 0, &prices, &enough);
        let (least, theta, count) = search.best;
        let followers = self.shares.cheapest_followers(item, theta, pair_prices, count);
        Pick { bound: search.bound.min(least), followers }
    }

    fn shares(&self, item: Item, followers: &[Item]) -> Vec<f64> {
        let ahead =
            || followers.iter().map(|&other| self.shares.ahead_of(item)[usize::from(other)]);
        let code = ahead().sum::<f64>() + self.shares.ahead_of(item)[usize::from(item)];
        let rate = self.profiles[followers.len()].at(code) / code.max(f64::MIN_POSITIVE);
        ahead().map(|share| share * rate).collect()
    }
}

/// Bisection over theta for one item's cheapest pick.
///
/// A minimum over knots is no lower bound, since a theta between them may be cheaper. But there
/// the followers' price is concave, so above its chord, and `ln Z` is convex, so above a tangent.
/// Chord plus tangent is linear, and its least value is at one of the two knots.
struct PickSearch<'a> {
    cost: &'a FreeTheta,
    /// For a theta, the prices without `ln Z` of the picks with `fewest`, and more, followers.
    prices: &'a dyn Fn(f64) -> Vec<f64>,
    fewest: usize,
    /// The bound that will do, beside a pick of some price.
    enough: &'a dyn Fn(f64) -> f64,
    /// The price, theta and number of followers of the cheapest pick seen.
    best: (f64, f64, usize),
    /// The least bound of the intervals that were not split.
    bound: f64,
}

impl<'a> PickSearch<'a> {
    fn run(
        cost: &'a FreeTheta,
        fewest: usize,
        prices: &'a dyn Fn(f64) -> Vec<f64>,
        enough: &'a dyn Fn(f64) -> f64,
    ) -> Self {
        let best = (f64::INFINITY, 0.0, 0);
        let mut search = Self { cost, prices, fewest, enough, best, bound: f64::INFINITY };
        let (first, last) = (search.try_knot(0), search.try_knot(KNOTS));
        search.between((0, &first), (KNOTS, &last));
        search
    }

    fn try_knot(&mut self, index: usize) -> Vec<f64> {
        let knot = self.cost.knot(index);
        let prices = (self.prices)(knot.theta);
        for (count, price) in (self.fewest..).zip(&prices) {
            if *price + knot.ln_z[count] < self.best.0 {
                self.best = (*price + knot.ln_z[count], knot.theta, count);
            }
        }
        prices
    }

    fn bound_between(&self, low: (usize, &[f64]), high: (usize, &[f64])) -> f64 {
        let middle = self.cost.knot((low.0 + high.0) / 2);
        let at_end = |(index, prices): (usize, &[f64])| {
            let step = self.cost.knot(index).theta - middle.theta;
            let at_middle = middle.ln_z[self.fewest..].iter().zip(&middle.mean[self.fewest..]);
            let tangents = at_middle.map(|(ln_z, mean)| ln_z - mean * step);
            prices
                .iter()
                .zip(tangents)
                .map(|(price, tangent)| price + tangent)
                .fold(f64::INFINITY, lesser)
        };
        lesser(at_end(low), at_end(high))
    }

    fn between(&mut self, low: (usize, &[f64]), high: (usize, &[f64])) {
        let bound = self.bound_between(low, high);
        if bound >= (self.enough)(self.best.0) || high.0 - low.0 <= 2 {
            self.bound = self.bound.min(bound);
            return;
        }
        let index = (low.0 + high.0) / 2;
        let prices = self.try_knot(index);
        let middle = (index, &prices[..]);
        let mut halves = [(low, middle), (middle, high)];
        if self.bound_between(middle, high) < self.bound_between(low, middle) {
            halves.reverse();
        }
        halves.into_iter().for_each(|(low, high)| self.between(low, high));
    }
}

fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// The cost with fixed thetas.
#[derive(Debug)]
pub struct FixedTheta {
    shares: Shares,
    /// Theta and `ln Z`, by the number of followers.
    stages: Vec<(f64, f64)>,
}

impl FixedTheta {
    /// From the matrix Q and the `n - 1` finite thetas, first stage first.
    pub fn new(n: usize, q: &[f64], theta: &[f64]) -> Self {
        assert_eq!(theta.len() + 1, n, "one theta for each stage but the last");
        let last_first = std::iter::once(0.0).chain(theta.iter().rev().copied());
        let stages = last_first.zip(1..).map(|(theta, k)| (theta, ln_z(f64::from(k), theta)));
        Self { shares: Shares::new(n, q), stages: stages.collect() }
    }
}

impl StageCost for FixedTheta {
    fn n(&self) -> usize {
        self.shares.n
    }

    fn costs(&self, left: &[u64], costs: &mut [f64]) {
        self.shares.sums.sum(left, costs);
        let (theta, ln_z) = self.stages[size(left) - 1];
        costs.iter_mut().for_each(|cost| *cost = theta * *cost + ln_z);
    }

    fn relaxation(&self) -> Option<&dyn Relaxation> {
        Some(self)
    }
}

impl Relaxation for FixedTheta {
    fn cheapest_pick(&self, item: Item, pair_prices: &[f64], stage_prices: &[f64], _: f64) -> Pick {
        let mut best = (f64::INFINITY, 0.0, 0);
        for (count, (&(theta, ln_z), stage_price)) in
            self.stages.iter().zip(stage_prices).enumerate()
        {
            let price =
                self.shares.running_prices(item, theta, pair_prices)[count] + ln_z - stage_price;
            if price < best.0 {
                best = (price, theta, count);
            }
        }
        let (bound, theta, count) = best;
        Pick { bound, followers: self.shares.cheapest_followers(item, theta, pair_prices, count) }
    }

    fn shares(&self, _: Item, followers: &[Item]) -> Vec<f64> {
        let (theta, _) = self.stages[followers.len()];
        vec![theta / 2.0; followers.len()]
    }
}
