//! The strongly connected components of a sparse directed graph.

/// Gabow's algorithm. `found` takes each component after all those that it has arcs to.
///
/// `arc(node, k)` is the head of the node's `k`th arc: `None` past its last, and `Some(None)` for
/// an entry that is no arc.
pub fn strong_components(
    n: usize,
    arc: impl Fn(u32, usize) -> Option<Option<u32>>,
    mut found: impl FnMut(&[u32]),
) {
    const UNSEEN: usize = usize::MAX;
    const FINISHED: usize = usize::MAX - 1;
    let mut place = vec![UNSEEN; n];
    let (mut pending, mut starts, mut path) = (Vec::new(), Vec::new(), Vec::new());
    for root in 0..n as u32 {
        path.extend((place[root as usize] == UNSEEN).then_some((root, 0)));
        while let Some((node, next)) = path.pop() {
            if next == 0 {
                place[node as usize] = pending.len();
                starts.push(pending.len());
                pending.push(node);
            }
            if let Some(head) = arc(node, next) {
                path.push((node, next + 1));
                match head.map_or(FINISHED, |head| place[head as usize]) {
                    UNSEEN => path.extend(head.map(|head| (head, 0))),
                    reached => while starts.pop_if(|start| *start > reached).is_some() {},
                }
            } else if let Some(start) = starts.pop_if(|start| *start == place[node as usize]) {
                pending[start..].iter().for_each(|&member| place[member as usize] = FINISHED);
                found(&pending[start..]);
                pending.truncate(start);
            }
        }
    }
}
