//! A stage cost that bars one item from coming first, for finding runners-up.

use crate::sets::size;
use crate::{FreeTheta, Item, Relaxation, StageCost};

/// More than any ordering costs.
const PENALTY: f64 = 1e5;

/// Another cost, with a penalty on placing one item first.
#[derive(Debug)]
pub struct NotFirst<C> {
    /// The cost without the penalty.
    pub cost: C,
    /// The item that may not come first, if any.
    pub barred: Option<Item>,
}

impl<C: StageCost> StageCost for NotFirst<C> {
    fn n(&self) -> usize {
        self.cost.n()
    }

    fn costs(&self, left: &[u64], costs: &mut [f64]) {
        self.cost.costs(left, costs);
        if let Some(item) = self.barred.filter(|_| size(left) == self.n()) {
            costs[usize::from(item)] += PENALTY;
        }
    }

    fn effort(&self) -> usize {
        self.cost.effort()
    }

    /// A penalty only raises costs, so the bound without it still holds.
    fn relaxation(&self) -> Option<&dyn Relaxation> {
        self.cost.relaxation()
    }

    fn as_free_theta(&self) -> Option<&FreeTheta> {
        self.cost.as_free_theta().filter(|_| self.barred.is_none())
    }
}
