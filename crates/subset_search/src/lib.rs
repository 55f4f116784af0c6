//! Shortest-path search over subsets of items, for costs that add up stage by stage.
//!
//! With the set `S` unplaced, placing item `i` next costs an amount that depends on `S` and `i`
//! alone. The best ordering is then a shortest path from the full set to the empty one, and
//! prefixes that leave the same set merge (Meilă, Phadnis, Patterson and Bilmes, 2007).

mod bounds;
mod costs;
mod search;
mod sets;
#[cfg(test)]
mod tests;

pub use crate::costs::barred::NotFirst;
pub use crate::costs::ends::EitherEnd;
pub use crate::costs::gmm::{FixedTheta, FreeTheta};
pub use crate::costs::named::{StageData, search_by_name};
pub use crate::costs::places::{AnyTarget, Entropy, MAX_PLACE_ITEMS};
pub use crate::costs::profile::Profile;
pub use crate::search::anytime::{MAX_STAGE_ITEMS, StageSolution, StageStanding, shortest_path};
pub use crate::search::positions::{MAX_POSITION_ITEMS, best_for_positions};

pub use stagewise_permutations::Item;

/// Above this effort, the stop signal is polled before each evaluation of the cost.
const SLOW_EFFORT: usize = 1 << 12;

/// A cost that is a sum over stages. Costs are never negative.
pub trait StageCost: Sync {
    /// The number of items.
    fn n(&self) -> usize;

    /// Sets `costs[i]` to the cost of placing `i` next, for each `i` in the bit set `left`.
    /// The other entries may be overwritten with anything.
    fn costs(&self, left: &[u64], costs: &mut [f64]);

    /// About how many steps one call of [`Self::costs`] takes, which sizes the tasks.
    fn effort(&self) -> usize {
        self.n()
    }

    /// The cost's Lagrangian relaxation, if it has one.
    fn relaxation(&self) -> Option<&dyn Relaxation> {
        None
    }

    /// Itself, if it is the generalized Mallows cost, which has a stronger bound and search.
    fn as_free_theta(&self) -> Option<&FreeTheta> {
        None
    }
}

/// A cost whose Lagrangian subproblem, one item's cheapest stage and followers, can be solved.
pub trait Relaxation: StageCost {
    /// The stage and followers that `item` would pick if it could ignore the other items' picks.
    ///
    /// Picking `k - 1` followers costs the stage's cost, plus `pair_prices[l]` for each follower
    /// `l`, minus `stage_prices[k - 1]`. The pick may cost up to `slack` more than the minimum.
    fn cheapest_pick(
        &self,
        item: Item,
        pair_prices: &[f64],
        stage_prices: &[f64],
        slack: f64,
    ) -> Pick;

    /// Splits the cost of `item` among its `followers`. The subgradient ascent starts from these
    /// shares; any values would give a valid bound.
    fn shares(&self, item: Item, followers: &[Item]) -> Vec<f64>;
}

/// One item's choice in the relaxed problem.
#[derive(Debug, Clone, PartialEq)]
pub struct Pick {
    /// A lower bound on the cost of every pick.
    pub bound: f64,
    /// The items that come after it.
    pub followers: Vec<Item>,
}
