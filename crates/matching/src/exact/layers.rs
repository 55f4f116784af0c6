//! Matchings between a few nodes and many, by dynamic programming over subsets of the few.

use multiversion::multiversion;
use rayon::prelude::*;
use stagewise_permutations::random::Generator;
use stagewise_permutations::{Stop, Stopped};

use super::subsets::{choose, members};

/// A task fills `2^TASK_BITS` sums, which fit the first-level cache.
const TASK_BITS: usize = 11;

/// A node on the larger side.
#[derive(Debug, Clone)]
pub struct Node {
    /// The weights of its edges to the smaller side.
    pub weights: Vec<f64>,
    /// The weight of leaving it unmatched.
    pub skip: f64,
}

/// For each count `i` of the many and each subset of the few, the total weight of the ways to match
/// each member of that subset to one of the first `i`.
#[derive(Debug)]
pub struct Layers {
    nodes: Vec<Node>,
    /// Each node's partners, heaviest first, so that a draw touches few sums.
    partners: Vec<Vec<usize>>,
    layers: Vec<Vec<f64>>,
}

impl Layers {
    /// O(many × few × 2^few).
    pub fn new(few: usize, nodes: Vec<Node>, stop: &Stop) -> Result<Self, Stopped> {
        let mut layers = vec![vec![0.0; 1 << few]];
        layers[0][0] = 1.0;
        for (index, node) in nodes.iter().enumerate() {
            stop.check()?;
            layers.push(next_layer(&layers[index], node));
        }
        let heaviest_first = |node: &Node| {
            let mut partners: Vec<usize> = (0..few).collect();
            partners.sort_by(|&a, &b| node.weights[b].total_cmp(&node.weights[a]));
            partners
        };
        Ok(Self { partners: nodes.iter().map(heaviest_first).collect(), nodes, layers })
    }

    /// The total weight of all matchings.
    pub fn total(&self) -> f64 {
        self.layers[self.nodes.len()][self.everything()]
    }

    /// Draws a matching, and tells `settle` each of the many nodes and its partner, if it has one.
    pub fn draw(&self, rng: &mut Generator, mut settle: impl FnMut(usize, Option<usize>)) {
        let mut set = self.everything();
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let earlier = &self.layers[index];
            let free = self.partners[index].iter().filter(|&&partner| set >> partner & 1 == 1);
            let matched = free.map(|&partner| {
                (Some(partner), node.weights[partner] * earlier[set ^ 1 << partner])
            });
            let options = std::iter::once((None, node.skip * earlier[set])).chain(matched);
            let partner = choose(options, self.layers[index + 1][set], rng).flatten();
            set ^= partner.map_or(0, |partner| 1 << partner);
            settle(index, partner);
        }
    }

    fn everything(&self) -> usize {
        self.layers[0].len() - 1
    }
}

/// The sums after one more node, which takes one member of each set or none.
pub fn next_layer(earlier: &[f64], node: &Node) -> Vec<f64> {
    let mut layer = vec![0.0; earlier.len()];
    if layer.len() <= 4 << TASK_BITS {
        fill(&mut layer, 0, earlier, node);
    } else {
        let tasks = layer.par_chunks_mut(1 << TASK_BITS).enumerate();
        tasks.for_each(|(task, sums)| fill(sums, task << TASK_BITS, earlier, node));
    }
    layer
}

/// Fills the sums of the sets from `first` on, which differ from it in their low bits alone.
#[multiversion(targets("x86_64+avx2"))]
fn fill(sums: &mut [f64], first: usize, earlier: &[f64], node: &Node) {
    #[inline(always)]
    fn add(sums: &mut [f64], weight: f64, terms: &[f64]) {
        sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * term);
    }
    #[inline(always)]
    fn add_halves(sums: &mut [f64], weight: f64, terms: &[f64], half: usize) {
        for (sums, terms) in sums.chunks_exact_mut(2 * half).zip(terms.chunks_exact(2 * half)) {
            add(&mut sums[half..], weight, terms);
        }
    }
    let same = &earlier[first..][..sums.len()];
    add(sums, node.skip, same);
    for (partner, &weight) in node.weights[..same.len().ilog2() as usize].iter().enumerate() {
        // A constant length lets the compiler unroll the shortest loops.
        match partner {
            _ if weight == 0.0 => {}
            0 => add_halves(sums, weight, same, 1),
            1 => add_halves(sums, weight, same, 2),
            2 => add_halves(sums, weight, same, 4),
            3 => add_halves(sums, weight, same, 8),
            _ => add_halves(sums, weight, same, 1 << partner),
        }
    }
    for partner in members(first).filter(|&partner| node.weights[partner] > 0.0) {
        add(sums, node.weights[partner], &earlier[first ^ 1 << partner..]);
    }
}
