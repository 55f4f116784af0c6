//! Stage costs looked up by model name, so that a new one needs no Python binding of its own.

use stagewise_permutations::Stop;

use crate::{
    AnyTarget, EitherEnd, Entropy, FixedTheta, FreeTheta, Item, NotFirst, StageSolution,
    StageStanding, shortest_path,
};

/// The inputs of a stage cost.
#[derive(Debug, Clone, Copy)]
pub struct StageData<'a> {
    /// A row-major matrix over the items or, with `orderings`, each ordering's share of the weight.
    pub shares: &'a [f64],
    /// Thetas that are held fixed, first stage first.
    pub theta: Option<&'a [f64]>,
    /// Complete orderings end to end, for the costs that a matrix cannot give.
    pub orderings: &'a [u32],
    /// An item that may not be placed first.
    pub barred: Option<Item>,
}

/// [`shortest_path`] under the cost of the model `name`.
///
/// # Panics
///
/// If no cost has that name.
pub fn search_by_name(
    name: &str,
    data: &StageData<'_>,
    start: Vec<Item>,
    stop: &Stop,
    report: &dyn Fn(StageStanding),
) -> StageSolution {
    let (n, &StageData { shares, theta, orderings, barred }) = (start.len(), data);
    // A macro, so that each search is compiled for its own cost.
    macro_rules! under {
        ($cost:expr) => {
            shortest_path(&NotFirst { cost: $cost, barred }, start, stop, report)
        };
    }
    match (name, theta) {
        ("gmm", Some(theta)) => under!(FixedTheta::new(n, shares, theta)),
        ("gmm", None) => under!(FreeTheta::new(n, shares)),
        ("gmm-skew-merged", None) => under!(EitherEnd::skew_merged(n, shares)),
        ("signed", None) => under!(EitherEnd::signed(n, shares)),
        ("gmm-any-order", None) => under!(AnyTarget::new(n, orderings, shares)),
        ("full", None) => under!(Entropy::new(n, orderings, shares)),
        _ => panic!("there is no such stage cost as {name}"),
    }
}
