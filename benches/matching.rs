//! Permanents, marginals and samplers of matchings.

use std::hint::black_box;

use criterion::Criterion;
use rand::RngExt;
use stagewise_matching::{Effort, Method, Problem, best, log_permanent, marginals, sample};
use stagewise_permutations::Stop;
use stagewise_permutations::random::stream;

/// Times `work` on log weights that are nearly normal, with standard deviation `scale`.
fn bench<T>(
    criterion: &mut Criterion,
    name: &str,
    (rows, columns): (usize, usize),
    scale: f64,
    effort: Effort,
    work: impl Fn(&Problem, &Effort, &Stop) -> T,
) {
    let mut rng = stream(0, 0);
    let entry = |_| scale * (0..12).map(|_| rng.random::<f64>() - 0.5).sum::<f64>();
    let log_weights: Vec<f64> = (0..rows * columns).map(entry).collect();
    let problem =
        Problem { rows, columns, log_weights: &log_weights, ends: None, unmatched: false };
    criterion.bench_function(&format!("{name}/{rows} by {columns}"), |bencher| {
        bencher.iter(|| work(black_box(&problem), &effort, &Stop::default()));
    });
}

fn main() {
    let criterion = &mut Criterion::default().sample_size(10).configure_from_args();
    let exact = Effort::EXACT;
    let by = |method| Effort { method, sampling: 1e18, size: 100, iterations: 2000, ..exact };
    bench(criterion, "permanent by Glynn", (24, 24), 1.0, exact, log_permanent);
    bench(criterion, "permanent by subsets", (10, 10), 1.0, exact, log_permanent);
    for shape in [(4, 4), (20, 20), (14, 40)] {
        bench(criterion, "marginals", shape, 1.0, exact, marginals);
    }
    for method in [Method::Bethe, Method::Mcmc] {
        bench(criterion, &format!("{method:?}"), (200, 200), 1.0, by(method), marginals);
    }
    bench(criterion, "best 100", (20, 20), 1.0, exact, |problem, _, stop| best(problem, 100, stop));
    let samplers =
        [(Method::Exact, 18, 3.0), (Method::HuberLaw, 20, 1.0), (Method::DeepRejection, 30, 3.0)];
    for (method, n, scale) in samplers {
        bench(criterion, &format!("100 samples by {method:?}"), (n, n), scale, by(method), sample);
    }
    criterion.final_summary();
}
