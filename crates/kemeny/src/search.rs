//! The search over all components, which can be paused, checkpointed and distributed.

use std::sync::Mutex;

use rayon::prelude::*;
use stagewise_permutations::Stop;
use stagewise_permutations::random::stream;

use crate::checkpoint::PackedComponent;
use crate::component_search::ComponentSearch;
use crate::presolve::components::components;
use crate::{Item, Margins, Progress, Settings, Solution, Standing, TieBreak};

/// A checkpoint or a loan is malformed, or does not match this search.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the stored search does not fit the data")]
pub struct CheckpointMismatch;

/// The state of [`Method::Exact`](crate::Method) or [`Method::Local`](crate::Method).
#[derive(Debug)]
pub struct Search {
    /// In the order of the result.
    components: Vec<Vec<Item>>,
    /// One for each component of more than one item.
    pub(crate) searches: Vec<ComponentSearch>,
    /// The number of loans so far.
    pub(crate) loans: u64,
}

impl Search {
    /// Finds a first ordering.
    pub fn new(margins: &Margins, seed: u64, tie_break: &TieBreak, stop: &Stop) -> Self {
        let components = components(margins);
        let cyclic: Vec<_> = components.iter().filter(|items| items.len() > 1).collect();
        let search = |items: &&Vec<Item>| {
            let items = tie_break.sorted(items);
            ComponentSearch::new(
                margins,
                &items,
                stream(seed, tie_break.place(items[0]).into()),
                stop,
            )
        };
        let searches = cyclic.par_iter().map(search).collect();
        Self { components, searches, loans: 0 }
    }

    /// The state, as the body of a checkpoint (`docs/formats-and-limits.md`).
    pub fn save(&self) -> Vec<u8> {
        to_bytes(&self.searches.iter().map(ComponentSearch::pack).collect::<Vec<_>>())
    }

    /// What [`Self::save`] stored for the same margins. Its bounds are taken on trust.
    pub fn load(margins: &Margins, bytes: &[u8]) -> Result<Self, CheckpointMismatch> {
        let packed: Vec<PackedComponent> =
            postcard::from_bytes(bytes).or(Err(CheckpointMismatch))?;
        let components = components(margins);
        let cyclic: Vec<_> = components.iter().filter(|items| items.len() > 1).collect();
        let unpack =
            |(packed, items): (_, &&Vec<Item>)| ComponentSearch::unpack(packed, margins, items);
        let searches = (packed.len() == cyclic.len())
            .then(|| packed.into_iter().zip(&cyclic).map(unpack).collect::<Option<_>>());
        Ok(Self { searches: searches.flatten().ok_or(CheckpointMismatch)?, components, loans: 0 })
    }

    /// Works until no local work is left, or `stop` or `pause` is due. A pause waits for the
    /// current turn to finish, so it does not change the result.
    pub fn run(&mut self, settings: &Settings, stop: &Stop, pause: &Stop, progress: &Progress) {
        progress.begin(self.searches.iter().map(ComponentSearch::standing).collect());
        // Every component gets its root bound before any branches, so that one hard component
        // cannot use up the time limit and leave the others with only their first ordering.
        for roots_only in [true, false] {
            self.smallest_first(progress, |search, report| {
                while (search.tree.is_at_root() || !roots_only)
                    && search.advance(settings, stop, report)
                    && !pause.is_due()
                {}
            });
        }
        if let Some(proof_log) = settings.proof_log {
            proof_log.conclude(self.searches.iter().map(ComponentSearch::claim).collect());
        }
    }

    /// Whether a better ordering may still exist.
    pub fn is_open(&self) -> bool {
        self.searches.iter().any(|search| search.tree.is_open())
    }

    /// The number of open nodes that are not on loan.
    pub fn open_nodes(&self) -> usize {
        self.searches.iter().map(|search| search.tree.open_nodes()).sum()
    }

    /// The best ordering so far.
    pub fn solution(&self) -> Solution {
        let (mut order, mut searches) = (Vec::new(), self.searches.iter());
        for items in &self.components {
            match items[..] {
                [item] => order.push(item),
                _ => order.extend(searches.next().into_iter().flat_map(ComponentSearch::order)),
            }
        }
        Solution { order, standing: self.searches.iter().map(ComponentSearch::standing).sum() }
    }

    /// Distributes the components among the threads, smallest first.
    fn smallest_first(
        &mut self,
        progress: &Progress,
        work: impl Fn(&mut ComponentSearch, &(dyn Fn(Standing) + Sync)) + Sync,
    ) {
        let searches = self.searches.iter_mut().enumerate();
        let mut queue: Vec<_> = searches.filter(|(_, search)| search.tree.can_advance()).collect();
        queue.sort_by_key(|(_, search)| std::cmp::Reverse(search.size()));
        let workers = queue.len().min(rayon::current_num_threads());
        let queue = Mutex::new(queue);
        let next = || queue.lock().ok()?.pop();
        (0..workers).into_par_iter().for_each(|_| {
            while let Some((index, search)) = next() {
                work(search, &|standing| progress.update(index, standing));
            }
        });
    }
}

pub(crate) fn to_bytes(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("plain data of known lengths always fits a vector")
}
