//! Search from the last stage to the first, over the sets already placed, adding up reduced costs.
//!
//! From the first stage the reduced costs are nearly flat, and would prune almost nothing.

use multiversion::multiversion;
use rayon::prelude::*;
use stagewise_permutations::{Stop, Stopped};

use crate::bounds::linked::Bound;
use crate::search::beam::Pass;
use crate::sets::{for_members, full_set, toggle};
use crate::{FreeTheta, Item, Profile, StageCost};

/// A set is one or two words.
pub const MAX_BACKWARD_ITEMS: usize = 128;

/// The most sets at one stage, and in one pass: about 3 GB in all.
pub const WIDEST: usize = 1 << 24;
const MOST_SETS: usize = 1 << 28;

/// Up to this width, a pass that has dropped sets still goes on at full width, to find orderings.
const WIDEST_BEAM: usize = 1 << 14;

const STATES_PER_TASK: usize = 1 << 14;
const TASKS_PER_WAVE: usize = 64;

/// Children are sorted into buckets of about this many, each of which is merged within the cache.
const STATES_PER_BUCKET: usize = 1 << 13;

/// The entries of the table that bounds a stage's cost from below.
const STEPS: usize = 1 << 12;

/// The range of [`State::excess`], which stands for the gap.
const UNITS: f64 = (1u64 << 31) as f64;

/// A set of the last items.
#[derive(Debug, Clone, Copy)]
struct State<const W: usize> {
    set: [u64; W],
    /// Its reduced cost, plus the least that the other items must pay for missing these stages.
    /// It is rounded down.
    excess: u32,
    /// The index of the set before it, and in the low byte the item that was added.
    back: u32,
}

impl<const W: usize> State<W> {
    const EMPTY: Self = Self { set: [0; W], excess: 0, back: 0 };
}

/// For each byte of a set and each of its values, the sums of those rows of a matrix.
struct ByteSums<T> {
    width: usize,
    sums: Vec<T>,
}

impl<T: Copy> ByteSums<T> {
    fn new(width: usize, matrix: &[f64], convert: impl Fn(f64) -> T) -> Self {
        let mut sums = Vec::new();
        for rows in matrix.chunks(8 * width) {
            let mut table = vec![0.0; 256 * width];
            for subset in 1..1usize << (rows.len() / width) {
                let (row, others) = (subset.trailing_zeros() as usize, subset & (subset - 1));
                for column in 0..width {
                    table[subset * width + column] =
                        table[others * width + column] + rows[row * width + column];
                }
            }
            sums.extend(table.into_iter().map(&convert));
        }
        Self { width, sums }
    }

    #[inline(always)]
    fn rows(&self, set: &[u64], bytes: usize) -> impl Iterator<Item = &[T]> {
        (0..bytes).map(move |byte| {
            &self.sums
                [(byte * 256 + (set[byte / 8] >> (8 * (byte % 8))) as u8 as usize) * self.width..]
                [..self.width]
        })
    }
}

/// What every stage of a pass shares.
struct Tables {
    n: usize,
    /// Units of excess for each unit of cost.
    scale: f64,
    /// Each item's mean code and pair prices under a set of followers: exactly, side by side, and roughly. The
    /// rough codes are rounded down to steps, and the rough rows are padded to whole vectors.
    exact: ByteSums<f64>,
    rough_codes: ByteSums<u16>,
    rough_pairs: ByteSums<f32>,
    /// More than the rounding of the rough pair prices.
    margin: f32,
}

/// What the children of one stage need.
struct Stage<'a> {
    profile: &'a Profile,
    /// The cost at the start of each step of the mean code, in units of excess.
    floors: Box<[f32; STEPS]>,
    /// The part of a child's excess that depends on the followers alone, and that on its item.
    of_set: ByteSums<f64>,
    of_item: Vec<f64>,
}

/// Expands the sets whose bound is below `cutoff`, keeping at most `width` of them at each stage.
pub fn pass(
    cost: &FreeTheta,
    bound: &Bound,
    cutoff: f64,
    width: usize,
    stop: &Stop,
) -> Result<Pass, Stopped> {
    (if cost.n() <= 64 { pass_in_words::<1> } else { pass_in_words::<2> })(
        cost, bound, cutoff, width, stop,
    )
}

fn pass_in_words<const W: usize>(
    cost: &FreeTheta,
    bound: &Bound,
    cutoff: f64,
    width: usize,
    stop: &Stop,
) -> Result<Pass, Stopped> {
    let (n, scale) = (cost.n(), UNITS / (cutoff - bound.total));
    let tables = Tables::new(cost, bound, scale);
    // The least reduced cost of each item, if it comes at a stage or before that.
    let mut waiting = [&bound.least[..], &vec![0.0; n]].concat();
    for cell in (0..n * n - n).rev() {
        waiting[cell] = waiting[cell].min(waiting[cell + n]);
    }
    let (mut layer, mut trail) = (vec![State::<W>::EMPTY], Vec::new());
    let (mut proved, mut states) = (UNITS as u32, 0);
    for stage in 0..n {
        let limit = if width <= WIDEST_BEAM { UNITS as u32 } else { proved };
        let room = width
            .min(WIDEST / W)
            .min((MOST_SETS.saturating_sub(states)) / (n - stage).min(8))
            .max(1);
        let context = Stage::new(cost, bound, &waiting, stage, scale);
        let dropped;
        (layer, dropped) = next_layer(&tables, &context, layer, limit, room, stop)?;
        proved = proved.min(dropped);
        states += layer.len();
        trail.push(layer.iter().map(|state| state.back).collect::<Vec<u32>>());
    }
    let order = layer.first().map(|last| {
        proved = proved.min(last.excess);
        let mut state = 0;
        let step_back = |backs: &Vec<u32>| {
            let back = backs[state];
            state = (back >> 8) as usize;
            (back % 256) as Item
        };
        trail.iter().rev().map(step_back).collect()
    });
    let bound =
        if proved == UNITS as u32 { cutoff } else { bound.total + f64::from(proved) / scale };
    Ok(Pass { order, bound, states: states as u64 })
}

impl Tables {
    fn new(cost: &FreeTheta, bound: &Bound, scale: f64) -> Self {
        let (n, pairs) = (cost.n(), &bound.prices.pairs);
        let codes: Vec<f64> =
            (0..n * n).map(|cell| cost.ahead_of((cell % n) as Item)[cell / n]).collect();
        let both: Vec<f64> =
            codes.iter().zip(pairs).flat_map(|(&code, &price)| [code, price]).collect();
        let width = n.next_multiple_of(16);
        let padded = |matrix: &[f64]| -> Vec<f64> {
            matrix
                .chunks(n)
                .flat_map(|row| (0..width).map(|at| row.get(at).copied().unwrap_or(0.0)))
                .collect()
        };
        let largest = pairs
            .chunks(n)
            .map(|row| row.iter().map(|price| price.abs()).sum())
            .fold(0.0, f64::max);
        let allowed = bound.allowances.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
        Self {
            n,
            scale,
            rough_codes: ByteSums::new(width, &padded(&codes), |code| {
                (code * steps_per_code(n)) as u16
            }),
            rough_pairs: ByteSums::new(width, &padded(pairs), |price| (price * scale) as f32),
            exact: ByteSums::new(2 * n, &both, |value| value),
            margin: (1e-5 * (scale * (largest + allowed + 10.0) + UNITS)) as f32,
        }
    }
}

/// The steps cover the mean codes up to that of uniform ballots, past which the cost is flat.
fn steps_per_code(n: usize) -> f64 {
    2.0 * STEPS as f64 / n as f64
}

impl<'a> Stage<'a> {
    fn new(cost: &'a FreeTheta, bound: &Bound, waiting: &[f64], stage: usize, scale: f64) -> Self {
        let (n, profile) = (cost.n(), cost.profile(stage));
        let (now, next) = (&waiting[stage * n..][..n], &waiting[(stage + 1) * n..][..n]);
        // The items outside the child wait one more stage, and the one that is added no longer does.
        let dearer = |item: usize| next[item] - now[item];
        let all: f64 = (0..n).map(dearer).sum();
        let of_set: Vec<f64> =
            (0..n).map(|item| bound.prices.links[stage * n + item] - dearer(item)).collect();
        let floor = |step: usize| (scale * profile.at(step as f64 / steps_per_code(n))) as f32;
        Self {
            profile,
            floors: Box::new(std::array::from_fn(floor)),
            of_set: ByteSums::new(1, &of_set, |price| price),
            of_item: (0..n)
                .map(|item| all - next[item] - bound.allowances[stage * n + item])
                .collect(),
        }
    }
}

/// The distinct children whose excess is below `limit`, and a lower bound on those that had no room.
fn next_layer<const W: usize>(
    tables: &Tables,
    stage: &Stage,
    parents: Vec<State<W>>,
    mut limit: u32,
    room: usize,
    stop: &Stop,
) -> Result<(Vec<State<W>>, u32), Stopped> {
    let bits = (parents.len() / STATES_PER_BUCKET).next_power_of_two().ilog2().clamp(1, 10);
    let (mut buckets, mut dropped) = (vec![Vec::new(); 1 << bits], u32::MAX);
    let waves = parents.chunks(TASKS_PER_WAVE * STATES_PER_TASK).enumerate();
    let last = waves.len().saturating_sub(1);
    for (wave, states) in waves {
        let task = |(task, states): (usize, &[State<W>])| {
            let first = (wave * TASKS_PER_WAVE + task) * STATES_PER_TASK;
            let children = stop.check().map(|()| expand(tables, stage, states, first, limit))?;
            Ok(by_bucket(&children, bits))
        };
        let found: Vec<_> = states
            .par_chunks(STATES_PER_TASK)
            .enumerate()
            .map(task)
            .collect::<Result<_, Stopped>>()?;
        buckets.par_iter_mut().enumerate().for_each(|(index, bucket)| {
            let parts =
                found.iter().map(|(children, starts)| &children[starts[index]..starts[index + 1]]);
            parts.for_each(|part| bucket.extend_from_slice(part));
        });
        let count = |buckets: &[Vec<State<W>>]| buckets.iter().map(Vec::len).sum::<usize>();
        if wave == last || count(&buckets) > 3 * room {
            buckets
                .par_iter_mut()
                .try_for_each(|bucket| stop.check().map(|()| merge(bucket, bits)))?;
            if count(&buckets) > room {
                limit = trim(&mut buckets, limit, room);
                dropped = limit;
            }
        }
    }
    drop(parents);
    let mut children = Vec::with_capacity(buckets.iter().map(Vec::len).sum());
    buckets.into_iter().for_each(|bucket| children.extend(bucket));
    Ok((children, dropped))
}

/// A quick test in vectors rules out most children, and the rest are computed exactly.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn expand<const W: usize>(
    tables: &Tables,
    stage: &Stage,
    parents: &[State<W>],
    first: usize,
    limit: u32,
) -> Vec<State<W>> {
    let Tables { n, scale, .. } = *tables;
    let (bytes, width, everything) = (n.div_ceil(8), tables.rough_codes.width, full_set(n));
    let mut of_item = [0.0; MAX_BACKWARD_ITEMS];
    of_item
        .iter_mut()
        .zip(&stage.of_item)
        .for_each(|(rough, exact)| *rough = (exact * scale) as f32);
    let mut exact: [&[[f64; 2]]; MAX_BACKWARD_ITEMS / 8] = Default::default();
    let mut children = Vec::with_capacity(4 * parents.len());
    let (mut codes, mut prices) = ([0_u16; MAX_BACKWARD_ITEMS], [0.0; MAX_BACKWARD_ITEMS]);
    for (index, parent) in (first as u32..).zip(parents).filter(|(_, parent)| parent.excess < limit)
    {
        let of_set: f64 = stage.of_set.rows(&parent.set, bytes).map(|row| row[0]).sum();
        let before = f64::from(parent.excess) + scale * of_set;
        for run in 0..width / 16 {
            let (mut code, mut price) = ([0_u16; 16], of_item.as_chunks::<16>().0[run]);
            for (codes, pairs) in tables
                .rough_codes
                .rows(&parent.set, bytes)
                .zip(tables.rough_pairs.rows(&parent.set, bytes))
            {
                let (codes, pairs) =
                    (&codes.as_chunks::<16>().0[run], &pairs.as_chunks::<16>().0[run]);
                code = std::array::from_fn(|lane| code[lane] + codes[lane]);
                price = std::array::from_fn(|lane| price[lane] + pairs[lane]);
            }
            codes.as_chunks_mut().0[run] = code.map(|code| code.min(STEPS as u16 - 1));
            prices.as_chunks_mut().0[run] = price;
        }
        let (allowed, mut hopeful) = ((f64::from(limit) - before) as f32 + tables.margin, [0; W]);
        let outside: [u64; W] = std::array::from_fn(|word| everything[word] & !parent.set[word]);
        for_members(&outside, |item| {
            let floor = stage.floors[usize::from(codes[item % MAX_BACKWARD_ITEMS]) % STEPS]
                + prices[item % MAX_BACKWARD_ITEMS];
            hopeful[item / 64 % W] |= u64::from(floor < allowed) << (item % 64);
        });
        exact
            .iter_mut()
            .zip(tables.exact.rows(&parent.set, bytes))
            .for_each(|(own, row)| *own = row.as_chunks().0);
        for_members(&hopeful, |item| {
            let (mut code, mut price) = (0.0, stage.of_item[item]);
            for both in exact[..bytes].iter().map(|row| row[item]) {
                (code, price) = (code + both[0], price + both[1]);
            }
            let excess = before + scale * (stage.profile.at(code) + price);
            if excess < f64::from(limit) {
                let (mut set, back) = (parent.set, index << 8 | item as u32);
                toggle(&mut set, item as Item);
                children.push(State { set, excess: excess as u32, back });
            }
        });
    }
    children
}

/// Its top bits choose a bucket, and the next a slot in that bucket's table.
#[inline(always)]
fn hash<const W: usize>(set: [u64; W]) -> u64 {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed =
        set.iter().fold(0, |mixed: u64, word| (mixed.rotate_left(29) ^ word).wrapping_mul(GOLDEN));
    (mixed ^ mixed >> 32).wrapping_mul(GOLDEN)
}

/// The states sorted by bucket, and where each bucket starts.
fn by_bucket<const W: usize>(states: &[State<W>], bits: u32) -> (Vec<State<W>>, Vec<usize>) {
    let bucket = |state: &State<W>| (hash(state.set) >> (64 - bits)) as usize;
    let (mut sorted, mut starts) = (vec![State::EMPTY; states.len()], vec![0; (1 << bits) + 2]);
    states.iter().for_each(|state| starts[bucket(state) + 2] += 1);
    (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
    for state in states {
        let place = &mut starts[bucket(state) + 1];
        sorted[*place] = *state;
        *place += 1;
    }
    (sorted, starts)
}

/// Keeps the cheapest state of each set.
fn merge<const W: usize>(states: &mut Vec<State<W>>, bucket_bits: u32) {
    let bits = (3 * states.len() / 2 + 2).next_power_of_two().ilog2();
    let (mut slots, mut kept) = (vec![u32::MAX; 1 << bits], 0);
    for index in 0..states.len() {
        let state = states[index];
        let mut slot = (hash(state.set) << bucket_bits >> (64 - bits)) as usize;
        while states.get(slots[slot] as usize).is_some_and(|other| other.set != state.set) {
            slot = (slot + 1) % (1 << bits);
        }
        if let Some(other) = states.get_mut(slots[slot] as usize) {
            *other = std::hint::select_unpredictable(state.excess < other.excess, state, *other);
        } else {
            (slots[slot], states[kept]) = (kept as u32, state);
            kept += 1;
        }
    }
    states.truncate(kept);
}

/// Keeps at most `room` of the cheapest states, and returns a lower bound on the others.
fn trim<const W: usize>(buckets: &mut [Vec<State<W>>], limit: u32, room: usize) -> u32 {
    let shift = limit.ilog2().saturating_sub(12);
    let mut counts = vec![0; (limit >> shift) as usize + 1];
    buckets.iter().flatten().for_each(|state| counts[(state.excess >> shift) as usize] += 1);
    let mut left = room;
    let fits = |&&count: &&usize| left.checked_sub(count).inspect(|&rest| left = rest).is_some();
    let cut = (counts.iter().take_while(fits).count() as u32) << shift;
    buckets.par_iter_mut().for_each(|bucket| bucket.retain(|state| state.excess < cut));
    cut
}
