//! Bytes to text.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use pyo3::prelude::*;

/// Decodes as a Western European browser does: by byte-order mark, as UTF-8, or by code page.
#[pyfunction]
pub fn decode_text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(Some(b"uk"), Utf8Detection::Allow).decode(bytes).0
}
