//! The passes over a whole problem, in time that follows its arcs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use stagewise_permutations::random::Generator;
use stagewise_permutations::{Stop, strong_components};

use crate::large::{self, PackedLarge, PackedState};
use crate::piece::Piece;
use crate::problem::Majorities;
use crate::sparse::annealing::shuffled_ties;
use crate::sparse::arcs::{Arcs, ROWS_PER_TASK, places_in};
use crate::sparse::{resume, search};
use crate::width::in_narrowest;
use crate::{Cost, Index, Item, MAX_DENSE_ITEMS, Margins, Problem, Settings, TieBreak};

impl Majorities for Arcs {
    fn n(&self) -> usize {
        self.n()
    }

    fn margin(&self, a: Index, b: Index) -> Cost {
        self.get(a, b)
    }

    fn victories(&self, item: Index) -> usize {
        self.row(item).filter(|&(_, margin)| margin > 0).count()
    }

    fn is_beaten(&self, item: Index) -> bool {
        self.row(item).any(|(_, margin)| margin < 0)
    }

    fn select(&self, items: &[Index]) -> Margins {
        self.among(items).to_matrix()
    }

    fn excess(&self, order: &[Index]) -> Cost {
        self.excess_at(&places_in(order, self.n()))
    }

    fn renumbered(&self, order: &[Index]) -> Problem {
        Problem(Arc::new(self.among(order)))
    }

    fn shuffle_ties(&self, order: &mut [Index], rng: &mut Generator, stop: &Stop) {
        order.copy_from_slice(&shuffled_ties(self, order, rng, stop));
    }

    /// Arcs lead to the items that beat each one, so that the best component
    /// finishes first.
    fn components(&self) -> Vec<Vec<Index>> {
        let mut found = Vec::new();
        let beater = |item, index| self.entry(item, index).map(|at| (at.1 < 0).then_some(at.0));
        strong_components(self.n(), beater, |members| {
            found.push(members.to_vec());
        });
        found.iter_mut().for_each(|component| component.sort_unstable());
        found
    }

    fn net_margins(&self, items: &[Index]) -> Vec<(Index, Cost)> {
        let own = self.among(items);
        (0..)
            .zip(items)
            .map(|(row, &item)| (item, own.row(row).map(|entry| entry.1).sum()))
            .collect()
    }

    fn greedy(&self, items: &[Index], stop: &Stop) -> Vec<Index> {
        let own = self.among(items);
        let places = 0..items.len() as Index;
        let mut nets: Vec<Option<Cost>> =
            places.clone().map(|row| Some(own.row(row).map(|entry| entry.1).sum())).collect();
        let mut queue: BinaryHeap<_> = nets.iter().copied().zip(places.map(Reverse)).collect();
        let (mut order, mut is_stopped) = (Vec::with_capacity(items.len()), false);
        while let Some((net, Reverse(place))) = queue.pop() {
            // An entry whose net margin has changed since is out of date.
            if nets[place as usize].take_if(|now| Some(*now) == net).is_none() {
                continue;
            }
            order.push(items[place as usize]);
            is_stopped = is_stopped || (order.len() % ROWS_PER_TASK == 0 && stop.is_due());
            for (other, margin) in own.row(place).take_while(|_| !is_stopped) {
                if let Some(net) = &mut nets[other as usize] {
                    *net += margin;
                    queue.push((Some(*net), Reverse(other)));
                }
            }
        }
        order
    }

    /// Neighbours without a margin have been ruled out, which leaves few free moves to find.
    fn has_free_move(&self, _: &[Index], _: &Stop) -> bool {
        false
    }

    fn interleave(&self, tie_break: &TieBreak, order: &mut [Index], _: &Stop) {
        let given = places_in(order, self.n());
        let earlier = |item| {
            self.row(item)
                .filter(|&(other, _)| given[other as usize] < given[item as usize])
                .count()
        };
        let mut waits_for: Vec<usize> = (0..self.n() as Index).map(earlier).collect();
        let keyed = |item: Index| Reverse((tie_break.place(item), item));
        let mut ready: BinaryHeap<_> = order
            .iter()
            .filter(|&&item| waits_for[item as usize] == 0)
            .map(|&item| keyed(item))
            .collect();
        for slot in order {
            let Some(Reverse((_, item))) = ready.pop() else { break };
            *slot = item;
            for (other, _) in
                self.row(item).filter(|&(other, _)| given[other as usize] > given[item as usize])
            {
                waits_for[other as usize] -= 1;
                ready.extend((waits_for[other as usize] == 0).then(|| keyed(other)));
            }
        }
    }

    /// Interleaving has made the free moves that pass no opponent, which are nearly all.
    fn move_closer(&self, _: &TieBreak, _: &mut [Index], _: &Stop) {}

    fn search(
        self: Arc<Self>,
        items: &[Index],
        settings: &Settings,
        stop: &Stop,
    ) -> Box<dyn Piece> {
        let own = self.among(items);
        if settings.sizes.is_sparse(own.n(), own.count()) || own.n() > MAX_DENSE_ITEMS {
            return search(own, items.to_vec(), settings.seed);
        }
        let rows: Vec<Item> = (0..own.n() as Item).collect();
        in_narrowest!(own.largest(), T => large::search(Arc::new(own.to_matrix::<T>()), &rows, items, settings, stop))
    }

    fn resume(self: Arc<Self>, packed: PackedLarge) -> Option<Box<dyn Piece>> {
        let names = packed.groups.concat();
        let own = self.among(&names);
        match packed.state {
            PackedState::Sparse(state) => resume(own, names, state),
            PackedState::Dense(_) if own.n() > MAX_DENSE_ITEMS => None,
            PackedState::Dense(state) => {
                let mut rows = 0..own.n() as Item;
                let groups: Vec<Vec<Item>> = packed
                    .groups
                    .iter()
                    .map(|group| rows.by_ref().take(group.len()).collect())
                    .collect();
                in_narrowest!(own.largest(), T => state.unpack(&own.to_matrix::<T>(), &groups, packed.groups))
            }
        }
    }
}
