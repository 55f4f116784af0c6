//! Permanents, marginals and samplers of matchings.

use std::hint::black_box;

use criterion::Criterion;
use rand::RngExt;
use stagewise_matching::{Problem, Sampler, bethe, log_permanent, marginals, sample};
use stagewise_permutations::Stop;
use stagewise_permutations::random::stream;

/// Times `work` on log weights that are nearly normal, with standard deviation `scale`.
fn bench<T>(
    criterion: &mut Criterion,
    name: &str,
    (rows, columns): (usize, usize),
    scale: f64,
    work: impl Fn(&Problem, &Stop) -> T,
) {
    let mut rng = stream(0, 0);
    let entry = |_| scale * (0..12).map(|_| rng.random::<f64>() - 0.5).sum::<f64>();
    let log_weights: Vec<f64> = (0..rows * columns).map(entry).collect();
    let problem = Problem { rows, columns, log_weights: &log_weights, unmatched: false };
    criterion.bench_function(&format!("{name}/{rows} by {columns}"), |bencher| {
        bencher.iter(|| work(black_box(&problem), &Stop::default()));
    });
}

fn main() {
    let criterion = &mut Criterion::default().sample_size(10).configure_from_args();
    bench(criterion, "permanent by Glynn", (24, 24), 1.0, log_permanent);
    bench(criterion, "permanent by subsets", (10, 10), 1.0, log_permanent);
    for shape in [(4, 4), (20, 20), (14, 40)] {
        bench(criterion, "marginals", shape, 1.0, marginals);
    }
    bench(criterion, "Bethe", (200, 200), 1.0, |problem, stop| bethe(problem, 2000, stop));
    let samplers = [
        (Sampler::Subsets, 18, 3.0),
        (Sampler::HuberLaw, 20, 1.0),
        (Sampler::DeepRejection, 30, 3.0),
    ];
    for (sampler, n, scale) in samplers {
        bench(criterion, &format!("100 samples by {sampler:?}"), (n, n), scale, |problem, stop| {
            sample(problem, sampler, 100, 0, u64::MAX, stop).unwrap()
        });
    }
    criterion.final_summary();
}
