//! Dynamic programming over all subsets, for when no lower bound prunes enough.

use rayon::prelude::*;
use stagewise_permutations::{Stop, Stopped};

use crate::sets::for_members;
use crate::{Item, SLOW_EFFORT, StageCost};

/// The most items, at which the table takes 512 MB.
pub const MAX_RECURSION_ITEMS: usize = 26;

/// Sets that agree on all but a few items form a block: one task, of about this many steps.
const BLOCK_EFFORT: usize = 1 << 18;

/// A block has at most `2^BLOCK_BITS` sets, and there are at most `2^INDEX_BITS` blocks.
const BLOCK_BITS: usize = 12;
const INDEX_BITS: usize = 18;

/// The cheapest ordering. O(2ⁿ × n) time and 8 × 2ⁿ bytes.
pub fn cheapest_ordering(cost: &impl StageCost, stop: &Stop) -> Result<Vec<Item>, Stopped> {
    let n = cost.n();
    let affordable = (BLOCK_EFFORT / cost.effort()).max(1).ilog2() as usize;
    let low_bits = affordable.clamp(n.saturating_sub(INDEX_BITS), BLOCK_BITS).min(n);
    // The least cost of placing each set. A block needs only itself and blocks with one item less.
    let mut blocks: Vec<Vec<f64>> = vec![Vec::new(); 1 << (n - low_bits)];
    for size in 0..=(n - low_bits) as u32 {
        let ready: Vec<_> = (0..blocks.len()).filter(|block| block.count_ones() == size).collect();
        let fill = |&block: &usize| fill_block(cost, &blocks, block, low_bits, stop);
        let filled: Vec<_> = ready.par_iter().map(fill).collect::<Result<_, _>>()?;
        ready.into_iter().zip(filled).for_each(|(block, least)| blocks[block] = least);
    }

    let (mut left, mut costs, mut order) = ((1usize << n) - 1, vec![0.0; n], Vec::new());
    while left != 0 {
        cost.costs(&[left as u64], &mut costs);
        let mut best = (f64::INFINITY, left.trailing_zeros() as usize);
        for_members(&[left as u64], |item| {
            let rest = left ^ 1 << item;
            let total = costs[item] + blocks[rest >> low_bits][rest % (1 << low_bits)];
            if total < best.0 {
                best = (total, item);
            }
        });
        order.push(best.1 as Item);
        left ^= 1 << best.1;
    }
    Ok(order)
}

fn fill_block(
    cost: &impl StageCost,
    blocks: &[Vec<f64>],
    block: usize,
    low_bits: usize,
    stop: &Stop,
) -> Result<Vec<f64>, Stopped> {
    stop.check()?;
    let is_slow = cost.effort() > SLOW_EFFORT;
    let mut smaller: Vec<(usize, &[f64])> = Vec::new();
    for_members(&[block as u64], |bit| smaller.push((low_bits + bit, &blocks[block ^ 1 << bit])));
    let (mut least, mut costs) = (vec![0.0; 1 << low_bits], vec![0.0; cost.n()]);
    for low in usize::from(block == 0)..least.len() {
        if is_slow {
            stop.check()?;
        }
        cost.costs(&[(block << low_bits | low) as u64], &mut costs);
        let mut best = f64::INFINITY;
        let mut offer = |total: f64| best = if total < best { total } else { best };
        smaller.iter().for_each(|&(item, rest)| offer(costs[item] + rest[low]));
        for_members(&[low as u64], |item| offer(costs[item] + least[low ^ 1 << item]));
        least[low] = best;
    }
    Ok(least)
}
