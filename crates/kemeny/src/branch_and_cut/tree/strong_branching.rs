//! Strong branching: a few sweeps of several branches at once, one per SIMD lane.
//!
//! The branches share their parent's triangles, so one load serves them all. Only the choice of a
//! pair depends on this, and every processor makes the same choice.

use std::array::from_fn;

use multiversion::multiversion;

use crate::branch_and_cut::cuts::active_ladders::Cuts;
use crate::branch_and_cut::lp::sweep::between;

pub const LANES: usize = 8;

const MOVES: usize = 4;
const SWEEPS_PER_MOVE: usize = 2;

/// Longer than the sweep's own step, since no two triangles are updated together.
const RELAXATION: f32 = 0.6;

/// A node's LP relaxation, with prices and multipliers scaled by the step size.
#[derive(Debug)]
pub struct Parent<'a> {
    pub triangles: Vec<([u32; 3], f32)>,
    pub cuts: &'a Cuts,
    /// One for each slot.
    pub price: Vec<f32>,
    pub x: Vec<f32>,
    pub z: Vec<f32>,
}

/// The slots that a branch fixes, with their pins.
pub type Branch = Vec<(u32, f32)>;

/// Estimates how far each of up to [`LANES`] branches raises the bound, times the step.
#[multiversion(targets("x86_64+avx2"))]
pub fn gains(parent: &Parent, branches: &[Branch]) -> [f32; LANES] {
    gains_in_lanes(parent, branches)
}

#[inline(always)]
fn gains_in_lanes<const N: usize>(parent: &Parent, branches: &[Branch]) -> [f32; N] {
    let clip = |z: f32| between(z, 0.0, 1.0);
    let spread = |values: &[f32]| values.iter().map(|&value| [value; N]).collect::<Vec<_>>();
    let (mut x, mut z) = (spread(&parent.x), spread(&parent.z));
    let mut u: Vec<_> = parent.triangles.iter().map(|&(_, u)| [u; N]).collect();
    let mut cut_u: Vec<_> = parent.cuts.iter().map(|(cut, _)| [cut.u as f32; N]).collect();
    for (lane, branch) in branches.iter().enumerate() {
        branch.iter().for_each(|&(slot, pin)| z[slot as usize][lane] = pin);
    }
    for sweep in 1..=MOVES * SWEEPS_PER_MOVE {
        for ((slots, _), u) in parent.triangles.iter().zip(&mut u) {
            let [a, b, c] = slots.map(|slot| slot as usize);
            let (ij, jk, ik) = (z[a], z[b], z[c]);
            let updated: [f32; N] = from_fn(|lane| {
                let pushed =
                    u[lane] - RELAXATION * (clip(ij[lane]) + clip(jk[lane]) - clip(ik[lane]));
                pushed - between(pushed, -RELAXATION, 0.0)
            });
            let change: [f32; N] = from_fn(|lane| updated[lane] - u[lane]);
            *u = updated;
            z[a] = from_fn(|lane| ij[lane] + change[lane]);
            z[b] = from_fn(|lane| jk[lane] + change[lane]);
            z[c] = from_fn(|lane| ik[lane] - change[lane]);
        }
        for ((cut, terms), u) in parent.cuts.iter().zip(&mut cut_u) {
            let mut short = [cut.least as f32; N];
            for &(slot, coefficient) in terms {
                let z = z[slot as usize];
                short = from_fn(|lane| short[lane] - coefficient * clip(z[lane]));
            }
            let updated: [f32; N] =
                from_fn(|lane| between(u[lane] + cut.stride as f32 * short[lane], 0.0, f32::MAX));
            let change: [f32; N] = from_fn(|lane| updated[lane] - u[lane]);
            *u = updated;
            for &(slot, coefficient) in terms {
                let z = &mut z[slot as usize];
                *z = from_fn(|lane| z[lane] + coefficient * change[lane]);
            }
        }
        if sweep % SWEEPS_PER_MOVE == 0 {
            for (z, x) in z.iter_mut().zip(&mut x) {
                let moved: [f32; N] = from_fn(|lane| clip(z[lane]));
                *z = from_fn(|lane| z[lane] + moved[lane] - x[lane]);
                *x = moved;
            }
        }
    }

    // After so few sweeps the bound itself is too noisy to compare. The Lagrangian at the latest
    // `x` and `u` has only second-order error. It is summed as differences, for which `f32` is
    // precise enough.
    let mut gain = [0.0; N];
    for ((x, old), price) in x.iter().zip(&parent.x).zip(&parent.price) {
        gain = from_fn(|lane| gain[lane] + price * (x[lane] - old));
    }
    let term = |u: f32, [ij, jk, ik]: [f32; 3]| between(u, f32::MIN, 0.0) - u * (ij + jk - ik);
    for (&(slots, old_u), u) in parent.triangles.iter().zip(&u) {
        let old = term(old_u, slots.map(|slot| parent.x[slot as usize]));
        let [ij, jk, ik] = slots.map(|slot| &x[slot as usize]);
        gain = from_fn(|lane| gain[lane] + (term(u[lane], [ij[lane], jk[lane], ik[lane]]) - old));
    }
    for ((cut, terms), u) in parent.cuts.iter().zip(&cut_u) {
        let (mut old, mut short) = (cut.least as f32, [cut.least as f32; N]);
        for &(slot, coefficient) in terms {
            let x = x[slot as usize];
            old -= coefficient * parent.x[slot as usize];
            short = from_fn(|lane| short[lane] - coefficient * x[lane]);
        }
        gain = from_fn(|lane| gain[lane] + (u[lane] * short[lane] - cut.u as f32 * old));
    }
    gain
}

#[test]
fn each_lane_gives_what_its_branch_gives_alone() {
    use rand::RngExt;

    let mut rng = stagewise_permutations::random::stream(0, 0);
    let mut some = |count| (0..count).map(|_| rng.random_range(-1.0..1.0)).collect::<Vec<f32>>();
    let slots = |index: u32| [index % 20, 20 + index % 19, 40 + index % 17];
    let parent = Parent {
        triangles: (0..).map(slots).zip(some(200)).collect(),
        cuts: &Cuts::default(),
        price: some(60),
        x: some(60).into_iter().map(f32::abs).collect(),
        z: some(60),
    };
    let branches: Vec<Branch> = (0..LANES as u32).map(|slot| vec![(slot, f32::INFINITY)]).collect();
    let alone = branches.chunks(1).map(|branch| gains_in_lanes::<1>(&parent, branch)[0]);
    assert!(alone.eq(gains(&parent, &branches)));
}
