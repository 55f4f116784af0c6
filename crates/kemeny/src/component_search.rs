//! The search of one strongly connected component: branch and cut beside a memetic heuristic.

use rand::Rng;
use stagewise_permutations::Stop;
use stagewise_permutations::random::Generator;

use crate::branch_and_cut::{ComponentClaim, Effort, Evaluator, Node, Tree, grid_bits};
use crate::checkpoint::PackedComponent;
use crate::heuristics::memetic::Memetic;
use crate::heuristics::one_pass::net_margins;
use crate::presolve::twins::twins;
use crate::{Cost, InsertionSearch, Item, Margins, Method, Settings, Standing, Work};

/// When the gap equals this many times the mean excess of a reversed pair, the memetic search gets
/// as much work as the tree. Its share grows with the square of the gap, within [`MEMETIC_SHARE`].
const EVEN_GAP: f64 = 50.0;
const MEMETIC_SHARE: (f64, f64) = (0.04, 16.0);

/// While a root's bound is rising, the gap is extrapolated over this many more turns.
const TURNS_FORESEEN: f64 = 10.0;

/// The most memetic work between two reports.
const WORK_PER_TURN: Work = 1_200_000_000;

/// [`Method::Local`] ends after this many levels without a gain, or this much work.
const IDLE_LEVELS: u32 = 4;
const LOCAL_WORK: Work = 20_000_000_000;

/// A component with its own item numbers, and the search over its orderings.
#[derive(Debug)]
pub struct ComponentSearch {
    /// Groups of twins, in the first incumbent's order. A group's index is its item number here.
    groups: Vec<Vec<Item>>,
    /// The margins among `groups`, capped and divided by `unit`.
    pub margins: Margins,
    cap: Cost,
    unit: Cost,
    grid_bits: u32,
    pub tree: Tree,
    memetic: Memetic,
    /// The work that the memetic search has been granted, and what it has done.
    granted: Work,
    spent: Work,
    /// The first incumbent's mean excess per reversed pair, computed on first use.
    pair_excess: Option<f64>,
}

impl ComponentSearch {
    /// Finds a first ordering of `component` by a short local search.
    pub fn new(all: &Margins, component: &[Item], mut rng: Generator, stop: &Stop) -> Self {
        let mut net = net_margins(all, component);
        net.sort_by_key(|&(_, net)| std::cmp::Reverse(net));
        let (items, net): (Vec<Item>, Vec<Cost>) = net.into_iter().unzip();
        let mut margins = all.select(&items);
        let mut groups = twins(&margins, &net);
        if groups.len() < items.len() {
            margins = margins.merge(&groups);
        }
        groups.iter_mut().flatten().for_each(|item| *item = items[usize::from(*item)]);
        let mut search = InsertionSearch::new(&margins);
        search.descend(stop);
        search.kick(groups.len() / 6, &mut rng, stop);
        let (order, excess) = (search.order(), search.excess());
        let groups =
            order.iter().map(|&group| std::mem::take(&mut groups[usize::from(group)])).collect();
        Self::of_groups(groups, margins.select(order), excess, rng.next_u64())
    }

    /// `excess` is that of the groups in their own order.
    fn of_groups(groups: Vec<Vec<Item>>, mut margins: Margins, excess: Cost, seed: u64) -> Self {
        let (cap, unit) = (margins.cap(excess), margins.reduce());
        let root = Node::root(groups.len(), seed);
        let tree = Tree::new(vec![root], margins.items().collect(), excess / unit);
        let (grid_bits, memetic) = (grid_bits(&margins), Memetic::new(seed, 0));
        let (granted, spent, pair_excess) = Default::default();
        Self { groups, margins, cap, unit, grid_bits, tree, memetic, granted, spent, pair_excess }
    }

    pub fn pack(&self) -> PackedComponent {
        let (groups, memetic_level) = (self.groups.clone(), self.memetic.level());
        PackedComponent { groups, memetic_level, tree: self.tree.pack() }
    }

    /// The stored search, if it matches `component`, whose items are in increasing order.
    pub fn unpack(packed: PackedComponent, all: &Margins, component: &[Item]) -> Option<Self> {
        let PackedComponent { groups, memetic_level, tree } = packed;
        let mut items = groups.concat();
        items.sort_unstable();
        let fits = items == component && groups.len() > 1 && !groups.contains(&Vec::new());
        let margins = fits.then(|| all.merge(&groups))?;
        let excess = margins.excess(&margins.items().collect::<Vec<_>>());
        let search = Self::of_groups(groups, margins, excess, 0);
        let tree = Tree::unpack(tree, &search.margins, None)?;
        let memetic = Memetic::new(tree.standing().nodes, memetic_level);
        Some(Self { tree, memetic, ..search })
    }

    /// The number of items, with twins counted once.
    pub fn size(&self) -> usize {
        self.groups.len()
    }

    /// Does one turn (a bounded amount of work), and returns whether there was any to do.
    pub fn advance(
        &mut self,
        settings: &Settings,
        stop: &Stop,
        report: &(dyn Fn(Standing) + Sync),
    ) -> bool {
        if !self.tree.can_advance() || stop.is_due() {
            return false;
        }
        let is_local = settings.method == Method::Local;
        let only_breeds = is_local && !self.tree.is_at_root();
        if only_breeds {
            if self.memetic.idle_levels() >= IDLE_LEVELS || self.spent >= LOCAL_WORK {
                return false;
            }
            self.granted = LOCAL_WORK;
        }
        let Self { ref margins, unit, grid_bits, .. } = *self;
        let Settings { tolerance, proof_log, .. } = *settings;
        let effort = if is_local { Effort::Brief } else { Effort::Full };
        let evaluator = Evaluator { margins, grid_bits, tolerance, effort, stop, proof_log };
        let before = self.tree.standing();
        let mut best = (before.excess, self.tree.order().to_vec());
        let budget = self.granted.saturating_sub(self.spent).min(WORK_PER_TURN);
        // The tree waits while the memetic search is owed more than a turn.
        let is_owed = self.granted > self.spent + WORK_PER_TURN;
        let mut branch = || match only_breeds || is_owed {
            true => 0,
            false => self.tree.advance(&evaluator, &|standing| report(in_units_of(unit, standing))),
        };
        let mut breed = || self.memetic.run(margins, &mut best, budget, stop);
        let (work, bred) =
            if budget == 0 { (branch(), 0) } else { rayon::join(branch, &mut breed) };
        self.tree.offer(best.0, &best.1);
        self.spent += bred;
        if self.tree.is_open() && work > 0 {
            self.granted += (work as f64 * self.memetic_share(before)) as Work;
        }
        report(self.standing());
        true
    }

    /// The memetic work granted per unit of tree work. It is larger when a proof is less likely.
    fn memetic_share(&mut self, before: Standing) -> f64 {
        let Self { margins, tree, .. } = self;
        let pair_excess = *self.pair_excess.get_or_insert_with(|| {
            let against = margins.items().flat_map(|item| &margins.row(item)[..item.into()]);
            let against = against.filter(|&&margin| margin > 0);
            against.clone().sum::<Cost>() as f64 / against.count() as f64
        });
        let now = tree.standing();
        let gap = (now.excess - now.bound) as f64;
        let rise = (now.bound - before.bound) as f64 * f64::from(u8::from(tree.is_at_root()));
        let lasting = (gap - TURNS_FORESEEN * rise).max(0.0);
        (lasting / pair_excess / EVEN_GAP).powi(2).clamp(MEMETIC_SHARE.0, MEMETIC_SHARE.1)
    }

    /// The standing, in the units of the whole problem.
    pub fn standing(&self) -> Standing {
        in_units_of(self.unit, self.tree.standing())
    }

    /// The lower bound that this component's tree proves, for the proof log.
    pub fn claim(&self) -> ComponentClaim {
        let (bound, root_seed) = (self.tree.standing().bound, self.tree.root_seed());
        ComponentClaim {
            groups: self.groups.clone(),
            cap: self.cap,
            unit: self.unit,
            bound,
            root_seed,
        }
    }

    /// The best ordering, in the item numbers of the whole problem.
    pub fn order(&self) -> impl Iterator<Item = Item> {
        self.tree.order().iter().flat_map(|&group| &self.groups[usize::from(group)]).copied()
    }
}

fn in_units_of(unit: Cost, standing: Standing) -> Standing {
    Standing { excess: standing.excess * unit, bound: standing.bound * unit, ..standing }
}
