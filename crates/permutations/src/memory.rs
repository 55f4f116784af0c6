//! Memory for large matrices.

/// Smaller allocations would gain nothing from huge pages.
#[cfg(target_os = "linux")]
const HUGE_PAGE: usize = 2 << 20;

/// A vector of zeros that asks for huge pages if it is large, as numpy's arrays do. Passes that
/// jump from row to row otherwise spend much of their time on page faults and address translation.
pub fn zeros<T: Clone + Default>(length: usize) -> Vec<T> {
    advised(vec![T::default(); length])
}

/// The same for values that are already known.
pub fn on_huge_pages<T>(values: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut collected = advised(Vec::with_capacity(values.len()));
    collected.extend(values);
    collected
}

fn advised<T>(values: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    if let bytes = values.capacity() * size_of::<T>()
        && bytes >= 2 * HUGE_PAGE
    {
        let start = values.as_ptr().cast::<u8>();
        let skipped = start.align_offset(HUGE_PAGE);
        let pages = start.wrapping_add(skipped).cast_mut().cast();
        // SAFETY: the range lies within the allocation, and this advice changes no byte of it. A kernel
        // that refuses the advice leaves ordinary pages.
        unsafe { libc::madvise(pages, bytes - skipped, libc::MADV_HUGEPAGE) };
    }
    values
}
