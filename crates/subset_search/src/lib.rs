//! The search over the sets of items left, for costs that add up stage by stage.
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

/// A cost that takes more steps than this is worth a poll of the stop signal before each call.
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

    /// The cost's Lagrangian bound, if it has one.
    fn relaxation(&self) -> Option<&dyn Relaxation> {
        None
    }
}

/// A cost under which an item's cheapest stage and followers can be found.
pub trait Relaxation: StageCost {
    /// The stage and followers that `item` would pick if it could ignore the other items' picks.
    ///
    /// Picking `k - 1` followers costs the stage's cost, plus `pair_prices[l]` for each follower
    /// `l`, minus `stage_prices[k - 1]`. The pick may be dearer than the least by `slack`.
    fn cheapest_pick(
        &self,
        item: Item,
        pair_prices: &[f64],
        stage_prices: &[f64],
        slack: f64,
    ) -> Pick;

    /// How `item`'s cost, when `followers` are left with it, is shared among them. The search for
    /// a bound starts from these shares; any would be valid.
    fn shares(&self, item: Item, followers: &[Item]) -> Vec<f64>;
}

/// One item's choice in the relaxed problem.
#[derive(Debug, Clone, PartialEq)]
pub struct Pick {
    /// No pick costs less.
    pub bound: f64,
    /// The items that come after it.
    pub followers: Vec<Item>,
}
