//! The search of one strongly connected component.

use rand::Rng;
use stagewise_codes::Stop;
use stagewise_codes::random::{Generator, stream};

use crate::pairs::{Effort, Evaluator, Journal, Node, PartClaim, Tree, grid_bits};
use crate::{Cost, InsertionSearch, Item, Margins, Settings, Standing, heuristics};

const POLISHING_PASSES: usize = 50;
const NODES_BEFORE_KICKING: u64 = 30;

/// A component with its own item numbers, and the search over its orderings.
pub struct Part<'a> {
    /// The items, in the first incumbent's order. A place in this list is an item's number here.
    items: Vec<Item>,
    /// The margins among `items`, capped and divided by `unit`.
    margins: Margins,
    cap: Cost,
    unit: Cost,
    grid_bits: u32,
    tolerance: f64,
    journal: Option<&'a Journal>,
    root_seed: u64,
    tree: Tree,
    rng: Generator,
}

impl<'a> Part<'a> {
    /// Finds a first ordering of `component` by a short local search.
    pub fn new(all: &Margins, component: &[Item], settings: &Settings<'a>, stop: &Stop) -> Self {
        let mut rng = stream(settings.seed, component[0].into());
        let mut items = heuristics::borda(all, component);
        let mut margins = all.select(&items);
        let mut search = InsertionSearch::new(&margins);
        search.descend(stop);
        search.kick(items.len() / 2, &mut rng, stop);
        let (order, excess) = (search.order().to_vec(), search.excess());
        items = order.iter().map(|&item| items[usize::from(item)]).collect();
        margins = margins.select(&order);
        let cap = margins.cap(excess);
        let unit = margins.reduce();
        let root_seed = rng.next_u64();
        let root = Node::root(items.len(), root_seed);
        let tree = Tree::new(root, margins.items().collect(), excess / unit);
        Self {
            items,
            grid_bits: grid_bits(&margins),
            margins,
            cap,
            unit,
            tolerance: settings.tolerance,
            journal: settings.journal,
            root_seed,
            tree,
            rng,
        }
    }

    /// The number of items.
    pub fn size(&self) -> usize {
        self.items.len()
    }

    /// Evaluates one round of open nodes, and says whether to go on.
    pub fn advance(
        &mut self,
        effort: Effort,
        stop: &Stop,
        report: &(dyn Fn(Standing) + Sync),
    ) -> bool {
        if !self.tree.is_open() || stop.is_due() {
            return false;
        }
        let Self { ref margins, unit, grid_bits, tolerance, journal, .. } = *self;
        let evaluator = Evaluator { margins, grid_bits, tolerance, effort, stop, journal };
        // A large tree may never finish, so local search runs beside it for a better last answer.
        let is_large = self.tree.standing().nodes >= NODES_BEFORE_KICKING;
        let best = self.tree.order().to_vec();
        let ((), kicked) = rayon::join(
            || self.tree.advance(&evaluator, &|standing| report(in_units_of(unit, standing))),
            || is_large.then(|| kicked(margins, &best, &mut self.rng, stop)),
        );
        if let Some(search) = kicked {
            self.tree.offer(search.excess(), search.order());
        }
        report(self.standing());
        true
    }

    /// Runs a long local search from the best ordering, unless that is proved already.
    pub fn polish(&mut self, stop: &Stop, report: &dyn Fn(Standing)) {
        for _ in 0..POLISHING_PASSES {
            if !self.tree.is_open() || stop.is_due() {
                break;
            }
            let search = kicked(&self.margins, self.tree.order(), &mut self.rng, stop);
            self.tree.offer(search.excess(), search.order());
            report(self.standing());
        }
    }

    /// The standing, in the units of the whole problem.
    pub fn standing(&self) -> Standing {
        in_units_of(self.unit, self.tree.standing())
    }

    /// What the part's tree proves.
    pub fn claim(&self) -> PartClaim {
        let Self { cap, unit, root_seed, .. } = *self;
        let bound = self.tree.standing().bound;
        PartClaim { items: self.items.clone(), cap, unit, bound, root_seed }
    }

    /// The best ordering, in the item numbers of the whole problem.
    pub fn order(&self) -> Vec<Item> {
        self.tree.order().iter().map(|&item| self.items[usize::from(item)]).collect()
    }
}

fn in_units_of(unit: Cost, standing: Standing) -> Standing {
    Standing { excess: standing.excess * unit, bound: standing.bound * unit, ..standing }
}

/// One pass of iterated local search from `order`: two kicks for each item.
fn kicked<'a>(
    margins: &'a Margins,
    order: &[Item],
    rng: &mut Generator,
    stop: &Stop,
) -> InsertionSearch<'a> {
    let mut search = InsertionSearch::new(margins);
    search.adopt(order);
    search.kick(2 * order.len(), rng, stop);
    search
}
