//! A population of local optima, evolved for a fixed number of generations.
//!
//! Survivors must keep a minimum distance from each other, which shrinks to zero by the last
//! generation (Lugo, Segura and Miranda, 2022). So the search explores first and converges on time.

use std::cmp::Reverse;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use rayon::prelude::*;
use stagewise_permutations::Stop;
use stagewise_permutations::random::{Generator, stream};

use crate::heuristics::memetic::descent::{Member, Tiles};
use crate::{Item, Margins, Work};

/// The minimum distance starts at this fraction of the mean between random local optima.
const FIRST_DISTANCE: f64 = 0.6;

/// Random moves in each child. Without them, parents that are alike give nothing new.
const MUTATIONS: usize = 1;

/// A child takes up to this share of the places from its second parent.
const WIDEST_STRETCH: f64 = 0.65;

#[derive(Debug)]
pub struct Population {
    tiles: Tiles,
    size: usize,
    generation: usize,
    generations: usize,
    first_distance: f64,
    /// The best comes first.
    members: Vec<Member>,
}

impl Population {
    /// A population that finishes after about `descents` descents. The identity ordering, which is
    /// the incumbent, joins it late in the run.
    pub fn new(margins: &Margins, descents: usize) -> Self {
        let size = (descents.isqrt() / 4).clamp(12, 64);
        let (tiles, generations) = (Tiles::new(margins), descents / size);
        Self { tiles, size, generation: 0, generations, first_distance: 0.0, members: Vec::new() }
    }

    pub fn is_finished(&self) -> bool {
        self.generation >= self.generations
    }

    pub fn best(&self) -> Option<&Member> {
        self.members.first()
    }

    /// Breeds one generation, unless it is stopped.
    pub fn breed(&mut self, rng: &mut Generator, stop: &Stop) -> Work {
        let seed = rng.next_u64();
        // The incumbent would take over a young population, and can only help an old one.
        let admits_known = self.generation == self.generations * 3 / 4;
        let child = |number: usize| {
            let mut rng = stream(seed, number as u64);
            let mut order: Vec<Item> = (0..self.tiles.n() as Item).collect();
            if self.members.is_empty() {
                order.shuffle(&mut rng);
            } else if !(admits_known && number == 0) {
                order = self.offspring(&mut rng);
            }
            (!stop.is_due()).then(|| self.tiles.descend(order))
        };
        let children: Option<Vec<_>> = (0..self.size).into_par_iter().map(child).collect();
        let Some(children) = children else { return 0 };
        let (children, work): (Vec<Member>, Vec<Work>) = children.into_iter().unzip();
        if self.members.is_empty() {
            let sum: f64 = children.windows(2).map(|two| f64::from(two[0].distance(&two[1]))).sum();
            self.first_distance = FIRST_DISTANCE * sum / (self.size - 1) as f64;
        }
        self.select(children);
        self.generation += 1;
        work.iter().sum::<Work>() + (self.size.pow(2) * self.tiles.n() / 4) as Work
    }

    /// Crossover: the items in a stretch of one parent are sorted by their places there, and the
    /// rest by their places in the other. It gets twice as close to the optimum as cycle crossover
    /// does in the same time.
    fn offspring(&self, rng: &mut Generator) -> Vec<Item> {
        let mut better_of_two = |among| rng.random_range(0..among).min(rng.random_range(0..among));
        let (first, second): (usize, usize) =
            (better_of_two(self.size), better_of_two(self.size - 1));
        let [a, b] =
            [first, second + usize::from(second >= first)].map(|index| &self.members[index]);
        let mut order = a.order.clone();
        let middle = rng.random_range(0..order.len());
        let reach = (order.len() as f64 * WIDEST_STRETCH / 2.0 * rng.random::<f64>()) as usize;
        order.sort_by_key(|&item| {
            let [in_a, in_b] = [a, b].map(|parent| parent.place[usize::from(item)]);
            if middle.abs_diff(in_b.into()) <= reach { in_b } else { in_a }
        });
        for _ in 0..MUTATIONS {
            let item = order.remove(rng.random_range(0..order.len()));
            order.insert(rng.random_range(0..=order.len()), item);
        }
        order
    }

    /// Keeps the best candidates that are far enough apart, then fills up with the most distant.
    fn select(&mut self, mut candidates: Vec<Member>) {
        let left = 1.0 - self.generation as f64 / self.generations as f64;
        let enough = (self.first_distance * left) as u32 + 1;
        candidates.append(&mut self.members);
        candidates.sort_by_key(|member| Reverse(member.score));
        // Each candidate's least distance from the survivors that it has been compared with, and
        // their number. Most candidates are ruled out by an early one.
        let mut nearest = vec![(u32::MAX, 0); candidates.len()];
        let mut chosen: Vec<usize> = Vec::with_capacity(self.size);
        let mut next = 0;
        while chosen.len() < self.size {
            let is_first_pass = next < candidates.len();
            let farthest =
                || (0..nearest.len()).max_by_key(|&index| (nearest[index].0, Reverse(index)));
            let index = if is_first_pass { next } else { farthest().unwrap_or(0) };
            next += 1;
            let (distance, compared) = &mut nearest[index];
            let least = if is_first_pass { enough } else { *distance };
            while *distance >= least && *compared < chosen.len() {
                *distance =
                    candidates[index].distance(&candidates[chosen[*compared]]).min(*distance);
                *compared += 1;
            }
            if *distance >= least {
                *distance = 0;
                chosen.push(index);
            }
        }
        self.members = chosen.into_iter().map(|index| candidates[index].clone()).collect();
    }
}
