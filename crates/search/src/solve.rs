//! The consensus, by each method.

use rayon::prelude::*;
use stagewise_codes::Stop;
use stagewise_codes::random::stream;

use crate::packing::cycle_packing;
use crate::pairs::Journal;
use crate::{Item, Margins, Progress, Search, Standing, components, heuristics};

/// How to look for the consensus.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Method {
    /// Branch and bound, until the bound meets the cost.
    #[default]
    Exact,
    /// The exact search without its tree, then a memetic search.
    Local,
    /// Sorting by net margin.
    Borda,
    /// Greedy placement, within components.
    Greedy,
    /// Quicksort on the majorities, or the best of [`Settings::ballots`] if that is better.
    Pivot,
}

/// What to ask of [`solve`].
#[derive(Debug, Clone, Copy, Default)]
pub struct Settings<'a> {
    /// The method.
    pub method: Method,
    /// Seeds every random choice.
    pub seed: u64,
    /// A search ends once its bound is within this share of its excess. With 0, they must meet.
    pub tolerance: f64,
    /// Orderings of all the items, end to end, for [`Method::Pivot`] to choose from.
    pub ballots: &'a [Item],
    /// Records the proof of [`Method::Exact`] or [`Method::Local`]. The search stays the same.
    pub journal: Option<&'a Journal>,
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
/// Being stopped is an outcome: the solution holds the best ordering so far and a valid bound.
/// A search that is not stopped gives the same solution on any number of threads.
///
/// ```
/// use stagewise_codes::Stop;
/// use stagewise_search::{Margins, Progress, Settings, solve};
///
/// // A cycle whose weakest majority is that of item 0 over item 1.
/// let (margins, floor) = Margins::from_wins(3, &[0, 2, 0, 1, 0, 3, 4, 0, 0]).unwrap();
/// let best = solve(&margins, &Settings::default(), &Stop::default(), &Progress::default());
/// assert_eq!(best.order, [1, 2, 0]);
/// assert_eq!((floor + best.standing.excess, floor + best.standing.bound), (2, 2));
/// ```
pub fn solve(margins: &Margins, settings: &Settings, stop: &Stop, progress: &Progress) -> Solution {
    let by_components = |sort: &mut dyn FnMut(&[Item]) -> Vec<Item>| -> Vec<Item> {
        components(margins).iter().flat_map(|component| sort(component)).collect()
    };
    let order = match settings.method {
        Method::Exact | Method::Local => return search(margins, settings, stop, progress),
        Method::Borda => heuristics::borda(margins, &margins.items().collect::<Vec<_>>()),
        Method::Greedy => by_components(&mut |items| heuristics::greedy(margins, items)),
        Method::Pivot => {
            let mut rng = stream(settings.seed, 0);
            let sorted = by_components(&mut |items| heuristics::pivot(margins, items, &mut rng));
            let ballots = settings.ballots.par_chunks_exact(margins.n().max(1));
            let candidates =
                rayon::iter::once(&sorted[..]).chain(ballots.filter(|_| !stop.is_due()));
            let best = candidates.map(|order| (margins.excess(order), order)).min();
            best.map(|(_, order)| order.to_vec()).unwrap_or_default()
        }
    };
    let (excess, bound) = (margins.excess(&order), cycle_packing(margins, &order, stop));
    Solution { order, standing: Standing { excess, bound, nodes: 0 } }
}

fn search(margins: &Margins, settings: &Settings, stop: &Stop, progress: &Progress) -> Solution {
    let mut search = Search::new(margins, settings.seed, stop);
    search.run(settings, stop, &Stop::default(), progress);
    search.solution()
}
