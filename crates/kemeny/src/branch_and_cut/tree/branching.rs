//! The branching rule: choosing the pair on which to split a node.

use rayon::prelude::*;

use crate::branch_and_cut::FixedPairs;
use crate::branch_and_cut::lp::live_pairs::{NOT_LIVE, pin};
use crate::branch_and_cut::lp::relaxation::Relaxation;
use crate::branch_and_cut::tree::strong_branching::{Branch, LANES, Parent, gains};
use crate::{Item, Work};

/// The number of pairs that strong branching tries.
const CANDIDATES: usize = 16;

/// Strong branching takes 32 bytes per triangle and 64 per pair, so larger nodes skip it.
const MOST_TRIED: usize = 1 << 20;

/// The free pair with the largest product of estimated bound gains. The candidates are the pairs
/// that are fractional in `x` and lie in inequalities with large multipliers.
pub fn branching_pair(relaxation: &mut Relaxation, fixed: &FixedPairs) -> Option<[Item; 2]> {
    let Relaxation { live, triangles, cuts, anchor, z, step, work, .. } = relaxation;
    let (live, step) = (&*live, *step);
    let mut load = vec![0.0; live.len()];
    for (_, slots, u) in triangles.iter() {
        slots.iter().for_each(|&slot| load[slot as usize] += u.abs());
    }
    for (cut, terms) in cuts.iter() {
        terms.iter().for_each(|&(slot, coefficient)| {
            load[slot as usize] += cut.u * f64::from(coefficient.abs())
        });
    }
    let pins: Vec<f64> =
        (live.items.iter().zip(&live.pin)).map(|(&pair, old)| old + pin(fixed, pair)).collect();
    let mut candidates: Vec<(f64, [Item; 2])> = (0..live.len())
        .filter(|&slot| pins[slot] == 0.0)
        .map(|slot| {
            let doubt = anchor[slot] * (1.0 - anchor[slot]) + 1e-3;
            (doubt * doubt * load[slot], live.items[slot])
        })
        .collect();
    let count = if triangles.len() + live.len() > MOST_TRIED { 1 } else { CANDIDATES };
    let best_first = |a: &(f64, _), b: &(f64, [Item; 2])| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1));
    if candidates.len() > count {
        candidates.select_nth_unstable_by(count, best_first);
        candidates.truncate(count);
    }
    candidates.sort_unstable_by(best_first);
    if candidates.len() < 2 {
        return candidates.first().map(|&(_, pair)| pair);
    }

    let parent = Parent {
        triangles: triangles.iter().map(|(_, slots, u)| (slots, u as f32)).collect(),
        cuts,
        price: live.price.iter().map(|price| (price * step) as f32).collect(),
        x: anchor.iter().map(|&x| x as f32).collect(),
        z: z.iter().zip(&pins).map(|(z, pin)| (z + pin) as f32).collect(),
    };
    let branch = |a: Item, b: Item| -> Branch {
        let pairs = fixed.implied_by(a, b).map(|(a, b)| match a < b {
            true => (live.find([a, b]), f32::NEG_INFINITY),
            false => (live.find([b, a]), f32::INFINITY),
        });
        pairs.filter(|&(slot, _)| slot != NOT_LIVE).collect()
    };
    let branches: Vec<Branch> =
        candidates.iter().flat_map(|&(_, [i, j])| [branch(i, j), branch(j, i)]).collect();
    let gains: Vec<_> = branches.par_chunks(LANES).map(|some| gains(&parent, some)).collect();
    *work += (gains.len() * (60 * triangles.len() + 20 * (cuts.term_count() + live.len()))) as Work;
    let worth = |gain: f32| f64::from(gain).max(1e-6);
    let scores = gains.as_flattened().chunks(2).map(|both| worth(both[0]) * worth(both[1]));
    let best =
        scores.zip(candidates).reduce(|best, next| if next.0 > best.0 { next } else { best });
    best.map(|(_, (_, pair))| pair)
}
