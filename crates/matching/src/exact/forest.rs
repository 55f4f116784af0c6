//! Summing out the trees that hang from a graph, leaf by leaf.

use rand::RngExt;
use stagewise_permutations::random::Generator;

use crate::NONE;
use crate::graph::Graph;

/// A leaf that was folded into the weight of leaving its parent single. Columns count on from the
/// rows.
#[derive(Debug)]
struct Leaf {
    node: u32,
    parent: u32,
    edge: u32,
    /// The probabilities that the edge is used, and that it is not, if the parent has no other.
    taken: f64,
    passed: f64,
}

/// A graph's trees, and the core that is left without them.
#[derive(Debug)]
pub struct Forest {
    /// Every node in it has two edges or more. Its sources are the graph's edges.
    pub core: Graph,
    /// The logarithm of the graph's total divided by the core's.
    pub log_scale: f64,
    leaves: Vec<Leaf>,
    /// The two nodes of each edge of the core.
    ends: Vec<(u32, u32)>,
    nodes: usize,
    edges: usize,
}

/// A node while the leaves are removed. With one edge left, the two XORs are that edge's.
#[derive(Debug, Clone, Copy)]
struct Node {
    degree: u32,
    neighbours: u32,
    edges: u32,
    skip: f64,
    /// Multiplies the weights of its remaining edges.
    factor: f64,
}

impl Node {
    fn toggle(&mut self, neighbour: u32, edge: u32, change: i32) {
        self.degree = self.degree.wrapping_add_signed(change);
        self.neighbours ^= neighbour;
        self.edges ^= edge;
    }
}

impl Forest {
    /// O(edges).
    pub fn new(graph: &Graph) -> Self {
        let rows = graph.rows() as u32;
        let bare = |&skip| Node { degree: 0, neighbours: 0, edges: 0, skip, factor: 1.0 };
        let mut nodes: Vec<Node> =
            graph.row_skips.iter().chain(&graph.column_skips).map(bare).collect();
        graph.edges().for_each(|(row, column, _, edge)| {
            nodes[row as usize].toggle(rows + column, edge, 1);
            nodes[(rows + column) as usize].toggle(row, edge, 1);
        });
        let (mut leaves, mut log_scale) = (Vec::new(), 0.0);
        for mut node in 0..nodes.len() as u32 {
            while let leaf @ Node { degree: 1, neighbours: parent, edges: edge, .. } =
                nodes[node as usize]
            {
                nodes[node as usize] = bare(&1.0);
                let above = &mut nodes[parent as usize];
                above.toggle(node, edge, -1);
                let taken = graph.weights[edge as usize] * leaf.factor * above.factor;
                let passed = above.skip * leaf.skip;
                let (skip, factor) = (taken + passed, above.factor * leaf.skip);
                let scale = skip.max(factor);
                (above.skip, above.factor) = (skip / scale, factor / scale);
                log_scale += scale.ln();
                let total = skip.max(f64::MIN_POSITIVE);
                leaves.push(Leaf {
                    node,
                    parent,
                    edge,
                    taken: taken / total,
                    passed: passed / total,
                });
                node = parent;
            }
        }

        let mut places = vec![NONE; nodes.len()];
        let (mut row_skips, mut column_skips) = (Vec::new(), Vec::new());
        for (index, node) in nodes.iter().enumerate() {
            let skips = if index < graph.rows() { &mut row_skips } else { &mut column_skips };
            if node.degree == 0 {
                log_scale += node.skip.ln();
            } else {
                places[index] = skips.len() as u32;
                skips.push(node.skip);
            }
        }
        let left =
            graph.edges().map(|(row, column, weight, edge)| (row, rows + column, weight, edge));
        let left = left.filter(|&(a, b, ..)| places[a as usize].max(places[b as usize]) != NONE);
        let ends = left.clone().map(|(a, b, ..)| (a, b)).collect();
        let edges = left.map(|(a, b, weight, edge)| {
            let factor = nodes[a as usize].factor * nodes[b as usize].factor;
            (places[a as usize], places[b as usize], weight * factor, edge)
        });
        let core = Graph::new(row_skips, column_skips, edges);
        Self { core, log_scale, leaves, ends, nodes: nodes.len(), edges: graph.weights.len() }
    }

    /// Each edge's probability, from those of the core's.
    pub fn marginals(&self, core: &[f64]) -> Vec<f64> {
        let (mut edges, mut matched) = (vec![0.0; self.edges], vec![0.0; self.nodes]);
        for ((&chance, &edge), &(a, b)) in core.iter().zip(&self.core.sources).zip(&self.ends) {
            edges[edge as usize] = chance;
            matched[a as usize] += chance;
            matched[b as usize] += chance;
        }
        // Both are carried, since either may be too small to get by subtraction.
        let mut single: Vec<f64> = matched.iter().map(|chance| (1.0 - chance).max(0.0)).collect();
        for leaf in self.leaves.iter().rev() {
            let (node, parent) = (leaf.node as usize, leaf.parent as usize);
            let chance = single[parent] * leaf.taken;
            edges[leaf.edge as usize] = chance;
            single[parent] *= leaf.passed;
            (single[node], matched[node]) = (matched[parent] + single[parent], chance);
            matched[parent] += chance;
        }
        edges
    }

    /// Extends a draw of the core's edges, and writes each matched row's edge.
    pub fn draw(&self, core: &[u32], own: &mut [u32], rng: &mut Generator) {
        let mut is_matched = vec![false; self.nodes];
        let mut take = |is_matched: &mut [bool], (a, b): (u32, u32), edge: u32| {
            (is_matched[a as usize], is_matched[b as usize]) = (true, true);
            own[a.min(b) as usize] = edge;
        };
        for &edge in core.iter().filter(|&&edge| edge != NONE) {
            take(&mut is_matched, self.ends[edge as usize], self.core.sources[edge as usize]);
        }
        for leaf in self.leaves.iter().rev() {
            if !is_matched[leaf.parent as usize] && rng.random::<f64>() < leaf.taken {
                take(&mut is_matched, (leaf.node, leaf.parent), leaf.edge);
            }
        }
    }
}
