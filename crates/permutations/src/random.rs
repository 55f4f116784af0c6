//! Seeded random streams.

use rand::{Rng, SeedableRng};

/// A fixed algorithm, so that a seed gives the same stream from one release to the next.
pub type Generator = rand::rngs::Xoshiro256PlusPlus;

/// The stream for one unit of work.
///
/// Streams belong to units of work, never to threads, so results do not depend on scheduling.
pub fn stream(seed: u64, unit: u64) -> Generator {
    Generator::seed_from_u64(Generator::seed_from_u64(seed).next_u64() ^ unit)
}
