//! Checkpoints: the serialised form of a search, described in `docs/formats-and-limits.md`.

pub(crate) mod nodes;

use serde::{Deserialize, Serialize};

use crate::Item;
use crate::branch_and_cut::PackedTree;

/// The search of one component. A checkpoint is the postcard encoding of a list of these.
#[derive(Debug, Serialize, Deserialize)]
pub struct PackedComponent {
    pub groups: Vec<Vec<Item>>,
    pub memetic_level: u32,
    pub tree: PackedTree,
}
