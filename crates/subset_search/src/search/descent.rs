//! Insertion local search under any stage cost, moving one item at a time.

use std::ops::RangeInclusive;

use stagewise_permutations::Stop;

use crate::sets::{full_set, toggle};
use crate::{Item, SLOW_EFFORT, StageCost};

/// An item moves at most this far at once, which keeps a pass quadratic in the items.
const FURTHEST_MOVE: usize = 48;

/// Smaller gains are rounding error, and accepting them could cycle forever.
const LEAST_GAIN: f64 = 1e-11;

/// The cost of an ordering.
pub fn total_cost(cost: &impl StageCost, order: &[Item]) -> f64 {
    let (mut left, mut costs) = (full_set(cost.n()), vec![0.0; cost.n()]);
    let place = |&item: &Item| {
        cost.costs(&left, &mut costs);
        toggle(&mut left, item);
        costs[usize::from(item)]
    };
    order.iter().map(place).sum()
}

/// Moves items to their best places until none gains, and returns the cost.
pub fn descend(cost: &impl StageCost, order: &mut [Item], stop: &Stop) -> f64 {
    let n = cost.n();
    // Row `t` holds the costs of the items left at stage `t`.
    let mut table = vec![0.0; n * n];
    let mut sets = vec![full_set(n); n];
    let retabulate = |table: &mut [f64],
                      sets: &mut [Vec<u64>],
                      order: &[Item],
                      stages: RangeInclusive<usize>| {
        for stage in stages {
            if stage > 0 {
                sets[stage] = Vec::clone(&sets[stage - 1]);
                toggle(&mut sets[stage], order[stage - 1]);
            }
            cost.costs(&sets[stage], &mut table[stage * n..][..n]);
        }
    };
    retabulate(&mut table, &mut sets, order, 0..=n - 1);

    let (mut costs, mut unmoved) = (vec![0.0; n], 0);
    let goes_on = || cost.effort() <= SLOW_EFFORT || !stop.is_due();
    for from in (0..n).cycle() {
        if unmoved == n || stop.is_due() {
            break;
        }
        let item = order[from];
        let own = |stage: usize| table[stage * n + usize::from(order[stage])];
        let mut best = (-LEAST_GAIN * (1.0 + own(from)), from);
        let mut offer = |change: f64, to| best = if change < best.0 { (change, to) } else { best };

        // Moving up: each item passed is placed one stage later, from a set without this one.
        let mut passed = -own(from);
        for to in (from.saturating_sub(FURTHEST_MOVE)..from).rev().take_while(|_| goes_on()) {
            let mut left = sets[to].clone();
            toggle(&mut left, item);
            cost.costs(&left, &mut costs);
            passed += costs[usize::from(order[to])] - own(to);
            offer(passed + table[to * n + usize::from(item)], to);
        }
        // Moving down: each is placed one stage earlier, from a set with this one.
        let (mut passed, mut left) = (-own(from), sets[from].clone());
        costs.copy_from_slice(&table[from * n..][..n]);
        let below = order.iter().enumerate().skip(from + 1).take(FURTHEST_MOVE);
        for (to, &other) in below.take_while(|_| goes_on()) {
            passed += costs[usize::from(other)] - own(to);
            toggle(&mut left, other);
            cost.costs(&left, &mut costs);
            offer(passed + costs[usize::from(item)], to);
        }

        let (_, to) = best;
        unmoved = if to == from { unmoved + 1 } else { 0 };
        if to < from {
            order[to..=from].rotate_right(1);
        } else {
            order[from..=to].rotate_left(1);
        }
        retabulate(&mut table, &mut sets, order, from.min(to)..=from.max(to));
    }
    total_cost(cost, order)
}
