//! Cuts beyond the triangles: the Möbius ladders and their kin.
//!
//! Take some 3-cycles and some single steps that together use every pair an even number of times.
//! The number of those steps that an ordering goes against then has the same parity for all
//! orderings. It is at least the number of cycles, so if the parities differ, it is at least one
//! more. These are zero-half cuts (Caprara and Fischetti, 1996).

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Item;

/// The ladders that a root found. Its whole tree shares them.
pub type Pool = Arc<[Ladder]>;

/// Some of a pool's ladders, with multipliers.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ladders {
    /// All that may be used.
    pub pool: Pool,
    /// Places in the pool, and multipliers in units of `2^-grid_bits`.
    pub multipliers: Vec<(u32, i64)>,
}

impl Ladders {
    /// Those with a positive multiplier. No other gives a valid bound.
    pub fn in_use(&self) -> impl Iterator<Item = (&Ladder, i64)> {
        let positive = self.multipliers.iter().filter(|&&(_, multiplier)| multiplier > 0);
        positive.map(|&(number, multiplier)| (&self.pool[number as usize], multiplier))
    }
}

/// A cycle `a > b > c > a`, and one more step between `c` and `a`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rung {
    /// `a`, `b` and `c`.
    pub cycle: [Item; 3],
    /// Whether that step is `c > a` again, or else `a > c`.
    pub repeats: bool,
}

impl Rung {
    /// The cycle's steps, and then the single one.
    pub fn steps(self) -> [[Item; 2]; 4] {
        let [a, b, c] = self.cycle;
        [[a, b], [b, c], [c, a], if self.repeats { [c, a] } else { [a, c] }]
    }
}

/// An inequality that every ordering obeys: the sum of `coefficient * x` is at least `least`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ladder {
    rungs: Arc<[Rung]>,
    terms: Arc<[([Item; 2], i32)]>,
    least: i32,
}

impl Ladder {
    /// The inequality of some rungs, or `None` if their parities give none.
    pub fn new(rungs: Vec<Rung>) -> Option<Self> {
        let steps = rungs.iter().flat_map(|rung| rung.steps());
        let mut uses: Vec<_> =
            steps.map(|[a, b]| if a < b { ([a, b], 1) } else { ([b, a], -1) }).collect();
        uses.sort_unstable();
        // At x = 0 an ordering goes against just the steps that point backwards.
        let backwards = uses.iter().filter(|&&(_, sign)| sign < 0).count();
        let least = rungs.len() as i32 + 1 - backwards as i32;
        let terms: Arc<[([Item; 2], i32)]> = (uses.chunk_by(|a, b| a.0 == b.0))
            .map(|same| (same[0].0, same.iter().map(|&(_, sign)| sign).sum()))
            .filter(|&(_, coefficient)| coefficient != 0)
            .collect();
        let is_even = terms.iter().all(|&([i, j], coefficient)| i < j && coefficient % 2 == 0);
        (is_even && least % 2 == 0 && !terms.is_empty()).then_some(Self {
            rungs: rungs.into(),
            terms,
            least,
        })
    }

    /// What it is made from.
    pub fn rungs(&self) -> &[Rung] {
        &self.rungs
    }

    /// The pairs `i < j`, in order, with their coefficients.
    pub fn terms(&self) -> &[([Item; 2], i32)] {
        &self.terms
    }

    /// The least value of the sum.
    pub fn least(&self) -> i32 {
        self.least
    }
}
