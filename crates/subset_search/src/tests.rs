//! The bound and each search checked against dynamic programming, and that against enumeration.

use std::time::Duration;

use rand::RngExt;
use stagewise_permutations::random::stream;
use stagewise_permutations::{Ballots, Code, Stop, Unranked, count_wins, sample};

use crate::bounds::annealing::Annealing;
use crate::bounds::lagrangian::Ascent;
use crate::search::descent::{descend, total_cost};
use crate::search::recursion::cheapest_ordering;
use crate::search::{backward, beam, windows};
use crate::sets::{for_members, size};
use crate::*;

/// Q of a few ballots from a model with random thetas below `strength`, and those thetas.
fn random_problem(n: usize, strength: f64, seed: u64) -> (Vec<f64>, Vec<f64>) {
    let (mut rng, stop) = (stream(seed, 0), Stop::default());
    let mut theta: Vec<f64> = (0..n).map(|_| strength * rng.random::<f64>()).collect();
    let voters = [3, 10, 200][seed as usize % 3];
    let entries = sample(Code::V, n, &theta, voters, seed, &stop).unwrap();
    let offsets: Vec<i64> = (0..=voters).map(|ballot| (ballot * n) as i64).collect();
    let ballots = Ballots::new(n, &entries, &offsets, &[]).unwrap();
    theta.pop();
    (
        count_wins(&ballots, &vec![1.0 / voters as f64; voters], Unranked::Last, &stop).unwrap(),
        theta,
    )
}

/// Shares of the signed model: Q for a ballot that keeps an item's sign, and mirrored if not.
fn with_signs(n: usize, q: &[f64]) -> Vec<f64> {
    let share = |(cell, q): (usize, &f64)| {
        let (flipped, largest) =
            ((cell % n * 7 % 10) as f64 / 9.0, if cell % (n + 1) == 0 { 1.0 } else { 2.0 });
        (1.0 - flipped) * q + flipped * (largest - q)
    };
    q.iter().enumerate().map(share).collect()
}

/// Runs a generic check under each cost that has a relaxation, on weak and strong data.
macro_rules! for_problems {
    ($sizes:expr, $seeds:expr, $check:ident) => {
        for n in $sizes {
            for seed in 0..$seeds {
                let (q, theta) = random_problem(n, [0.1, 1.0, 4.0, 0.5][seed as usize % 4], seed);
                $check(&FreeTheta::new(n, &q));
                $check(&FixedTheta::new(n, &q, &theta));
                $check(&EitherEnd::skew_merged(n, &q));
                $check(&EitherEnd::signed(n, &with_signs(n, &q)));
            }
        }
    };
}

fn backwards(cost: &impl StageCost) -> Vec<Item> {
    (0..cost.n() as Item).rev().collect()
}

fn least_cost(cost: &impl StageCost) -> f64 {
    total_cost(cost, &cheapest_ordering(cost, &Stop::default()).unwrap())
}

fn by_enumeration(cost: &impl StageCost, left: u64) -> f64 {
    if left == 0 {
        return 0.0;
    }
    let (mut costs, mut least) = (vec![0.0; cost.n()], f64::INFINITY);
    cost.costs(&[left], &mut costs);
    for_members(&[left], |item| {
        least = least.min(costs[item] + by_enumeration(cost, left ^ 1 << item))
    });
    least
}

#[test]
fn the_profile_is_the_minimum_over_theta() {
    let mut rng = stream(0, 0);
    let ends = [2, 3, 7, 100, 258, 1000].map(|k| (k, 0));
    let middles = [(3, 1), (4, 2), (7, 6), (16, 1), (17, 8), (200, 3), (200, 120)];
    for (k, target) in ends.into_iter().chain(middles) {
        let profile = Profile::around(k, target);
        let uniform = (0..k).map(|value| value.abs_diff(target) as f64).sum::<f64>() / k as f64;
        for _ in 0..200 {
            let mean = 1.1 * uniform * rng.random::<f64>().powi([1, 4, 20][rng.random_range(0..3)]);
            let at = |theta: f64| {
                let weights = (0..k).map(|value| (-theta * value.abs_diff(target) as f64).exp());
                theta * mean + weights.sum::<f64>().ln()
            };
            let (mut low, mut high) = (0.0, 80.0);
            for _ in 0..100 {
                let third = (high - low) / 3.0;
                if at(low + third) <= at(high - third) { high -= third } else { low += third }
            }
            assert!((profile.at(mean) - at(low)).abs() < Profile::ERROR, "{k}, {target}, {mean}");
        }
    }
}

#[test]
fn recursion_equals_enumeration_and_the_bound_holds_for_every_set() {
    fn check(cost: &impl Relaxation) {
        let (n, least) = (cost.n(), least_cost(cost));
        assert!((least - by_enumeration(cost, (1 << n) - 1)).abs() < 1e-12);
        let mut ascent = Ascent::new(cost, &backwards(cost));
        (0..60).for_each(|_| ascent.step(cost, least + 0.01, &Stop::default()));
        let prices = &ascent.best;
        assert!(prices.total() > 0.8 * least - 0.1, "the bound is too weak to test anything");
        for set in 1..1u64 << n {
            let mut bound: f64 = prices.stages[..size(&[set])].iter().sum();
            for_members(&[set], |item| {
                bound += prices.items[item];
                for_members(&[set], |other| bound -= prices.pairs[item * n + other] / 2.0);
            });
            assert!(bound <= by_enumeration(cost, set) + 1e-8);
        }
    }
    for_problems!(1..=7, 8, check);
}

#[test]
fn a_pass_of_any_width_keeps_a_valid_bound_and_a_wide_one_is_exact() {
    fn check(cost: &impl Relaxation) {
        let (least, stop) = (least_cost(cost), Stop::default());
        let mut ascent = Ascent::new(cost, &backwards(cost));
        (0..5).for_each(|_| ascent.step(cost, least, &stop));
        for width in [1, 7, 100, 4000] {
            let pass = beam::pass(cost, &ascent.best, least + 3.0, width, &stop).unwrap();
            assert!(pass.bound <= least + 1e-8);
            if width == 4000 {
                assert!((total_cost(cost, &pass.order.unwrap()) - least).abs() < 1e-9);
                assert!(pass.bound > least - 1e-9);
            }
        }
    }
    for_problems!([2, 9, 14], 6, check);
}

#[test]
fn linked_prices_bound_every_pick_and_a_backward_pass_is_valid_at_any_width() {
    for (n, seed) in [2, 3, 7, 11, 15].into_iter().flat_map(|n| (0..8).map(move |seed| (n, seed))) {
        let (q, _) = random_problem(n, [0.1, 1.0, 4.0, 0.5][seed as usize % 4], seed);
        let (cost, stop) = (FreeTheta::new(n, &q), Stop::default());
        let least = least_cost(&cost);
        let mut annealing = Annealing::new(&cost, &Ascent::new(&cost, &backwards(&cost)).best);
        for (gap, steps) in [(least + 0.1, 2), (least / 5.0 + 0.01, 100)] {
            let bound = annealing.phase(gap, steps, &stop).unwrap();
            assert!(bound.total <= least + 1e-8);
            assert!(steps == 2 || bound.total > 0.95 * least - 0.01, "too weak to test anything");
            let mut costs = vec![0.0; n];
            for left in (1..1u64 << n).step_by(1 + n / 12 * 6) {
                cost.costs(&[left], &mut costs);
                let first = (size(&[left]) - 1) * n;
                for_members(&[left], |item| {
                    let mut reduced = costs[item] - bound.allowances[first + item];
                    for_members(&[left ^ 1 << item], |other| {
                        reduced += bound.prices.pairs[item * n + other]
                            + bound.prices.links[first + other];
                    });
                    assert!(reduced >= bound.least[first + item] - 1e-8);
                });
            }
            for width in [1, 7, 100, 20_000] {
                let pass = backward::pass(&cost, &bound, least + 0.5, width, &stop).unwrap();
                assert!(pass.bound <= least + 1e-8);
                if width == 20_000 {
                    assert!((total_cost(&cost, &pass.order.unwrap()) - least).abs() < 1e-7);
                    assert!(pass.bound > least - 1e-6);
                }
            }
        }
    }
}

#[test]
fn a_backward_pass_is_the_same_on_any_number_of_threads_and_past_one_word() {
    let cost = FreeTheta::new(66, &random_problem(66, 0.5, 2).0);
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            let (stop, mut order) = (Stop::default(), (0..66).collect::<Vec<_>>());
            let known = descend(&cost, &mut order, &stop);
            let mut annealing = Annealing::new(&cost, &Ascent::new(&cost, &order).best);
            let bound = annealing.phase(known / 10.0, 10, &stop).unwrap();
            let pass = backward::pass(&cost, &bound, known + 50.0, 1000, &stop).unwrap();
            let reached = total_cost(&cost, &pass.order.unwrap());
            assert!(pass.bound <= known.min(reached) && reached < known + 50.0);
            (
                reached,
                pass.bound,
                backward::pass(&cost, &bound, known, 17_000, &stop).unwrap().bound,
            )
        })
    };
    assert_eq!(on(1), on(3));
}

#[test]
fn descent_ends_where_no_single_move_gains() {
    fn check(cost: &impl StageCost) {
        let mut order = backwards(cost);
        let reached = descend(cost, &mut order, &Stop::default());
        for (from, to) in (0..order.len()).flat_map(|from| (0..cost.n()).map(move |to| (from, to)))
        {
            let mut moved = order.clone();
            let item = moved.remove(from);
            moved.insert(to, item);
            assert!(total_cost(cost, &moved) > reached - 1e-9);
        }
    }
    for_problems!([1, 2, 12], 6, check);
}

#[test]
fn the_whole_search_proves_the_least_cost_and_is_valid_when_stopped() {
    fn check(cost: &impl StageCost) {
        let least = least_cost(cost);
        for limit in [Some(0), Some(2), None] {
            let stop = Stop::after(limit.map(Duration::from_millis));
            let found = shortest_path(cost, backwards(cost), &stop, &|_| ());
            assert!(found.standing.bound <= least);
            assert_eq!(found.standing.cost, total_cost(cost, &found.order));
            assert!(limit.is_some() || found.standing.cost - found.standing.bound < 2e-7);
        }
    }
    for_problems!([18], 8, check);
    for_problems!([21], 2, check);
}

#[test]
fn costs_without_a_relaxation_are_proved_too_and_windows_never_lose() {
    fn check(cost: &impl StageCost) {
        let (least, stop, mut order) = (least_cost(cost), Stop::default(), backwards(cost));
        let before = total_cost(cost, &order);
        windows::polish(cost, &mut order, &stop);
        assert!((least - 1e-9..before).contains(&total_cost(cost, &order)));
        let found = shortest_path(cost, backwards(cost), &stop, &|_| ()).standing;
        assert!(found.bound <= least && found.cost - found.bound < 2e-7);
    }
    let orderings = sample(Code::V, 17, &[0.3; 17], 20, 0, &Stop::default()).unwrap();
    check(&AnyTarget::new(17, &orderings, &[0.05; 20]));
    check(&Entropy::new(17, &orderings, &[0.05; 20]));
}

#[test]
fn any_number_of_threads_gives_the_same_wide_pass() {
    let cost = FreeTheta::new(70, &random_problem(70, 0.3, 1).0);
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            let mut ascent = Ascent::new(&cost, &backwards(&cost));
            (0..3).for_each(|_| ascent.step(&cost, 250.0, &Stop::default()));
            let pass = beam::pass(&cost, &ascent.best, 1e3, 5000, &Stop::default()).unwrap();
            (pass.order.unwrap(), pass.bound)
        })
    };
    assert_eq!(on(1), on(3));
}
