//! Distributed search: lending open subtrees to other processes as self-contained bytes.

use stagewise_permutations::Stop;

use crate::branch_and_cut::{Effort, Evaluator, PackedTree, Tree, grid_bits};
use crate::search::to_bytes;
use crate::{CheckpointMismatch, Margins, Search};

/// The index of a component's search, and the loan's number.
pub type Ticket = (usize, u64);

impl Search {
    /// Some open nodes for [`work_off`], sized so that `borrowers` can all have some.
    /// They stay open, in the bound and in a checkpoint, until they are taken back.
    pub fn lend(&mut self, borrowers: usize) -> Option<(Ticket, Vec<u8>)> {
        self.loans += 1;
        self.searches.iter_mut().enumerate().find_map(|(index, search)| {
            let tree = search.tree.lend(self.loans, borrowers)?;
            Some(((index, self.loans), to_bytes(&(&search.margins, tree))))
        })
    }

    /// Merges the result of [`work_off`], or reopens the loan's nodes unchanged if `bytes` is
    /// `None`.
    pub fn take_back(
        &mut self,
        ticket: Ticket,
        bytes: Option<&[u8]>,
    ) -> Result<(), CheckpointMismatch> {
        let search = self.searches.get_mut(ticket.0).ok_or(CheckpointMismatch)?;
        let Some(bytes) = bytes else {
            search.tree.cancel(ticket.1);
            return Ok(());
        };
        let tree = postcard::from_bytes(bytes).or(Err(CheckpointMismatch))?;
        search.tree.take_back(ticket.1, tree, &search.margins).ok_or(CheckpointMismatch)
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
    // Every loan evaluates at least one node, so that slow nodes still make progress.
    tree.descend(&evaluator);
    while tree.is_open() && !stop.is_due() && !pause.is_due() {
        tree.descend(&evaluator);
    }
    Ok(to_bytes(&tree.pack()))
}
