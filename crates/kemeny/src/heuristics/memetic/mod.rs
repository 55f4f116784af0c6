//! A memetic search that can be run for any length of time.
//!
//! It breeds a population on each window of the best ordering in turn. The items outside a window
//! are all before it or all after it, so a gain within is a gain for the whole. Later levels
//! have wider windows and longer runs.

mod descent;
mod population;

use std::ops::Range;

use stagewise_permutations::Stop;
use stagewise_permutations::random::{Generator, stream};

use self::population::Population;
use crate::{Cost, InsertionSearch, Item, Margins, Work};

/// The items in a window, which double twice in three levels.
const WINDOWS: Range<usize> = 128..1024;

/// The descents on each window at the first level. They double up to the last.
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
    /// The window's least excess so far, and the worth of the last member that was held against it.
    excess: Cost,
    worth: Cost,
}

impl Memetic {
    pub fn new(seed: u64, level: u32) -> Self {
        let rng = stream(seed, level.into());
        Self { level, next: 0, content_since: level, trial: None, rng }
    }

    pub fn level(&self) -> u32 {
        self.level
    }

    /// The number of whole levels since the last gain.
    pub fn idle_levels(&self) -> u32 {
        self.level.saturating_sub(self.content_since)
    }

    /// Goes on for about `budget`, and returns the work done. Gains replace `best`.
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
        Trial { around: order.to_vec(), window, margins, population, excess, worth: Cost::MIN }
    }
}

impl Trial {
    /// The whole ordering with the best member in its window, if that is a new gain.
    fn gain(&mut self) -> Option<Vec<Item>> {
        let member = self.population.best().filter(|member| member.worth > self.worth)?;
        self.worth = member.worth;
        let excess = self.margins.excess(&member.order);
        (excess < self.excess).then(|| {
            self.excess = excess;
            let (mut order, items) = (self.around.clone(), &self.around[self.window.clone()]);
            let window = member.order.iter().map(|&at| items[usize::from(at)]);
            order.splice(self.window.clone(), window);
            order
        })
    }
}
