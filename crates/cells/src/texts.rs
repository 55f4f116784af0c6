//! String interning: one id per distinct text.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

const HEAD: usize = 12;

/// A text's id, with its first bytes inline. A table of scores has millions of short texts, and
/// looking each up in the pool would cost two more cache misses.
struct Slot {
    head: [u8; HEAD],
    id: u32,
}

/// Texts numbered in order of first appearance. Text 0 is the empty one.
pub(crate) struct Texts {
    pub pool: String,
    pub bounds: Vec<usize>,
    slots: HashTable<Slot>,
    hasher: DefaultHashBuilder,
}

impl Texts {
    pub fn new() -> Self {
        let hasher = DefaultHashBuilder::default();
        Self { pool: String::new(), bounds: vec![0, 0], slots: HashTable::new(), hasher }
    }

    /// The id of a non-empty text, which is added if it is new.
    pub fn id(&mut self, text: &str) -> u32 {
        let Self { pool, bounds, slots, hasher } = self;
        // No UTF-8 text has the byte 0xFF, so a padded head is the whole text.
        let mut head = [0xFF; HEAD];
        let kept = text.len().min(HEAD);
        head[..kept].copy_from_slice(&text.as_bytes()[..kept]);
        let whole = |slot: &Slot| &pool[bounds[slot.id as usize]..bounds[slot.id as usize + 1]];
        let hash = hasher.hash_one(text);
        let is_same = |slot: &Slot| slot.head == head && (kept < HEAD || whole(slot) == text);
        if let Some(slot) = slots.find(hash, is_same) {
            return slot.id;
        }
        let id = bounds.len() as u32 - 1;
        slots.insert_unique(hash, Slot { head, id }, |slot| hasher.hash_one(whole(slot)));
        pool.push_str(text);
        bounds.push(pool.len());
        id
    }
}

#[cfg(test)]
mod tests {
    use super::Texts;

    #[test]
    fn texts_that_share_their_first_bytes_stay_apart() {
        let names: Vec<String> = (1..200).map(|length| "é".repeat(length)).collect();
        let mut texts = Texts::new();
        for _ in 0..2 {
            assert!(names.iter().map(|name| texts.id(name)).eq(1..200));
        }
    }
}
