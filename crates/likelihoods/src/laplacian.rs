//! Linear systems in a graph's Laplacian, which is the Hessian of a model of paired comparisons.
//!
//! Conjugate gradients, preconditioned by the diagonal and the heaviest spanning forest. The
//! diagonal suits well-connected designs, and the forest solves a chain exactly in one iteration.

use stagewise_permutations::{DisjointSets, Stop, Stopped};

/// The relative residual. It is small because a weak edge shows only in the last digits.
const TOLERANCE: f64 = 1e-12;
/// Exact arithmetic would need at most one iteration per node.
const ITERATIONS_PER_NODE: usize = 10;

/// A weighted graph Laplacian, plus `ridge` times the identity.
#[derive(Debug, Clone, Copy)]
pub struct Laplacian<'a> {
    /// One end of each edge. Edges may repeat.
    pub firsts: &'a [u32],
    /// The other end.
    pub seconds: &'a [u32],
    /// The weight of each edge. None is negative.
    pub weights: &'a [f64],
    /// Added to the diagonal.
    pub ridge: f64,
}

/// A node, and the edge to its parent. A root is its own parent, at weight 0.
struct Branch {
    node: usize,
    parent: usize,
    weight: f64,
}

/// The factored preconditioner.
struct Forest {
    /// Parents before their children.
    branches: Vec<Branch>,
    pivots: Vec<f64>,
    /// The matrix's diagonal, less the weights of the edges.
    anchors: Vec<f64>,
}

impl Laplacian<'_> {
    /// Solves for each right-hand side of `n` values in `sides`. A solve that fails gives NaN.
    ///
    /// Without a ridge, a solution is unique only up to a constant in each connected component. The
    /// node of largest weighted degree in each is then anchored, and absorbs any rounding error in
    /// the right-hand side's sum.
    pub fn solve(&self, n: usize, sides: &[f64], stop: &Stop) -> Result<Vec<f64>, Stopped> {
        let forest = self.forest(n, stop)?;
        let solutions = sides.chunks(n).map(|side| self.conjugate_gradients(&forest, side, stop));
        Ok(solutions.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn edges(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let ends = self.firsts.iter().zip(self.seconds);
        ends.zip(self.weights).map(|((&a, &b), &weight)| (a as usize, b as usize, weight))
    }

    fn conjugate_gradients(
        &self,
        forest: &Forest,
        side: &[f64],
        stop: &Stop,
    ) -> Result<Vec<f64>, Stopped> {
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let (mut solution, mut residual) = (vec![0.0; side.len()], side.to_vec());
        let mut direction = forest.solve(&residual);
        let mut size = dot(&residual, &direction);
        let enough = size * TOLERANCE * TOLERANCE;
        for _ in 0..ITERATIONS_PER_NODE * (side.len() + 10) {
            if size <= enough {
                return Ok(solution);
            }
            stop.check()?;
            let mut image: Vec<_> =
                direction.iter().zip(&forest.anchors).map(|(x, a)| x * a).collect();
            // Differences come first, so that a heavy edge between equal values adds no noise.
            for (a, b, weight) in self.edges() {
                let flow = weight * (direction[a] - direction[b]);
                image[a] += flow;
                image[b] -= flow;
            }
            let step = size / dot(&direction, &image);
            if !step.is_finite() {
                break;
            }
            solution.iter_mut().zip(&direction).for_each(|(x, along)| *x += step * along);
            residual.iter_mut().zip(&image).for_each(|(r, along)| *r -= step * along);
            let smoothed = forest.solve(&residual);
            let before = std::mem::replace(&mut size, dot(&residual, &smoothed));
            direction.iter_mut().zip(smoothed).for_each(|(d, new)| *d = new + size / before * *d);
        }
        Ok(vec![f64::NAN; side.len()])
    }

    /// Which edges are in the heaviest spanning forest, by Borůvka's method.
    fn heaviest_forest(&self, n: usize, stop: &Stop) -> Result<Vec<bool>, Stopped> {
        let (mut trees, mut is_chosen) = (DisjointSets::new(n), vec![false; self.weights.len()]);
        loop {
            stop.check()?;
            let (labels, mut heaviest) = (trees.labels(), vec![(0.0, usize::MAX); n]);
            for (edge, (a, b, weight)) in self.edges().enumerate() {
                let ends = [labels[a] as usize, labels[b] as usize];
                for tree in ends.into_iter().filter(|_| ends[0] != ends[1]) {
                    if weight > heaviest[tree].0 {
                        heaviest[tree] = (weight, edge);
                    }
                }
            }
            heaviest.retain(|&(weight, _)| weight > 0.0);
            if heaviest.is_empty() {
                return Ok(is_chosen);
            }
            for (_, edge) in heaviest {
                is_chosen[edge] |= trees.join(self.firsts[edge], self.seconds[edge]);
            }
        }
    }

    fn forest(&self, n: usize, stop: &Stop) -> Result<Forest, Stopped> {
        let (mut neighbours, mut degrees) = (vec![Vec::new(); n], vec![0.0; n]);
        // Each node's diagonal entry minus its edges in the forest. Storing it separately keeps the
        // factorisation free of subtractions.
        let mut excess = vec![0.0; n];
        for ((a, b, weight), is_chosen) in self.edges().zip(self.heaviest_forest(n, stop)?) {
            for (node, other) in [(a, b), (b, a)] {
                degrees[node] += weight;
                if is_chosen {
                    neighbours[node].push((other, weight));
                } else {
                    excess[node] += weight;
                }
            }
        }
        let mut roots: Vec<usize> = (0..n).collect();
        roots.sort_by(|&a, &b| degrees[b].total_cmp(&degrees[a]));
        let (mut anchors, mut is_reached) = (vec![self.ridge; n], vec![false; n]);
        let mut branches: Vec<Branch> = Vec::with_capacity(n);
        for root in roots {
            if std::mem::replace(&mut is_reached[root], true) {
                continue;
            }
            if self.ridge == 0.0 {
                anchors[root] = if degrees[root] > 0.0 { degrees[root] } else { 1.0 };
            }
            let mut next = branches.len();
            branches.push(Branch { node: root, parent: root, weight: 0.0 });
            while let Some(&Branch { node: parent, .. }) = branches.get(next) {
                for &(node, weight) in &neighbours[parent] {
                    if !std::mem::replace(&mut is_reached[node], true) {
                        branches.push(Branch { node, parent, weight });
                    }
                }
                next += 1;
            }
        }
        let mut pivots = vec![0.0; n];
        for &Branch { node, parent, weight } in branches.iter().rev() {
            let own = excess[node] + anchors[node];
            pivots[node] = own + weight;
            excess[parent] += weight * (own / pivots[node]);
        }
        Ok(Forest { branches, pivots, anchors })
    }
}

impl Forest {
    fn solve(&self, side: &[f64]) -> Vec<f64> {
        let mut values = side.to_vec();
        for &Branch { node, parent, weight } in self.branches.iter().rev() {
            values[parent] += weight / self.pivots[node] * values[node];
        }
        for &Branch { node, parent, weight } in &self.branches {
            values[node] = (values[node] + weight * values[parent]) / self.pivots[node];
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use stagewise_permutations::random::stream;

    use super::*;

    #[test]
    fn a_known_solution_is_recovered_across_weights_of_every_size() {
        let mut rng = stream(0, 0);
        for (n, ridge) in (2..60u32).zip([0.0, 1e-3].into_iter().cycle()) {
            let mut ends: Vec<_> = (1..n).map(|node| (node, rng.random_range(0..node))).collect();
            ends.extend((0..n).map(|node| (node, (node + rng.random_range(1..n)) % n)));
            let (firsts, seconds): (Vec<_>, Vec<_>) = ends.into_iter().unzip();
            let weights: Vec<_> = firsts.iter().map(|_| 1e8f64.powf(rng.random())).collect();
            let matrix = Laplacian { firsts: &firsts, seconds: &seconds, weights: &weights, ridge };
            let truth: Vec<f64> = (0..n).map(|_| rng.random()).collect();
            let mut side: Vec<_> = truth.iter().map(|value| ridge * value).collect();
            for (a, b, weight) in matrix.edges() {
                side[a] += weight * (truth[a] - truth[b]);
                side[b] -= weight * (truth[a] - truth[b]);
            }
            let found = matrix.solve(n as usize, &side, &Stop::default()).unwrap();
            let shift = found[0] - truth[0];
            assert!(found.iter().zip(truth).all(|(a, b)| (a - b - shift).abs() < 1e-6), "{n}");
        }
    }
}
