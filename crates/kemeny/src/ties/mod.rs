//! The consensus with ties: the weak order of least Kemeny-Snell distance.
//!
//! `y[i, j]` is 1 if `i` comes strictly before `j`. A weak order is exactly a `y` with
//! `y[i, j] + y[j, i] <= 1` and `y[i, k] <= y[i, j] + y[j, k]`.

mod fixed;
mod optima;
mod prices;
mod relaxation;
mod tiers;
mod tree;

use rand::Rng;
use rayon::prelude::*;
use stagewise_permutations::Stop;
use stagewise_permutations::random::stream;

pub use self::optima::all_optima;
pub use self::prices::{MAX_TIED_ITEMS, Prices};
pub use self::tiers::{Levels, has_equal_neighbour, tiers_along};
use self::tree::Tree;
use crate::branch_and_cut::{ComponentClaim, Proof, ProofLog};
use crate::{Cost, Index, Progress, Standing};

/// The best weak order found, and how far the search has come.
///
/// With a `tolerance`, that share of the excess may stay unproved. Unless it is stopped, the result
/// is the same on any number of threads.
pub fn solve(
    prices: &Prices,
    tolerance: f64,
    proof_log: Option<&ProofLog>,
    stop: &Stop,
    progress: &Progress,
) -> (Levels, Standing) {
    let components = prices.components(false);
    let tree = |(number, items): (usize, &Vec<Index>)| {
        let (own, unit) = prices.select(items);
        (Tree::new(own, tolerance, stream(0, number as u64).next_u64(), stop), unit)
    };
    let mut trees: Vec<(Tree, Cost)> = components.par_iter().enumerate().map(tree).collect();
    let standing = |(tree, unit): &(Tree, Cost)| tree.standing().times(*unit);
    progress.begin(trees.iter().map(standing).collect());
    // Every component gets its first bound before any branches, as in the search without ties.
    for roots_only in [true, false] {
        trees.par_iter_mut().with_max_len(1).enumerate().for_each(|(number, (tree, unit))| {
            let report = |standing: Standing| progress.update(number, standing.times(*unit));
            while !stop.is_due() && tree.advance(proof_log, stop, &report) && !roots_only {}
        });
    }
    if let Some(proof_log) = proof_log {
        let claim = |(items, (tree, unit)): (&Vec<Index>, &(Tree, Cost))| ComponentClaim {
            groups: items.iter().map(|&item| vec![item]).collect(),
            cap: Cost::MAX,
            unit: *unit,
            bound: tree.standing().bound,
            proof: Proof::Tree(tree.root_seed),
        };
        proof_log.conclude(components.iter().zip(&trees).map(claim).collect());
    }
    let levels = joined(prices.n(), components.iter().zip(trees.iter().map(|tree| &tree.0.best)));
    // Tiers of different components may be as good together. Cutting anew can only gain.
    let levels = tiers_along(prices, &tiers::order_of(&levels));
    let total: Standing = trees.iter().map(standing).sum();
    (levels.clone(), Standing { excess: prices.excess(&levels), ..total })
}

/// The components' weak orders, one after the other.
fn joined<'a>(n: usize, parts: impl Iterator<Item = (&'a Vec<Index>, &'a Levels)>) -> Levels {
    let (mut levels, mut first) = (vec![0; n], 0);
    for (items, own) in parts {
        items.iter().zip(own).for_each(|(&item, level)| levels[item as usize] = first + level);
        first += own.iter().max().map_or(0, |last| last + 1);
    }
    levels
}
