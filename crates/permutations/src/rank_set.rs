//! A set of integers with rank and select queries, for encoding and decoding permutations.

/// A subset of `0..n`: one bit per member, and a Fenwick tree over the words. Up to 64 members it
/// is a single word, and for a million it still fits the second-level cache.
#[derive(Debug, Clone)]
pub struct RankSet {
    words: Vec<u64>,
    /// Entry `w`, from 1, counts the members in the `lowbit(w)` words that end before word `w`.
    tree: Vec<u32>,
}

impl RankSet {
    /// Holds `0..n`. The spare bits of the last word are set too, which affects no rank below `n`.
    pub fn full(n: usize) -> Self {
        let words = n.div_ceil(64);
        let tree = (0..words).map(|word| 64 * lowbit(word) as u32).collect();
        Self { words: vec![u64::MAX; words], tree }
    }

    /// Removes a member, and returns the number of smaller ones. O(log n).
    pub fn take(&mut self, member: u32) -> u32 {
        let (mut word, bit) = (member as usize / 64, 1u64 << (member % 64));
        let mut smaller = (self.words[word] & (bit - 1)).count_ones();
        self.toggle(member, u32::MAX);
        while word > 0 {
            smaller += self.tree[word];
            word -= lowbit(word);
        }
        smaller
    }

    /// Removes and returns the member that has `rank` smaller ones. O(log n).
    pub fn take_nth(&mut self, mut rank: u32) -> u32 {
        let mut word = 0;
        for step in (0..=self.tree.len().ilog2()).rev().map(|level| 1 << level) {
            if let Some(&count) = self.tree.get(word + step).filter(|&&count| count <= rank) {
                word += step;
                rank -= count;
            }
        }
        let bits = (0..rank).fold(self.words[word], |bits, _| bits & (bits - 1));
        let member = 64 * word as u32 + bits.trailing_zeros();
        self.toggle(member, u32::MAX);
        member
    }

    /// Puts back the members taken, in time proportional to their number and not to the set's size.
    pub fn restore(&mut self, taken: &[u32]) {
        if let [only] = &mut self.words[..] {
            *only = u64::MAX;
        } else {
            taken.iter().for_each(|&member| self.toggle(member, 1));
        }
    }

    fn toggle(&mut self, member: u32, wrapping_change: u32) {
        let word = member as usize / 64;
        self.words[word] ^= 1 << (member % 64);
        let mut node = word + 1;
        while let Some(count) = self.tree.get_mut(node) {
            *count = count.wrapping_add(wrapping_change);
            node += lowbit(node);
        }
    }
}

fn lowbit(value: usize) -> usize {
    value & value.wrapping_neg()
}
