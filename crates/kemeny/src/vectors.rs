//! Run-time dispatch of plain loops to the processor's widest SIMD instructions.

use multiversion::multiversion;

/// Runs a pass over 64-bit integers, which the baseline x86-64 cannot compare in vectors.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn in_vectors<T>(pass: impl FnOnce() -> T) -> T {
    pass()
}
