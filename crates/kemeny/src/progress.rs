//! What a running search lets another thread see.

use std::sync::Mutex;
use std::time::Instant;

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

impl std::iter::Sum for Standing {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            excess: sum.excess + part.excess,
            bound: sum.bound + part.bound,
            nodes: sum.nodes + part.nodes,
        })
    }
}

/// The seconds since the start, and the standing then.
pub type Moment = (f64, Standing);

/// A moment is kept only if it is this many times as late as the one before, so that a long
/// search has a few hundred.
const MOMENT_SPACING: f64 = 1.03;

/// The standing of each independent part of a search, and how their sum has moved.
#[derive(Debug)]
pub struct Progress {
    start: Instant,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    parts: Vec<Standing>,
    history: Vec<Moment>,
}

impl State {
    fn total(&self) -> Option<Standing> {
        (!self.parts.is_empty()).then(|| self.parts.iter().copied().sum())
    }

    fn remember(&mut self, seconds: f64) {
        if self.history.last().is_none_or(|&(then, _)| seconds > then * MOMENT_SPACING) {
            self.history.extend(self.total().map(|total| (seconds, total)));
        }
    }
}

impl Default for Progress {
    fn default() -> Self {
        Self { start: Instant::now(), state: Mutex::default() }
    }
}

impl Progress {
    /// The standing of the whole, once every part has an ordering.
    pub fn read(&self) -> Option<Standing> {
        self.state().total()
    }

    /// Some earlier standings of the whole, oldest first.
    pub fn history(&self) -> Vec<Moment> {
        self.state().history.clone()
    }

    pub(crate) fn begin(&self, parts: Vec<Standing>) {
        let mut state = self.state();
        state.parts = parts;
        state.remember(self.start.elapsed().as_secs_f64());
    }

    pub(crate) fn update(&self, part: usize, standing: Standing) {
        let mut state = self.state();
        state.parts[part] = standing;
        state.remember(self.start.elapsed().as_secs_f64());
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}
