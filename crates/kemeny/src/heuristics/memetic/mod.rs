//! An anytime memetic search: a genetic algorithm with local search on every child.
//!
//! It evolves a population on each window of the best ordering in turn. Every item outside a window
//! is before all of it or after all of it, so a gain within it is a gain for the whole ordering. A
//! level is one pass over the windows. Later levels have wider windows and longer runs.

mod descent;
mod population;

use std::ops::Range;

use stagewise_permutations::Stop;
use stagewise_permutations::random::{Generator, stream};

use self::population::Population;
use crate::{Cost, InsertionSearch, Item, Margins, Work};

/// The range of window widths. The width doubles twice every three levels.
const WINDOWS: Range<usize> = 128..1024;

/// The descents per window at the first level. They double each level, up to [`LAST_LEVEL`].
const FIRST_DESCENTS: usize = 1000;
const LAST_LEVEL: u32 = 11;

#[derive(Debug)]
pub struct Memetic {
    level: u32,
    /// Where the level's next window starts.
    next: usize,
    /// The first level that started from the best ordering found.
    content_since: u32,
    trial: Option<Trial>,
    rng: Generator,
}

/// The search of one window.
#[derive(Debug)]
struct Trial {
    around: Vec<Item>,
    window: Range<usize>,
    margins: Margins,
    population: Population,
    /// The window's least excess so far. `score` is that of the last member compared with it.
    excess: Cost,
    score: Cost,
}

impl Memetic {
    pub fn new(seed: u64, level: u32) -> Self {
        let rng = stream(seed, level.into());
        Self { level, next: 0, content_since: level, trial: None, rng }
    }

    pub fn level(&self) -> u32 {
        self.level
    }

    /// The number of completed levels since the last improvement.
    pub fn idle_levels(&self) -> u32 {
        self.level.saturating_sub(self.content_since)
    }

    /// Runs for about `budget`, and returns the work done. Improvements replace `best`.
    pub fn run(
        &mut self,
        margins: &Margins,
        best: &mut (Cost, Vec<Item>),
        budget: Work,
        stop: &Stop,
    ) -> Work {
        let (mut work, level) = (0, self.level);
        while work < budget && self.level == level && !stop.is_due() {
            let mut trial = self.trial.take().unwrap_or_else(|| self.next_trial(margins, &best.1));
            work += trial.population.breed(&mut self.rng, stop);
            let is_last = trial.population.is_finished() || work >= budget || stop.is_due();
            if let Some(order) = is_last.then(|| trial.gain()).flatten() {
                let mut search = InsertionSearch::new(margins);
                search.adopt(&order);
                search.descend(stop);
                work += 2 * margins.n().pow(2) as Work;
                if search.excess() < best.0 {
                    *best = (search.excess(), search.order().to_vec());
                    self.content_since = self.level + 1;
                }
            }
            if !trial.population.is_finished() {
                self.trial = Some(trial);
            } else if trial.window.end == margins.n() {
                (self.level, self.next) = (self.level.saturating_add(1), 0);
            } else {
                self.next += trial.window.len() / 2;
            }
        }
        work
    }

    fn next_trial(&self, margins: &Margins, order: &[Item]) -> Trial {
        let level = self.level.min(LAST_LEVEL);
        let width = (WINDOWS.start << (2 * level / 3)).min(WINDOWS.end).min(order.len());
        let start = self.next.min(order.len() - width);
        let window = start..start + width;
        let margins = margins.select(&order[window.clone()]);
        let population = Population::new(&margins, FIRST_DESCENTS << level);
        let excess = margins.excess(&margins.items().collect::<Vec<_>>());
        Trial { around: order.to_vec(), window, margins, population, excess, score: Cost::MIN }
    }
}

impl Trial {
    /// The full ordering with the best member in its window, if that is a new improvement.
    fn gain(&mut self) -> Option<Vec<Item>> {
        let member = self.population.best().filter(|member| member.score > self.score)?;
        self.score = member.score;
        let excess = self.margins.excess(&member.order);
        (excess < self.excess).then(|| {
            self.excess = excess;
            let (mut order, items) = (self.around.clone(), &self.around[self.window.clone()]);
            let window = member.order.iter().map(|&index| items[usize::from(index)]);
            order.splice(self.window.clone(), window);
            order
        })
    }
}
