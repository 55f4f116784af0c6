//! Ulam's distance: the fewest moves of one item, which leave a longest common subsequence alone.

use multiversion::multiversion;
use stagewise_permutations::Stop;

use super::Metric;

/// The places of up to 128 items.
type Places = u128;

/// For each item, its place on each weighted ballot.
#[derive(Debug, Clone)]
pub struct Ulam {
    places: Vec<Vec<u8>>,
    weights: Vec<f64>,
}

/// Patience sorting. `tails` has the least last place of a rising subsequence of each length.
#[inline(always)]
fn dealt(tails: Places, place: u8) -> Places {
    let above = tails >> place << place;
    tails ^ (above & above.wrapping_neg()) | 1 << place
}

/// The longest rising subsequence that ends below a place.
#[inline(always)]
fn longest_below(tails: Places, place: u8) -> u32 {
    (tails & ((1 << place) - 1)).count_ones()
}

impl Ulam {
    /// From orderings of up to 128 items, end to end.
    pub fn new(n: usize, rows: &[u8], weights: Vec<f64>) -> Self {
        let mut places = vec![vec![0; weights.len()]; n];
        for (ballot, row) in rows.chunks_exact(n).enumerate() {
            (0..).zip(row).for_each(|(place, &item)| places[usize::from(item)][ballot] = place);
        }
        Self { places, weights }
    }
}

/// The total distance with `item` at each place among the `others`.
#[multiversion(targets("x86_64+popcnt+bmi1+bmi2"))]
fn costs_by_place(ulam: &Ulam, others: &[u8], item: u8) -> Vec<f64> {
    let n = others.len() + 1;
    let (mut costs, mut through) = (vec![0.0; n], vec![0; n]);
    for (ballot, weight) in ulam.weights.iter().enumerate() {
        let place = |item: u8| ulam.places[usize::from(item)][ballot];
        let mirrored = |item: u8| (n - 1) as u8 - place(item);
        let (mut forward, mut backward) = (0, 0);
        through.fill(1);
        for (index, (&early, &late)) in others.iter().zip(others.iter().rev()).enumerate() {
            (forward, backward) = (dealt(forward, place(early)), dealt(backward, mirrored(late)));
            through[index + 1] += longest_below(forward, place(item));
            through[n - 2 - index] += longest_below(backward, mirrored(item));
        }
        for (cost, &through) in costs.iter_mut().zip(&through) {
            *cost += weight * f64::from(n as u32 - through.max(forward.count_ones()));
        }
    }
    costs
}

/// Appends an item to each ballot's tails and places left. Also returns the total distance if
/// each ballot could order the rest as it liked.
#[multiversion(targets("x86_64+popcnt+bmi1+bmi2"))]
fn appended(ulam: &Ulam, prefix: &[(Places, Places)], item: u8) -> (Vec<(Places, Places)>, f64) {
    let (mut next, mut bound) = (Vec::with_capacity(prefix.len()), 0.0);
    for ((&(tails, left), &place), weight) in
        prefix.iter().zip(&ulam.places[usize::from(item)]).zip(&ulam.weights)
    {
        let (tails, left) = (dealt(tails, place), left ^ 1 << place);
        // The subsequence changes from the prefix to the rest just below one of the places left.
        let (mut longest, mut rest) = (tails.count_ones(), left);
        while rest != 0 {
            longest = longest.max((tails & (rest ^ (rest - 1))).count_ones() + rest.count_ones());
            rest &= rest - 1;
        }
        bound += weight * f64::from(ulam.places.len() as u32 - longest);
        next.push((tails, left));
    }
    (next, bound)
}

impl Metric for Ulam {
    type Prefix = Vec<(Places, Places)>;

    fn distance(ordering: &[u32]) -> u32 {
        ordering.len() as u32
            - ordering.iter().fold(0, |tails, &item| dealt(tails, item as u8)).count_ones()
    }

    fn descend(&self, order: &mut Vec<u8>, slack: f64, stop: &Stop) -> f64 {
        let (n, mut unmoved, mut from) = (order.len(), 0, 0);
        loop {
            let item = order.remove(from);
            let costs = costs_by_place(self, order, item);
            let to = (0..n)
                .fold(from, |best, to| if costs[to] < costs[best] - slack { to } else { best });
            order.insert(to, item);
            (unmoved, from) = (if to == from { unmoved + 1 } else { 0 }, (from + 1) % n);
            if unmoved == n || stop.is_due() {
                return costs[to];
            }
        }
    }

    fn descent_work(&self) -> usize {
        50 * self.weights.len() * self.places.len().pow(2)
    }

    fn root(&self) -> Self::Prefix {
        vec![(0, Places::MAX >> (128 - self.places.len())); self.weights.len()]
    }

    fn extend(
        &self,
        prefix: &Self::Prefix,
        left: &[u8],
        index: usize,
    ) -> (Self::Prefix, f64, usize) {
        let (next, bound) = appended(self, prefix, left[index]);
        (next, bound, 2 * (left.len() + 2) * prefix.len())
    }
}
