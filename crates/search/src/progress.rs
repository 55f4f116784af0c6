//! What a running search lets another thread see.

use std::sync::Mutex;

use crate::Cost;

/// How far a search has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Standing {
    /// The excess of the best ordering found.
    pub excess: Cost,
    /// No ordering has a smaller excess.
    pub bound: Cost,
    /// The nodes evaluated.
    pub nodes: u64,
}

/// The standing of each independent part of a search.
#[derive(Debug, Default)]
pub struct Progress(Mutex<Vec<Standing>>);

impl Progress {
    /// The standing of the whole, once every part has an ordering.
    pub fn read(&self) -> Option<Standing> {
        self.parts().iter().copied().reduce(|sum, part| Standing {
            excess: sum.excess + part.excess,
            bound: sum.bound + part.bound,
            nodes: sum.nodes + part.nodes,
        })
    }

    pub(crate) fn begin(&self, parts: Vec<Standing>) {
        *self.parts() = parts;
    }

    pub(crate) fn update(&self, part: usize, standing: Standing) {
        self.parts()[part] = standing;
    }

    fn parts(&self) -> std::sync::MutexGuard<'_, Vec<Standing>> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}
