//! Local search that reorders a sliding window of consecutive stages optimally.

use stagewise_permutations::Stop;

use crate::search::descent::{descend, total_cost};
use crate::search::recursion::cheapest_ordering;
use crate::sets::{for_members, toggle};
use crate::{Item, StageCost};

const WIDTH: usize = 10;

/// Smaller gains are rounding error.
const LEAST_GAIN: f64 = 1e-9;

/// The cost restricted to a window's items, with all the later items still unplaced.
struct Window<'a, C> {
    whole: &'a C,
    items: &'a [Item],
    later: Vec<u64>,
}

impl<C: StageCost> StageCost for Window<'_, C> {
    fn n(&self) -> usize {
        self.items.len()
    }

    fn costs(&self, left: &[u64], costs: &mut [f64]) {
        let (mut all_left, mut all_costs) = (self.later.clone(), vec![0.0; self.whole.n()]);
        for_members(left, |index| toggle(&mut all_left, self.items[index]));
        self.whole.costs(&all_left, &mut all_costs);
        for_members(left, |index| costs[index] = all_costs[usize::from(self.items[index])]);
    }

    fn effort(&self) -> usize {
        self.whole.effort()
    }
}

/// Slides overlapping windows along `order`, and moves single items, until neither gains.
pub fn polish(cost: &impl StageCost, order: &mut [Item], stop: &Stop) {
    let n = order.len();
    loop {
        let mut has_gained = false;
        for first in (0..n.saturating_sub(WIDTH / 2)).step_by(WIDTH / 2) {
            let end = n.min(first + WIDTH);
            let (items, mut later) = (order[first..end].to_vec(), vec![0; n.div_ceil(64)]);
            order[end..].iter().for_each(|&item| toggle(&mut later, item));
            let window = Window { whole: cost, items: &items, later };
            let Ok(best) = cheapest_ordering(&window, stop) else { return };
            let unchanged: Vec<Item> = (0..items.len() as Item).collect();
            if total_cost(&window, &best) < total_cost(&window, &unchanged) - LEAST_GAIN {
                has_gained = true;
                for (place, index) in order[first..].iter_mut().zip(best) {
                    *place = items[usize::from(index)];
                }
            }
        }
        if !has_gained {
            return;
        }
        descend(cost, order, stop);
    }
}
