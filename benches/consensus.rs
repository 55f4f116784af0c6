//! Counting, the heuristics and the exact search, on generated inputs.

use std::hint::black_box;

use criterion::Criterion;
use rand::RngExt;
use stagewise_kemeny::{InsertionSearch, Margins, Method, Progress, Settings, components, solve};
use stagewise_permutations::random::stream;
use stagewise_permutations::{Ballots, Stop, Unranked, count_wins};

/// The entries and offsets of ballots that sort the items by index plus uniform noise.
fn noisy_ballots(n: usize, voters: usize, noise: f64) -> (Vec<u32>, Vec<i64>) {
    let mut rng = stream(0, 0);
    let mut entries = Vec::with_capacity(n * voters);
    for _ in 0..voters {
        let mut ballot: Vec<u32> = (0..n as u32).collect();
        ballot.sort_by_cached_key(|&item| {
            (1e6 * (f64::from(item) + noise * rng.random::<f64>())) as u64
        });
        entries.extend(ballot);
    }
    (entries, (0..=voters).map(|ballot| (ballot * n) as i64).collect())
}

fn noisy_margins(n: usize, voters: usize, noise: f64) -> Margins {
    let (entries, offsets) = noisy_ballots(n, voters, noise);
    let ballots = Ballots::new(n, &entries, &offsets, &[]).unwrap();
    let wins = count_wins(&ballots, &vec![1; voters], Unranked::Ignore, &Stop::default()).unwrap();
    Margins::from_wins(n, &wins).unwrap().0
}

fn counting(criterion: &mut Criterion) {
    for (n, voters) in [(20, 1_000_000), (1000, 100)] {
        let (entries, offsets) = noisy_ballots(n, voters, 20.0);
        let ballots = Ballots::new(n, &entries, &offsets, &[]).unwrap();
        let weights = vec![1i64; voters];
        criterion.bench_function(&format!("count/{voters} ballots of {n}"), |bencher| {
            bencher.iter(|| {
                count_wins(black_box(&ballots), &weights, Unranked::Ignore, &Stop::default())
            });
        });
    }
}

fn phases(criterion: &mut Criterion) {
    let margins = noisy_margins(500, 11, 200.0);
    criterion.bench_function("components/500", |bencher| {
        bencher.iter(|| components(black_box(&margins)))
    });
    criterion.bench_function("kicks/500", |bencher| {
        bencher
            .iter(|| InsertionSearch::new(&margins).kick(500, &mut stream(0, 0), &Stop::default()));
    });
}

fn methods(criterion: &mut Criterion) {
    let banded = noisy_margins(500, 11, 80.0);
    let weak = noisy_margins(60, 25, 1000.0);
    let cases = [
        ("borda/500", Method::Borda, &banded),
        ("greedy/500", Method::Greedy, &banded),
        ("pivot/500", Method::Pivot, &banded),
        ("local/500", Method::Local, &banded),
        ("exact/500", Method::Exact, &banded),
        ("exact/60 weakly ordered", Method::Exact, &weak),
    ];
    for (name, method, margins) in cases {
        let settings = Settings { method, ..Settings::default() };
        criterion.bench_function(name, |bencher| {
            bencher.iter(|| {
                solve(black_box(margins), &settings, &Stop::default(), &Progress::default())
            });
        });
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    counting(&mut criterion);
    phases(&mut criterion);
    methods(&mut criterion);
    criterion.final_summary();
}
