//! A Markov chain over matchings, in which rows displace each other.
//!
//! A random row gives up its column, and draws a new one in proportion to its balanced weights. A
//! row that this displaces draws next, until one takes a free column or stays single. Read
//! backwards, the same excursion undoes the move, and all the weights cancel from the Hastings
//! ratio but the skips of the column that is freed and of the one that is taken.

use rand::{Rng, RngExt};
use stagewise_permutations::random::Generator;
use stagewise_permutations::{Stop, Stopped, on_huge_pages};

use crate::NONE;
use crate::graph::Graph;

/// An option with a smaller probability would not be drawn in any run that can be waited for.
const NEGLIGIBLE: f64 = 1e-13;

/// Once the options outgrow the caches, the first steps of a batch of excursions are rehearsed side
/// by side. Their cache misses then overlap, and the real steps find their data.
const CACHED_OPTIONS: usize = 100_000;
const BATCH: usize = 64;
const REHEARSED: usize = 6;

const STEPS_PER_POLL: u64 = 1 << 16;

/// An option's index and its column, which is [`NONE`] for staying single.
#[derive(Debug, Clone, Copy, Default)]
pub struct Choice {
    pub option: u32,
    column: u32,
}

/// An option's entry in Walker's alias table of its row.
#[derive(Debug, Clone, Copy)]
struct Slot {
    threshold: u32,
    column: u32,
    alias: Choice,
}

/// The options of every row: its edges, and staying single.
#[derive(Debug)]
pub struct Kernel {
    /// The balanced weights of the options as edges, whose sources are the graph's. Staying single
    /// has the column and the source [`NONE`].
    pub options: Graph,
    slots: Vec<Slot>,
}

impl Kernel {
    /// For a balanced graph. The options of the matching `kept` stay, however light.
    pub fn new(balanced: &Graph, kept: &[u32]) -> Self {
        let singles = (0..).zip(&balanced.row_skips).map(|(row, &skip)| (row, NONE, skip, NONE));
        let all = balanced.edges().chain(singles);
        let matter = all.filter(|at| at.2 > NEGLIGIBLE || kept[at.0 as usize] == at.3);
        let options = Graph::new(balanced.row_skips.clone(), balanced.column_skips.clone(), matter);
        let whole = |(option, &column)| Slot {
            threshold: u32::MAX,
            column,
            alias: Choice { option, column },
        };
        let mut slots =
            on_huge_pages((0..options.heads.len() as u32).zip(&options.heads).map(whole));
        let (mut light, mut heavy) = (Vec::new(), Vec::new());
        for row in 0..options.rows() {
            for option in options.span(row) {
                let mass = options.weights[option] * options.span(row).len() as f64;
                if mass < 1.0 { &mut light } else { &mut heavy }.push((option, mass));
            }
            while let (Some((small, mass)), Some((large, more))) = (light.pop(), heavy.pop()) {
                slots[small].threshold = (mass * f64::from(u32::MAX)) as u32;
                slots[small].alias = Choice { option: large as u32, column: slots[large].column };
                let left = more + mass - 1.0;
                if left < 1.0 { &mut light } else { &mut heavy }.push((large, left));
            }
            light.clear();
            heavy.clear();
        }
        Self { options, slots }
    }

    /// The slot that the high half of some random bits picks.
    #[inline]
    fn slot(&self, row: u32, bits: u64) -> usize {
        let span = self.options.span(row as usize);
        span.start + (((bits >> 32) * span.len() as u64) >> 32) as usize
    }

    #[inline]
    fn draw(&self, row: u32, bits: u64) -> Choice {
        let option = self.slot(row, bits);
        let Slot { threshold, column, alias } = self.slots[option];
        let pick =
            |own, other| std::hint::select_unpredictable((bits as u32) < threshold, own, other);
        Choice { option: pick(option as u32, alias.option), column: pick(column, alias.column) }
    }
}

/// A matching that moves.
#[derive(Debug)]
pub struct Chain<'a> {
    kernel: &'a Kernel,
    pub own: Vec<Choice>,
    /// Each column's row, and beside it the balanced weight of leaving the column free.
    owners: Vec<(u32, f32)>,
    /// What the rows of the excursion had before.
    undo: Vec<(u32, Choice)>,
    rng: Generator,
    /// The draws made so far.
    pub steps: u64,
    polled: u64,
}

impl<'a> Chain<'a> {
    /// Starts from each row's option.
    pub fn new(kernel: &'a Kernel, options: &[u32], rng: Generator) -> Self {
        let choice =
            |&option: &u32| Choice { option, column: kernel.options.heads[option as usize] };
        let own = on_huge_pages(options.iter().map(choice));
        let mut owners =
            on_huge_pages(kernel.options.column_skips.iter().map(|&skip| (NONE, skip as f32)));
        for (row, choice) in (0..).zip(&own).filter(|(_, choice)| choice.column != NONE) {
            owners[choice.column as usize].0 = row;
        }
        Self { kernel, own, owners, undo: Vec::new(), rng, steps: 0, polled: 0 }
    }

    /// Makes `count` excursions, and rejects each that would need more than `longest` steps. Its
    /// reverse would too, so that keeps the balance.
    pub fn run(&mut self, count: usize, longest: usize, stop: &Stop) -> Result<(), Stopped> {
        let depth = if self.kernel.slots.len() > CACHED_OPTIONS { REHEARSED } else { 1 };
        let mut batch = [(0, [0; REHEARSED]); BATCH];
        for done in (0..count).step_by(BATCH) {
            let batch = &mut batch[..BATCH.min(count - done)];
            for (row, bits) in &mut *batch {
                *row = (((self.rng.next_u64() >> 32) * self.own.len() as u64) >> 32) as u32;
                bits[..depth].fill_with(|| self.rng.next_u64());
            }
            if depth > 1 {
                self.rehearse(batch);
            }
            for (row, bits) in &*batch {
                let choice = self.kernel.draw(*row, bits[0]);
                self.steps += 1;
                if choice.option != self.own[*row as usize].option {
                    self.excursion(*row, choice, &bits[..depth], longest);
                }
                if self.steps > self.polled + STEPS_PER_POLL {
                    self.polled = self.steps;
                    stop.check()?;
                }
            }
        }
        Ok(())
    }

    /// Reads what the excursions will probably read. Each loop that misses the cache has neither a
    /// branch nor a store that depends on what it reads, as either would make the misses queue.
    fn rehearse(&self, batch: &[(u32, [u64; REHEARSED])]) {
        let Self { kernel, own, owners, .. } = self;
        let (mut going, mut count, mut read) = ([(0, 0); BATCH], batch.len(), 0);
        going.iter_mut().zip(batch).enumerate().for_each(|(index, (at, own))| *at = (index, own.0));
        let (mut columns, last) = ([(0, 0); BATCH], owners.len() - 1);
        for step in 0..REHEARSED {
            for &(_, row) in &going[..count] {
                read ^= (kernel.options.span(row as usize).end as u32) ^ own[row as usize].column;
            }
            for &(index, row) in &going[..count] {
                read ^= kernel.slots[kernel.slot(row, batch[index].1[step])].threshold;
            }
            for (&(index, row), columns) in going[..count].iter().zip(&mut columns) {
                let drawn = kernel.draw(row, batch[index].1[step]);
                *columns = (own[row as usize].column as usize, drawn.column as usize);
            }
            for &(own, drawn) in &columns[..count] {
                read ^= owners[own.min(last)].0 ^ owners[drawn.min(last)].0;
            }
            let mut left = 0;
            for (place, &(own, drawn)) in columns[..count].iter().enumerate() {
                let owner = owners[drawn.min(last)].0;
                going[left] = (going[place].0, owner);
                left += usize::from((drawn <= last) & (owner != NONE) & (step > 0 || drawn != own));
            }
            count = left;
        }
        std::hint::black_box(read);
    }

    /// `bits` has the random numbers of the first steps.
    fn excursion(&mut self, mut row: u32, mut choice: Choice, bits: &[u64], longest: usize) {
        let freed = self.own[row as usize].column;
        self.set_owner(freed, NONE);
        self.undo.clear();
        let displaced = loop {
            self.undo.push((row, std::mem::replace(&mut self.own[row as usize], choice)));
            row = self.set_owner(choice.column, row);
            if row == NONE || self.undo.len() == longest {
                break row;
            }
            let next = bits.get(self.undo.len()).copied().unwrap_or_else(|| self.rng.next_u64());
            choice = self.kernel.draw(row, next);
        };
        self.steps += self.undo.len() as u64 - 1;
        let is_accepted = displaced == NONE
            && (choice.column == freed || {
                let taken = self.freedom(choice.column);
                self.rng.random::<f64>() * taken < self.freedom(freed)
            });
        if !is_accepted {
            self.set_owner(choice.column, displaced);
            // Backwards, each row's oldest choice is restored last.
            self.undo.iter().rev().for_each(|&(row, old)| self.own[row as usize] = old);
            for step in 0..self.undo.len() {
                let row = self.undo[step].0;
                self.set_owner(self.own[row as usize].column, row);
            }
        }
    }

    /// A row's own way to stay single counts as a column of weight 1.
    fn freedom(&self, column: u32) -> f64 {
        self.owners.get(column as usize).map_or(1.0, |owner| f64::from(owner.1))
    }

    /// Returns the column's former owner.
    #[inline]
    fn set_owner(&mut self, column: u32, row: u32) -> u32 {
        self.owners
            .get_mut(column as usize)
            .map_or(NONE, |owner| std::mem::replace(&mut owner.0, row))
    }
}
