//! Recording a search, and writing it as the steps of a certificate (`docs/certificates.md`).

use std::collections::HashMap;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::{SpooledTempFile, spooled_tempfile_in};

use super::bound::largest_multiplier;
use super::{Node, Triangle};
use crate::{Cost, Item};

/// A record longer than this moves from memory to a temporary file.
const BYTES_IN_MEMORY: usize = 32 << 20;

/// The multipliers of one bound.
#[derive(Debug, Default)]
pub(super) struct Cycles {
    pub triangles: Vec<Triangle>,
    pub n: usize,
    pub grid_bits: u32,
    /// What their bound can spare, in grid units.
    pub room: i128,
}

impl Cycles {
    /// The `scale` and `cycles` entries, with as few digits as the room allows.
    fn to_json(&self) -> Vec<u8> {
        let limit = largest_multiplier(self.n.max(1));
        let size = |triangle: &Triangle| triangle.multiplier.clamp(-limit, limit).abs();
        // Lowering a multiplier lowers any bound by at most as much.
        let loss = |bits: u32| -> i128 {
            self.triangles.iter().map(|at| i128::from(size(at) & ((1 << bits) - 1))).sum()
        };
        let affordable = self.room / (self.triangles.len() as i128 + 1);
        let mut dropped = affordable.max(1).ilog2().min(self.grid_bits);
        while dropped < self.grid_bits && loss(dropped + 1) <= self.room {
            dropped += 1;
        }
        let numbers = (self.triangles.iter()).filter(|at| size(at) >> dropped > 0).flat_map(|at| {
            let [i, j, k] = at.items.map(i64::from);
            let (second, third) = if at.multiplier > 0 { (j, k) } else { (k, j) };
            [i, second, third, size(at) >> dropped]
        });
        let scale = 1u64 << (self.grid_bits - dropped);
        let mut text = format!(r#""scale":{scale},"cycles":"#).into_bytes();
        push_list(&mut text, numbers);
        text
    }
}

/// What one visit to a node proved.
#[derive(Debug, Default)]
pub(super) struct Evidence {
    /// The best bound, or `None` if it is the latest.
    best: Option<Cycles>,
    bound: Cost,
    latest: Cycles,
    /// The pairs that the latest bound forced, and the pair branched on.
    pub split: Option<Split>,
}

type Split = (Vec<(Item, Item)>, Option<[Item; 2]>);

impl Evidence {
    /// For a node with every pair fixed, whose bound needs no multipliers.
    pub fn self_evident(bound: Cost) -> Self {
        Self { bound, ..Self::default() }
    }

    pub fn add(&mut self, bound: Cost, cycles: Cycles) {
        let earlier = std::mem::replace(&mut self.latest, cycles);
        if bound >= self.bound {
            (self.bound, self.best) = (bound, None);
        } else {
            self.best.get_or_insert(earlier);
        }
    }
}

/// The claim that no ordering of a part has an excess below `bound`, once its margins are limited
/// to `cap` and divided by `unit`.
#[derive(Debug)]
pub struct PartClaim {
    pub items: Vec<Item>,
    pub cap: Cost,
    pub unit: Cost,
    pub bound: Cost,
    pub root_seed: u64,
}

/// A node's place in the spool.
#[derive(Debug)]
struct Entry {
    bound: Cost,
    /// The multipliers that prove `bound`.
    closing: Range<u64>,
    /// The forced pairs and their multipliers; empty if there is no pair.
    fixing: Range<u64>,
    branch: Option<[Item; 2]>,
    children: Vec<u64>,
}

#[derive(Debug)]
struct Record {
    spool: SpooledTempFile,
    length: u64,
    entries: HashMap<u64, Entry>,
    claims: Vec<PartClaim>,
    /// The search goes on without its record, and the writing reports this.
    failure: Option<io::Error>,
}

/// The evidence of a search. Nodes arrive in any order, and are written depth first.
#[derive(Debug)]
pub struct Journal(Mutex<Record>);

impl Journal {
    /// An empty journal, which keeps a nameless file in `folder` once it grows large.
    pub fn new(folder: &Path) -> Self {
        let spool = spooled_tempfile_in(BYTES_IN_MEMORY, folder);
        let (entries, claims) = Default::default();
        Self(Mutex::new(Record { spool, length: 0, entries, claims, failure: None }))
    }

    pub(super) fn record(&self, node: &Node, evidence: Evidence, children: &[Node]) {
        let (forced, branch) = evidence.split.unwrap_or_default();
        let mut text = Vec::new();
        if !forced.is_empty() {
            text.extend(br#""pairs":"#);
            push_list(&mut text, forced.iter().flat_map(|&(a, b)| [a.into(), b.into()]));
            text.push(b',');
        }
        let mut closing_start = text.len();
        if !forced.is_empty() || evidence.best.is_none() {
            text.extend(evidence.latest.to_json());
        }
        let fixing_end = if forced.is_empty() { 0 } else { text.len() };
        if let Some(best) = evidence.best {
            closing_start = text.len();
            text.extend(best.to_json());
        }

        let mut record = self.lock();
        let start = record.length;
        record.length += text.len() as u64;
        if record.failure.is_none() {
            record.failure = record.spool.write_all(&text).err();
        }
        let entry = Entry {
            bound: evidence.bound,
            closing: start + closing_start as u64..record.length,
            fixing: start..start + fixing_end as u64,
            branch,
            children: children.iter().map(|child| child.seed).collect(),
        };
        record.entries.insert(node.seed, entry);
    }

    pub(crate) fn conclude(&self, claims: Vec<PartClaim>) {
        self.lock().claims = claims;
    }

    /// Writes each part and its steps, a line each. A node whose own bound meets its part's claim
    /// is closed there, whatever the search did below it.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let Record { spool, entries, claims, failure, .. } = &mut *self.lock();
        failure.take().map_or(Ok(()), Err)?;
        let mut text = Vec::new();
        let mut step = |out: &mut dyn Write, name: &str, span: &Range<u64>| {
            text.resize((span.end - span.start) as usize, 0);
            spool.seek(SeekFrom::Start(span.start))?;
            spool.read_exact(&mut text)?;
            write!(out, r#"{{"step":"{name}","#)?;
            out.write_all(&text)?;
            out.write_all(b"}\n")
        };
        for PartClaim { items, cap, unit, bound, root_seed } in claims.iter() {
            if *bound == 0 {
                continue;
            }
            let figures = format!(r#""cap":{cap},"unit":{unit},"bound":{bound}"#);
            let mut line = format!(r#"{{"step":"part",{figures},"items":"#).into_bytes();
            push_list(&mut line, items.iter().map(|&item| item.into()));
            out.write_all(&line)?;
            out.write_all(b"}\n")?;
            let mut pending = vec![*root_seed];
            while let Some(seed) = pending.pop() {
                let entry = entries.get(&seed).ok_or_else(|| io::Error::other("a node is lost"))?;
                if entry.bound >= *bound {
                    step(out, "close", &entry.closing)?;
                    continue;
                }
                if !entry.fixing.is_empty() {
                    step(out, "fix", &entry.fixing)?;
                }
                if let Some([a, b]) = entry.branch {
                    writeln!(out, r#"{{"step":"branch","pairs":"{a} {b}"}}"#)?;
                } else if entry.children.is_empty() {
                    // The forced pairs contradict each other.
                    writeln!(out, r#"{{"step":"close","scale":1,"cycles":""}}"#)?;
                }
                pending.extend(entry.children.iter().rev());
            }
        }
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One JSON string of numbers, which the checker parses three times as fast as an array.
fn push_list(text: &mut Vec<u8>, numbers: impl IntoIterator<Item = i64>) {
    let mut digits = itoa::Buffer::new();
    text.push(b'"');
    for number in numbers {
        text.extend(digits.format(number).as_bytes());
        text.push(b' ');
    }
    text.pop_if(|last| *last == b' ');
    text.push(b'"');
}
