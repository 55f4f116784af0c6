//! Ladder cuts: Möbius ladders and related inequalities that the triangles do not imply.
//!
//! Take some 3-cycles and some single arcs ("steps") that together use every pair an even number of
//! times. The number of those arcs that an ordering reverses then has the same parity for all
//! orderings. It is at least the number of cycles, so if the parities differ, it is at least one
//! more. These are zero-half cuts (Caprara and Fischetti, 1996).

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Item;

/// The cut pool: the ladders found at a root, shared by its whole tree.
pub type Pool = Arc<[Ladder]>;

/// Some of a pool's ladders, with multipliers.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ladders {
    /// Every ladder available, active or not.
    pub pool: Pool,
    /// Indices into the pool, and multipliers in units of `2^-grid_bits`.
    pub multipliers: Vec<(u32, i64)>,
}

impl Ladders {
    /// The ladders with a positive multiplier. A negative one would make the bound invalid.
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

/// A valid inequality: every ordering has a sum of `coefficient * x` of at least `least`.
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
        // At x = 0 an ordering reverses exactly the arcs from a higher index to a lower one.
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

    /// The rungs from which the inequality is derived.
    pub fn rungs(&self) -> &[Rung] {
        &self.rungs
    }

    /// The pairs `i < j`, in order, with their coefficients.
    pub fn terms(&self) -> &[([Item; 2], i32)] {
        &self.terms
    }

    /// The right-hand side.
    pub fn least(&self) -> i32 {
        self.least
    }
}
