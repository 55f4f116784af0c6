//! The entry point: computing a consensus by the chosen method.

use rayon::prelude::*;
use stagewise_permutations::Stop;
use stagewise_permutations::random::stream;

use crate::branch_and_cut::ProofLog;
use crate::heuristics::cycle_packing::cycle_packing;
use crate::heuristics::one_pass;
use crate::presolve::components::components;
use crate::{Item, Margins, Progress, Search, Standing, TieBreak};

/// How to look for the consensus.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Method {
    /// Branch and cut, until the lower bound meets the cost.
    #[default]
    Exact,
    /// The root node of the exact search without branching, then a memetic search.
    Local,
    /// Sorting by net margin.
    Borda,
    /// Greedy placement, within components.
    Greedy,
    /// Quicksort on the majorities, or the best of [`Settings::ballots`] if that is better.
    Pivot,
}

/// The options of [`solve`].
#[derive(Debug, Clone, Copy, Default)]
pub struct Settings<'a> {
    /// The method.
    pub method: Method,
    /// Seeds every random choice.
    pub seed: u64,
    /// The relative gap: a search ends once its bound is within this fraction of its excess.
    pub tolerance: f64,
    /// Orderings of all the items, end to end, for [`Method::Pivot`] to choose from.
    pub ballots: &'a [Item],
    /// Ties between orderings are broken towards this one. If it is empty, they are left as found.
    pub favoured: &'a [Item],
    /// Records the proof of [`Method::Exact`] or [`Method::Local`]. The search stays the same.
    pub proof_log: Option<&'a ProofLog>,
}

/// The best ordering found, and what is proved about it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Solution {
    /// Every item, best first.
    pub order: Vec<Item>,
    /// Its excess, and a bound that equals the excess exactly when the ordering is proved optimal.
    pub standing: Standing,
}

/// Finds the ordering of least excess, on the current rayon pool.
///
/// Stopping is not an error: the solution holds the best ordering so far and a valid bound.
/// A search that is not stopped gives the same solution on any number of threads.
///
/// ```
/// use stagewise_permutations::Stop;
/// use stagewise_kemeny::{Margins, Progress, Settings, solve};
///
/// // A cycle whose weakest majority is that of item 0 over item 1.
/// let (margins, floor) = Margins::from_wins(3, &[0, 2, 0, 1, 0, 3, 4, 0, 0]).unwrap();
/// let best = solve(&margins, &Settings::default(), &Stop::default(), &Progress::default());
/// assert_eq!(best.order, [1, 2, 0]);
/// assert_eq!((floor + best.standing.excess, floor + best.standing.bound), (2, 2));
/// ```
pub fn solve(margins: &Margins, settings: &Settings, stop: &Stop, progress: &Progress) -> Solution {
    let tie_break = TieBreak::new(settings.favoured);
    let by_components = |sort: &dyn Fn(&[Item]) -> Vec<Item>| {
        let blocks = components(margins).into_iter();
        let mut order: Vec<_> = blocks.flat_map(|items| sort(&tie_break.sorted(&items))).collect();
        tie_break.interleave(margins, &mut order);
        order
    };
    let order = match settings.method {
        Method::Exact | Method::Local => {
            let mut search = Search::new(margins, settings.seed, &tie_break, stop);
            search.run(settings, stop, &Stop::default(), progress);
            let mut best = search.solution();
            tie_break.settle(margins, &mut best.order, stop);
            return best;
        }
        Method::Borda => {
            one_pass::borda(margins, &tie_break.sorted(&margins.items().collect::<Vec<_>>()))
        }
        Method::Greedy => by_components(&|items| one_pass::greedy(margins, items)),
        Method::Pivot => {
            let sorted = by_components(&|items| {
                let mut rng = stream(settings.seed, tie_break.place(items[0]).into());
                one_pass::pivot(margins, items, &mut rng)
            });
            let ballots = settings.ballots.par_chunks_exact(margins.n().max(1));
            let candidates =
                rayon::iter::once(&sorted[..]).chain(ballots.filter(|_| !stop.is_due()));
            let places = |order: &'_ [Item]| -> Vec<Item> {
                order.iter().map(|&item| tie_break.place(item)).collect()
            };
            let best = (candidates.map(|order| (margins.excess(order), order)))
                .min_by(|a, b| a.0.cmp(&b.0).then_with(|| places(a.1).cmp(&places(b.1))));
            best.map(|(_, order)| order.to_vec()).unwrap_or_default()
        }
    };
    let (excess, bound) = (margins.excess(&order), cycle_packing(margins, &order, stop));
    Solution { order, standing: Standing { excess, bound, nodes: 0 } }
}
