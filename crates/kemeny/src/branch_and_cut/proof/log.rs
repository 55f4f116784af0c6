//! The proof log: a record of the search, written out as a certificate (`docs/proofs.md`).

use std::collections::HashMap;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::{SpooledTempFile, spooled_tempfile_in};

use crate::branch_and_cut::Node;
use crate::branch_and_cut::proof::evidence::{Evidence, Steps, push_list};
use crate::{Cost, Index, Item};

/// A log longer than this moves from memory to a temporary file.
const BYTES_IN_MEMORY: usize = 32 << 20;

/// The claim that no ordering of a component has an excess below `bound`, once its margins are
/// limited to `cap` and divided by `unit`. The certificate calls this step "part".
#[derive(Debug, Clone)]
pub struct ComponentClaim {
    /// Twins, each group of which the search takes as one item.
    pub groups: Vec<Vec<Index>>,
    pub cap: Cost,
    pub unit: Cost,
    pub bound: Cost,
    pub proof: Proof,
}

#[derive(Debug, Clone)]
pub enum Proof {
    /// The logged tree whose root has this seed.
    Tree(u64),
    Split(Split),
}

/// Cycles whose multipliers come off the margins, and claims about what is left of those.
#[derive(Debug, Clone, Default)]
pub struct Split {
    /// Multipliers, and the parts' margins, are in units of one over this.
    pub scale: Cost,
    /// The cycles' items end to end, and each cycle's length and multiplier.
    pub items: Vec<Index>,
    pub cycles: Vec<(u32, Cost)>,
    pub parts: Vec<ComponentClaim>,
}

/// The most cycles on one line of a certificate, which bounds the checker's memory.
const CYCLES_PER_LINE: usize = 1 << 18;

impl Split {
    /// Adds a cycle in which each item beats the next, and the last beats the first.
    pub fn push(&mut self, items: impl IntoIterator<Item = Index>, multiplier: Cost) {
        let before = self.items.len();
        self.items.extend(items);
        self.cycles.push(((self.items.len() - before) as u32, multiplier));
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (scale, parts) = (self.scale, self.parts.iter().filter(|part| part.bound > 0).count());
        let lines = self.cycles.len().div_ceil(CYCLES_PER_LINE);
        writeln!(out, r#"{{"step":"split","scale":{scale},"lines":{lines},"parts":{parts}}}"#)?;
        let mut items = self.items.iter();
        for cycles in self.cycles.chunks(CYCLES_PER_LINE) {
            let mut line = br#"{"step":"cycles","sizes":"#.to_vec();
            push_list(&mut line, cycles.iter().flat_map(|&(length, size)| [length.into(), size]));
            line.extend(br#","items":"#);
            let count = cycles.iter().map(|&(length, _)| length as usize).sum();
            push_list(&mut line, items.by_ref().take(count).map(|&item| item.into()));
            line.extend(b"}\n");
            out.write_all(&line)?;
        }
        Ok(())
    }
}

/// One node of the log. The ranges are byte offsets into the spool.
#[derive(Debug)]
struct Entry {
    bound: Cost,
    /// The multipliers that prove `bound`.
    closing: Range<u64>,
    /// The forced pairs and their multipliers; empty if the step is not needed.
    fixing: Range<u64>,
    branch: Option<[Item; 2]>,
    children: Vec<u64>,
}

#[derive(Debug)]
struct Record {
    spool: SpooledTempFile,
    length: u64,
    entries: HashMap<u64, Entry>,
    claims: Vec<ComponentClaim>,
    /// The first write error. The search continues unlogged, and [`ProofLog::write`] reports it.
    failure: Option<io::Error>,
}

impl Record {
    /// Returns where the text starts.
    fn append(&mut self, text: &[u8]) -> u64 {
        if self.failure.is_none() {
            self.failure = self.spool.write_all(text).err();
        }
        self.length += text.len() as u64;
        self.length - text.len() as u64
    }
}

/// The evidence of a search. Nodes arrive in any order, and are written depth first.
#[derive(Debug)]
pub struct ProofLog(Mutex<Record>);

impl ProofLog {
    /// An empty proof log, which moves to an unnamed file in `folder` once it grows large.
    pub fn new(folder: &Path) -> Self {
        let spool = spooled_tempfile_in(BYTES_IN_MEMORY, folder);
        let (entries, claims) = Default::default();
        Self(Mutex::new(Record { spool, length: 0, entries, claims, failure: None }))
    }

    pub(crate) fn record(&self, node: &Node, evidence: Evidence, children: &[Node]) {
        let Steps { text, closing, fixing, branch } = evidence.steps();
        let mut record = self.lock();
        let start = record.append(&text);
        let spooled = |span: Range<usize>| start + span.start as u64..start + span.end as u64;
        let mut entry = Entry {
            bound: evidence.bound,
            closing: spooled(closing),
            fixing: spooled(fixing),
            branch,
            children: children.iter().map(|child| child.seed).collect(),
        };
        // A root is visited many times, and its bound can dip between them.
        if let Some(earlier) = record.entries.remove(&node.seed).filter(|it| it.bound > entry.bound)
        {
            (entry.bound, entry.closing) = (earlier.bound, earlier.closing);
        }
        record.entries.insert(node.seed, entry);
    }

    /// Records a node of the search with ties: its triangles' numbers, and any pair and children.
    pub(crate) fn record_triangles(
        &self,
        seed: u64,
        bound: Cost,
        scale: Cost,
        triangles: impl Iterator<Item = Cost>,
        branch: Option<([Item; 2], [u64; 2])>,
    ) {
        let mut text = format!(r#""scale":{scale},"triangles":"#).into_bytes();
        push_list(&mut text, triangles);
        let mut record = self.lock();
        let closing = record.append(&text)..record.length;
        let (branch, children) =
            (branch.map(|at| at.0), branch.iter().flat_map(|at| at.1).collect());
        record.entries.insert(seed, Entry { bound, closing, fixing: 0..0, branch, children });
    }

    pub(crate) fn conclude(&self, claims: Vec<ComponentClaim>) {
        self.lock().claims = claims;
    }

    /// The oldest version of the certificate's format that has all the steps.
    pub fn version(&self) -> u32 {
        let is_split =
            |claim: &ComponentClaim| claim.bound > 0 && matches!(claim.proof, Proof::Split(_));
        1 + u32::from(self.lock().claims.iter().any(is_split))
    }

    /// Writes each component's claim and steps, one per line. A node whose own bound meets the
    /// claim is closed there, whatever the search did below it.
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
        let mut unwritten: Vec<&ComponentClaim> = claims.iter().rev().collect();
        while let Some(ComponentClaim { groups, cap, unit, bound, proof }) = unwritten.pop() {
            if *bound == 0 {
                continue;
            }
            let figures = format!(r#""cap":{cap},"unit":{unit},"bound":{bound}"#);
            let mut line = format!(r#"{{"step":"part",{figures},"items":"#).into_bytes();
            push_list(&mut line, groups.iter().map(|group| group[0].into()));
            if groups.iter().any(|group| group.len() > 1) {
                line.extend(br#","twins":"#);
                let twins = (0..).zip(groups).flat_map(|(number, group)| {
                    group[1..].iter().flat_map(move |&twin| [twin.into(), number])
                });
                push_list(&mut line, twins);
            }
            out.write_all(&line)?;
            out.write_all(b"}\n")?;
            let mut pending = match proof {
                Proof::Tree(root_seed) => vec![*root_seed],
                Proof::Split(split) => {
                    split.write(out)?;
                    unwritten.extend(split.parts.iter().rev());
                    continue;
                }
            };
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
