//! Serialised open nodes, for checkpoints and loans. The layout is part of the checkpoint format.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::branch_and_cut::cuts::ladder::{Ladder, Ladders, Pool, Rung};
use crate::branch_and_cut::lp::relaxation::STEPS;
use crate::branch_and_cut::tree::node::Ascent;
use crate::branch_and_cut::{FixedPairs, Node, Triangle, WarmStart};
use crate::{Cost, Item};

/// Once the warm starts fill this many bytes, further nodes reuse the last one stored.
const MOST_START_BYTES: usize = 48 << 20;

#[derive(Debug, Serialize, Deserialize)]
struct PackedStart {
    triangles: Vec<Triangle>,
    pool: usize,
    ladders: Vec<(u32, i64)>,
    reversed: Vec<([Item; 2], f32)>,
    step: Option<f64>,
    ascent: Ascent,
}

#[derive(Debug, Serialize, Deserialize)]
struct PackedNode {
    fixed: FixedPairs,
    bound: Cost,
    start: usize,
    depth: u32,
    seed: u64,
}

/// Nodes, with each shared warm start and ladder pool stored once.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PackedNodes {
    pools: Vec<Vec<Vec<Rung>>>,
    starts: Vec<PackedStart>,
    nodes: Vec<PackedNode>,
}

impl PackedNodes {
    pub fn new<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Self {
        let (mut packed, mut bytes) = (Self::default(), 0);
        let mut numbers = HashMap::new();
        let mut pools: Vec<&Pool> = Vec::new();
        for node in nodes {
            let start = *numbers.entry(Arc::as_ptr(&node.start)).or_insert_with(|| {
                if bytes < MOST_START_BYTES {
                    bytes += node.start.bytes();
                    let WarmStart { triangles, ladders, reversed, step, ascent } = &*node.start;
                    let pool = pools.iter().position(|&pool| *pool == ladders.pool);
                    packed.starts.push(PackedStart {
                        triangles: triangles.clone(),
                        pool: pool.unwrap_or(pools.len()),
                        ladders: ladders.multipliers.clone(),
                        reversed: reversed.clone(),
                        step: *step,
                        ascent: ascent.clone(),
                    });
                    pools.extend(pool.is_none().then_some(&ladders.pool));
                }
                packed.starts.len() - 1
            });
            let Node { bound, depth, seed, .. } = *node;
            packed.nodes.push(PackedNode { fixed: node.fixed.clone(), bound, start, depth, seed });
        }
        let rungs = |pool: &&Pool| pool.iter().map(|ladder| ladder.rungs().to_vec()).collect();
        Self { pools: pools.iter().map(rungs).collect(), ..packed }
    }

    /// The nodes, if they are valid for `n` items. A pool equal to that of `known` is shared with
    /// it.
    pub fn unpack(self, n: usize, known: Option<&Node>) -> Option<Vec<Node>> {
        let is_item = |&item: &Item| usize::from(item) < n;
        let is_rising =
            |items: &[Item]| items.is_sorted_by(|a, b| a < b) && items.iter().all(is_item);
        let ladder = |rungs: Vec<Rung>| {
            rungs.iter().flat_map(|rung| &rung.cycle).all(is_item).then(|| Ladder::new(rungs))?
        };
        let pool = |rungs: Vec<Vec<Rung>>| {
            let known = known.map(|node| &node.start.ladders.pool);
            match known.filter(|pool| pool.iter().map(Ladder::rungs).eq(&rungs)) {
                Some(pool) => Some(Arc::clone(pool)),
                None => rungs.into_iter().map(ladder).collect(),
            }
        };
        let pools: Vec<Pool> = self.pools.into_iter().map(pool).collect::<Option<_>>()?;
        let start = |PackedStart { triangles, pool, ladders, reversed, step, ascent }| {
            let pool = Arc::clone(pools.get::<usize>(pool)?);
            let fits = triangles.iter().all(|triangle| is_rising(&triangle.items))
                && ladders.iter().all(|&(number, _)| (number as usize) < pool.len())
                && reversed.iter().all(|(pair, x)| is_rising(pair) && x.is_finite())
                && ascent.peaks.iter().all(|peak| peak.is_finite())
                && step.is_none_or(|step| (STEPS.start..=STEPS.end).contains(&step));
            let ladders = Ladders { pool, multipliers: ladders };
            fits.then(|| Arc::new(WarmStart { triangles, ladders, reversed, step, ascent }))
        };
        let starts: Vec<_> = self.starts.into_iter().map(start).collect::<Option<_>>()?;
        let node = |PackedNode { fixed, bound, start, depth, seed }| {
            let start = Arc::clone(starts.get::<usize>(start)?);
            (bound >= 0 && fixed.is_order_of(n)).then_some(Node {
                fixed,
                bound,
                start,
                depth,
                seed,
            })
        };
        self.nodes.into_iter().map(node).collect()
    }
}
