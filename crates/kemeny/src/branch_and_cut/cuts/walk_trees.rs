//! Short odd closed walks in a graph of pairs, found from shortest-path trees.

/// In the units of [`Link::length`].
const LONGEST_WALK: u8 = 90;

/// The most new ladders through one pair, which spreads them over the problem.
pub const LADDERS_PER_PAIR: u8 = 2;

#[derive(Debug, Clone, Copy)]
pub struct Link {
    pub to: u32,
    pub length: u8,
    pub is_odd: bool,
}

/// A pair's label in the current shortest-path tree.
#[derive(Debug, Clone, Copy)]
struct Label {
    distance: u8,
    is_odd: bool,
    is_done: bool,
    parent: u32,
}

const UNREACHED: Label = Label { distance: u8::MAX, is_odd: false, is_done: false, parent: 0 };

/// The pairs that one tree reached, and the odd closed walks found in it.
pub struct Grown {
    pub reached: Vec<usize>,
    /// The shortest first.
    pub walks: Vec<Vec<u32>>,
}

/// Scratch space for growing one tree at a time.
#[derive(Clone)]
pub struct Grower {
    labels: Vec<Label>,
    /// The pairs to visit, by their distance.
    buckets: Vec<Vec<u32>>,
    uses: Vec<u8>,
}

impl Grower {
    pub fn new(pairs: usize) -> Self {
        let buckets = vec![Vec::new(); usize::from(LONGEST_WALK / 2)];
        Self { labels: vec![UNREACHED; pairs], buckets, uses: vec![0; pairs] }
    }

    /// Dijkstra's algorithm from `root`, over the pairs whose `uses` are below
    /// [`LADDERS_PER_PAIR`].
    pub fn grow(&mut self, root: usize, links: &[Vec<Link>], uses: &[u8]) -> Grown {
        let Self { labels, buckets, uses: own_uses } = self;
        let (mut reached, mut closing) = (Vec::new(), Vec::new());
        labels[root].distance = 0;
        buckets[0].push(root as u32);
        for distance in 0..LONGEST_WALK / 2 {
            while let Some(pair) = buckets[usize::from(distance)].pop() {
                let label = labels[pair as usize];
                if label.is_done {
                    continue;
                }
                (labels[pair as usize].is_done, own_uses[pair as usize]) =
                    (true, uses[pair as usize]);
                reached.push(pair as usize);
                for link in &links[pair as usize] {
                    let (far, is_odd) = (distance + link.length, label.is_odd ^ link.is_odd);
                    let other = &mut labels[link.to as usize];
                    let walk = far.saturating_add(other.distance);
                    if other.is_done & (is_odd != other.is_odd) & (walk < LONGEST_WALK) {
                        closing.push((walk, pair, link.to));
                    } else if far < other.distance.min(LONGEST_WALK / 2)
                        && uses[link.to as usize] < LADDERS_PER_PAIR
                    {
                        *other = Label { distance: far, is_odd, is_done: false, parent: pair };
                        buckets[usize::from(far)].push(link.to);
                    }
                }
            }
        }
        closing.sort_unstable();
        let take = |(_, a, b)| {
            let walk =
                closed_walk(labels, a, b, |pair| own_uses[pair as usize] < LADDERS_PER_PAIR)?;
            walk.iter().for_each(|&pair| own_uses[pair as usize] += 1);
            Some(walk)
        };
        let walks = closing.into_iter().filter_map(take).collect();
        reached.iter().for_each(|&pair| labels[pair] = UNREACHED);
        Grown { reached, walks }
    }
}

/// The pairs on the tree's path from `a` to `b`, if all satisfy `has_room`.
fn closed_walk(
    labels: &[Label],
    a: u32,
    b: u32,
    has_room: impl Fn(u32) -> bool,
) -> Option<Vec<u32>> {
    let (mut ends, mut sides) = ([a, b], [Vec::new(), Vec::new()]);
    while has_room(ends[0]) && has_room(ends[1]) {
        let [a, b] = ends.map(|pair| labels[pair as usize]);
        if ends[0] == ends[1] {
            let [up, down] = sides;
            return Some(up.into_iter().chain([ends[0]]).chain(down.into_iter().rev()).collect());
        }
        let deeper = usize::from(b.distance >= a.distance);
        sides[deeper].push(std::mem::replace(&mut ends[deeper], [a, b][deeper].parent));
    }
    None
}
