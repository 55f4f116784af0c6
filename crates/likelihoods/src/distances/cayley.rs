//! Cayley's distance: the fewest swaps of any two items.

use stagewise_permutations::Stop;

use super::Metric;

/// Orderings with this few items left are merged if they are equal.
const MERGED: usize = 7;

/// Weighted orderings of `n` items, end to end.
#[derive(Debug, Clone)]
pub struct Cayley {
    n: usize,
    rows: Vec<u8>,
    weights: Vec<f64>,
    /// The swaps that made the orderings agree with the prefix, which they then leave out.
    paid: f64,
}

impl Cayley {
    /// For at least one item.
    pub fn new(n: usize, rows: Vec<u8>, weights: Vec<f64>) -> Self {
        Self { n, rows, weights, paid: 0.0 }
    }

    fn ballots(&self) -> impl Iterator<Item = (&[u8], f64)> {
        self.rows.chunks_exact(self.n.max(1)).zip(self.weights.iter().copied())
    }

    fn merged(self) -> Self {
        let mut slots = vec![usize::MAX; (1..=self.n).product()];
        let mut merged = Self { rows: Vec::new(), weights: Vec::new(), ..self };
        for (row, weight) in self.ballots() {
            let (mut rank, mut used) = (0, 0_u32);
            for (place, &item) in row.iter().enumerate() {
                rank = rank * (self.n - place) + usize::from(item)
                    - (used & ((1 << item) - 1)).count_ones() as usize;
                used |= 1 << item;
            }
            if slots[rank] == usize::MAX {
                slots[rank] = merged.weights.len();
                merged.rows.extend(row);
                merged.weights.push(0.0);
            }
            merged.weights[slots[rank]] += weight;
        }
        merged
    }
}

/// Passes each cycle of the permutation `next` to `found`.
fn for_cycles(n: usize, next: impl Fn(usize) -> usize, mut found: impl FnMut(&[usize])) {
    let (mut is_seen, mut cycle) = (vec![false; n], Vec::with_capacity(n));
    for start in 0..n {
        let mut place = start;
        while !std::mem::replace(&mut is_seen[place], true) {
            cycle.push(place);
            place = next(place);
        }
        if !cycle.is_empty() {
            found(&cycle);
            cycle.clear();
        }
    }
}

impl Metric for Cayley {
    type Prefix = Self;

    fn distance(ordering: &[u32]) -> u32 {
        let mut swaps = 0;
        for_cycles(
            ordering.len(),
            |place| ordering[place] as usize,
            |cycle| swaps += cycle.len() - 1,
        );
        swaps as u32
    }

    /// Swapping two places splits their cycle if they share one, and otherwise joins two.
    fn descend(&self, order: &mut Vec<u8>, slack: f64, stop: &Stop) -> f64 {
        let (n, total) = (self.n, self.weights.iter().sum::<f64>());
        loop {
            let (mut places, mut together, mut cost) = (vec![0; n], vec![0.0; n * n], 0.0);
            order.iter().enumerate().for_each(|(place, &item)| places[usize::from(item)] = place);
            let mut is_late = false;
            for (number, (row, weight)) in self.ballots().enumerate() {
                is_late |= number % 64 == 0 && stop.is_due();
                for_cycles(
                    n,
                    |place| places[usize::from(row[place])],
                    |cycle| {
                        cost += weight * (cycle.len() - 1) as f64;
                        for (index, &a) in cycle.iter().enumerate().take_while(|_| !is_late) {
                            cycle[..index].iter().for_each(|&b| together[a * n + b] += weight);
                        }
                    },
                );
            }
            let pairs = (0..n).flat_map(|a| (0..a).map(move |b| (a, b)));
            let gains = pairs
                .map(|(a, b)| (2.0 * (together[a * n + b] + together[b * n + a]) - total, a, b));
            match gains.max_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((gain, a, b)) if gain > slack && !is_late => order.swap(a, b),
                _ => return cost,
            }
        }
    }

    fn descent_work(&self) -> usize {
        self.rows.len() * self.n * (self.n / 4 + 5)
    }

    fn root(&self) -> Self {
        self.clone()
    }

    /// A swap mends at most two places, so half of those that no ordering can share bound the rest.
    fn extend(&self, prefix: &Self, _: &[u8], index: usize) -> (Self, f64, usize) {
        let (n, item) = (prefix.n - 1, index as u8);
        let mut next = Self {
            n,
            rows: Vec::with_capacity(prefix.rows.len()),
            weights: prefix.weights.clone(),
            paid: prefix.paid,
        };
        for (row, weight) in prefix.ballots() {
            next.paid += if row[0] == item { 0.0 } else { weight };
            let swapped = row[1..].iter().map(|&own| if own == item { row[0] } else { own });
            next.rows.extend(swapped.map(|own| if own == n as u8 { item } else { own }));
        }
        if (1..=MERGED).contains(&n) && 2 * next.weights.len() > (1..=n).product() {
            next = next.merged();
        }
        let mut counts = vec![0.0; n * n];
        for (row, weight) in next.ballots() {
            row.iter()
                .enumerate()
                .for_each(|(place, &own)| counts[place * n + usize::from(own)] += weight);
        }
        let unshared =
            |counts: &[f64]| counts.iter().sum::<f64>() - counts.iter().fold(0.0, |a, b| b.max(a));
        let bound = next.paid + counts.chunks_exact(n.max(1)).map(unshared).sum::<f64>() / 2.0;
        (next, bound, 3 * prefix.rows.len() + n * n)
    }
}
