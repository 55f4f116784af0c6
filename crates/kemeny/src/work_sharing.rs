//! Lending open subtrees to other processes, as bytes that need nothing else.

use stagewise_permutations::Stop;

use crate::branch_and_cut::{Effort, Evaluator, PackedTree, Tree, grid_bits};
use crate::search::to_bytes;
use crate::{CheckpointMismatch, Margins, Search};

/// A part's index and the loan's number.
pub type Ticket = (usize, u64);

impl Search {
    /// Some open nodes for [`work_off`], sized so that `borrowers` can all have some.
    /// They stay open, in the bound and in a checkpoint, until they are taken back.
    pub fn lend(&mut self, borrowers: usize) -> Option<(Ticket, Vec<u8>)> {
        self.loans += 1;
        self.parts.iter_mut().enumerate().find_map(|(index, part)| {
            let tree = part.tree.lend(self.loans, borrowers)?;
            Some(((index, self.loans), to_bytes(&(&part.margins, tree))))
        })
    }

    /// Takes what [`work_off`] made of a loan, or without that, the loan as it was.
    pub fn take_back(
        &mut self,
        ticket: Ticket,
        bytes: Option<&[u8]>,
    ) -> Result<(), CheckpointMismatch> {
        let part = self.parts.get_mut(ticket.0).ok_or(CheckpointMismatch)?;
        let Some(bytes) = bytes else {
            part.tree.cancel(ticket.1);
            return Ok(());
        };
        let tree = postcard::from_bytes(bytes).or(Err(CheckpointMismatch))?;
        part.tree.take_back(ticket.1, tree, &part.margins).ok_or(CheckpointMismatch)
    }
}

/// Searches a loan, mostly depth first, and gives back what is left once `pause` or `stop` is due.
pub fn work_off(
    loan: &[u8],
    tolerance: f64,
    stop: &Stop,
    pause: &Stop,
) -> Result<Vec<u8>, CheckpointMismatch> {
    let (margins, tree): (Margins, PackedTree) =
        postcard::from_bytes(loan).or(Err(CheckpointMismatch))?;
    let tree = margins.is_square().then(|| Tree::unpack(tree, &margins, None));
    let mut tree = tree.flatten().ok_or(CheckpointMismatch)?;
    let (margins, grid_bits) = (&margins, grid_bits(&margins));
    let evaluator =
        Evaluator { margins, grid_bits, tolerance, effort: Effort::Full, stop, proof_log: None };
    // However slow a node is, each loan finishes one.
    tree.descend(&evaluator);
    while tree.is_open() && !stop.is_due() && !pause.is_due() {
        tree.descend(&evaluator);
    }
    Ok(to_bytes(&tree.pack()))
}
