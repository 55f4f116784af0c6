//! The multipliers and fixed pairs from one visit to a node, encoded for the proof log.

use std::ops::Range;

use crate::branch_and_cut::Triangle;
use crate::branch_and_cut::cuts::ladder::Ladders;
use crate::branch_and_cut::lp::lower_bound::largest_multiplier;
use crate::{Cost, Item};

/// The multipliers of one bound.
#[derive(Debug, Default)]
pub struct Cycles {
    pub triangles: Vec<Triangle>,
    pub ladders: Ladders,
    /// A root's steps list the ladder pool in full, and the steps below it refer to that list.
    pub is_root: bool,
    pub n: usize,
    pub grid_bits: u32,
    /// How far the bound may fall without weakening the step, in grid units.
    pub room: i128,
}

impl Cycles {
    fn has_rungs(&self) -> bool {
        self.is_root && !self.ladders.pool.is_empty()
    }

    /// Appends the JSON fields, with the multipliers rounded down as coarsely as `room` allows.
    fn push_to(&self, text: &mut Vec<u8>) {
        let limit = largest_multiplier(self.n.max(1));
        let size = |triangle: &Triangle| triangle.multiplier.clamp(-limit, limit).abs();
        // Rounding a multiplier down by `d` lowers the bound by at most `d` for a triangle, and
        // `d * (rungs + 1)` for a ladder.
        let counted = || {
            let ladders = self.ladders.in_use();
            (self.triangles.iter().map(|triangle| (size(triangle), 1)))
                .chain(ladders.map(|(ladder, size)| (size, ladder.rungs().len() as i128 + 1)))
        };
        let loss = |bits: u32| -> i128 {
            counted().map(|(size, count)| i128::from(size & ((1 << bits) - 1)) * count).sum()
        };
        let affordable = self.room / (counted().map(|(_, count)| count).sum::<i128>() + 1);
        let mut dropped = affordable.max(1).ilog2().min(self.grid_bits);
        while dropped < self.grid_bits && loss(dropped + 1) <= self.room {
            dropped += 1;
        }

        let scale = 1u64 << (self.grid_bits - dropped);
        text.extend(format!(r#""scale":{scale},"cycles":"#).as_bytes());
        let cycles = (self.triangles.iter())
            .filter(|triangle| size(triangle) >> dropped > 0)
            .flat_map(|triangle| {
                let [i, j, k] = triangle.items.map(i64::from);
                let (second, third) = if triangle.multiplier > 0 { (j, k) } else { (k, j) };
                [i, second, third, size(triangle) >> dropped]
            });
        push_list(text, cycles);
        if self.has_rungs() {
            text.extend(br#","rungs":"#);
            let rungs = (0..).zip(&*self.ladders.pool).flat_map(|(number, ladder)| {
                ladder.rungs().iter().flat_map(move |rung| {
                    let [a, b, c] = rung.cycle.map(i64::from);
                    [a, b, c, rung.repeats.into(), number]
                })
            });
            push_list(text, rungs);
        }
        if !self.ladders.multipliers.is_empty() {
            text.extend(br#","ladders":"#);
            let ladders = self.ladders.multipliers.iter();
            let ladders = ladders.map(|&(number, size)| [number.into(), size >> dropped]);
            push_list(text, ladders.filter(|&[_, size]| size > 0).flatten());
        }
    }
}

/// The bounds of one visit, and how it ended.
#[derive(Debug, Default)]
pub struct Evidence {
    /// The multipliers of the best bound, or `None` if they are the latest.
    best: Option<Cycles>,
    pub bound: Cost,
    latest: Cycles,
    /// The pairs that the latest bound forced, and the pair branched on.
    pub split: Option<Split>,
}

type Split = (Vec<(Item, Item)>, Option<[Item; 2]>);

/// The JSON fields of a node's "close" and "fix" steps, as ranges of `text` that may overlap.
#[derive(Debug)]
pub struct Steps {
    pub text: Vec<u8>,
    pub closing: Range<usize>,
    pub fixing: Range<usize>,
    pub branch: Option<[Item; 2]>,
}

impl Evidence {
    /// For a node with every pair fixed, whose bound needs no multipliers.
    pub fn self_evident(bound: Cost) -> Self {
        Self { bound, ..Self::default() }
    }

    pub fn add(&mut self, bound: Cost, cycles: Cycles) {
        let earlier = std::mem::replace(&mut self.latest, cycles);
        if bound >= self.bound {
            (self.bound, self.best) = (bound, None);
        } else {
            self.best.get_or_insert(earlier);
        }
    }

    pub fn steps(&self) -> Steps {
        let (mut text, mut latest) = (Vec::new(), None);
        let push = |text: &mut Vec<u8>, cycles: &Cycles| {
            let start = text.len();
            cycles.push_to(text);
            start..text.len()
        };
        if let Some((forced, _)) = &self.split
            && (!forced.is_empty() || self.latest.has_rungs())
        {
            text.extend(br#""pairs":"#);
            push_list(&mut text, forced.iter().flat_map(|&(a, b)| [a.into(), b.into()]));
            text.push(b',');
            latest = Some(push(&mut text, &self.latest));
        }
        let fixing = 0..text.len();
        let closing = match &self.best {
            Some(best) => push(&mut text, best),
            None => latest.unwrap_or_else(|| push(&mut text, &self.latest)),
        };
        Steps { text, closing, fixing, branch: self.split.as_ref().and_then(|split| split.1) }
    }
}

/// One JSON string of numbers, which the checker parses three times as fast as an array.
pub fn push_list(text: &mut Vec<u8>, numbers: impl IntoIterator<Item = i64>) {
    let mut digits = itoa::Buffer::new();
    text.push(b'"');
    for number in numbers {
        text.extend(digits.format(number).as_bytes());
        text.push(b' ');
    }
    text.pop_if(|last| *last == b' ');
    text.push(b'"');
}
