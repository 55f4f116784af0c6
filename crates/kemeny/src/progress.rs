//! Progress reports: the incumbent's excess and the lower bound, readable from another thread.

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

impl Standing {
    /// In units that are this many times smaller.
    pub(crate) fn times(self, unit: Cost) -> Self {
        Self { excess: self.excess * unit, bound: self.bound * unit, ..self }
    }
}

impl std::iter::Sum for Standing {
    fn sum<I: Iterator<Item = Self>>(components: I) -> Self {
        components.fold(Self::default(), |sum, component| Self {
            excess: sum.excess + component.excess,
            bound: sum.bound + component.bound,
            nodes: sum.nodes + component.nodes,
        })
    }
}

/// The seconds since the start, and the standing then.
pub type Moment = (f64, Standing);

/// A moment is kept only if it is this many times as late as the one before, so that a long
/// search has a few hundred.
const MOMENT_SPACING: f64 = 1.03;

/// The standing of each component of a search, and the history of their sum.
#[derive(Debug)]
pub struct Progress {
    start: Instant,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    components: Vec<Standing>,
    history: Vec<Moment>,
}

impl State {
    fn total(&self) -> Option<Standing> {
        (!self.components.is_empty()).then(|| self.components.iter().copied().sum())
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
    /// The overall standing, once every component has an ordering.
    pub fn read(&self) -> Option<Standing> {
        self.state().total()
    }

    /// Some earlier overall standings, oldest first.
    pub fn history(&self) -> Vec<Moment> {
        self.state().history.clone()
    }

    pub(crate) fn begin(&self, components: Vec<Standing>) {
        let mut state = self.state();
        state.components = components;
        state.remember(self.start.elapsed().as_secs_f64());
    }

    pub(crate) fn update(&self, component: usize, standing: Standing) {
        let mut state = self.state();
        state.components[component] = standing;
        state.remember(self.start.elapsed().as_secs_f64());
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}
