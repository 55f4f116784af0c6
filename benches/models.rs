//! Codes, samplers and the searches for a model's centre.

use std::hint::black_box;

use criterion::Criterion;
use stagewise_kemeny::Item;
use stagewise_permutations::{
    Ballots, Code, Coder, Stop, Unranked, count_wins, count_wins_by_place, encode_ballots,
    kendall_distance, sample, sample_endless,
};
use stagewise_subset_search::{FreeTheta, best_for_positions, shortest_path};

/// The entries and offsets of ballots whose theta falls linearly from `first` to `last`.
fn draw(n: usize, voters: usize, first: f64, last: f64) -> (Vec<u32>, Vec<i64>) {
    let theta: Vec<f64> = (0..n).map(|j| first + (last - first) * j as f64 / n as f64).collect();
    let entries = sample(Code::V, n, &theta, voters, 0, &Stop::default()).unwrap();
    (entries, (0..=voters).map(|ballot| (ballot * n) as i64).collect())
}

fn codes(criterion: &mut Criterion) {
    const MILLION: usize = 1_000_000;
    let stop = Stop::default();
    let (mut two, _) = draw(MILLION, 2, 0.0, 0.0);
    let (ordering, other) = two.split_at_mut(MILLION);
    criterion.bench_function("distance/a million items", |bencher| {
        bencher.iter(|| kendall_distance(black_box(ordering), other));
    });
    criterion.bench_function("encode and decode/a million items", |bencher| {
        let mut coder = Coder::new(Code::V, MILLION);
        bencher.iter(|| {
            coder.encode(black_box(ordering), other);
            coder.decode(other);
        });
    });
    let (entries, offsets) = draw(20, MILLION, 0.3, 0.3);
    let ballots = Ballots::new(20, &entries, &offsets, &[]).unwrap();
    criterion.bench_function("encode/a million ballots of 20", |bencher| {
        bencher.iter(|| encode_ballots(black_box(&ballots), Code::Position, &stop));
    });
    criterion.bench_function("sample/a million ballots of 20", |bencher| {
        bencher.iter(|| sample(Code::Position, 20, &[0.3; 20], MILLION, 0, &stop));
    });
    criterion.bench_function("sample/a million endless ballots of 10", |bencher| {
        bencher.iter(|| sample_endless(&[0.3; 10], MILLION, 0, &stop));
    });
}

fn centres(criterion: &mut Criterion) {
    let (stop, weights) = (Stop::default(), [1e-3; 1000]);
    for (name, n, first, last) in [
        ("gmm/100 strong", 100, 1.0, 0.5),
        ("gmm/20 uniform", 20, 0.0, 0.0),
        ("positions/12 uniform", 12, 0.0, 0.0),
    ] {
        let (entries, offsets) = draw(n, weights.len(), first, last);
        let ballots = Ballots::new(n, &entries, &offsets, &[]).unwrap();
        let start = || (0..n as Item).rev().collect();
        if name.starts_with("gmm") {
            let q = count_wins(&ballots, &weights, Unranked::Last, &stop).unwrap();
            criterion.bench_function(name, |bencher| {
                bencher.iter(|| {
                    shortest_path(&FreeTheta::new(n, black_box(&q)), start(), &stop, &|_| ())
                });
            });
        } else {
            let at_position = |j| {
                let only: Vec<f64> = (0..=j).map(|place| f64::from(place == j)).collect();
                count_wins_by_place(&ballots, &weights, &only, &stop).unwrap()
            };
            let shares: Vec<f64> = (0..n - 1).flat_map(at_position).collect();
            criterion.bench_function(name, |bencher| {
                bencher.iter(|| {
                    best_for_positions(black_box(&shares), &vec![1.0; n - 1], start(), &stop)
                });
            });
        }
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    codes(&mut criterion);
    centres(&mut criterion);
    criterion.final_summary();
}
