//! The operating system's lock on a file, which ends with the process however that ends.

use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;

use pyo3::prelude::*;

#[pyclass(frozen)]
pub struct FileLock(File);

#[pymethods]
impl FileLock {
    /// Creates the file if need be. `None` if another holder has it.
    #[staticmethod]
    fn acquire(path: PathBuf) -> io::Result<Option<Self>> {
        let file = File::options().append(true).read(true).create(true).open(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(is_still_at(&file, &path)?.then_some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    fn release(&self) -> io::Result<()> {
        self.0.unlock()
    }
}

/// A holder deletes the file before it lets go, so a lock can be won on one that is gone.
#[cfg(unix)]
fn is_still_at(file: &File, path: &std::path::Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    let inode = file.metadata()?.ino();
    Ok(path.metadata().is_ok_and(|named| named.ino() == inode))
}

#[cfg(not(unix))]
fn is_still_at(_: &File, path: &std::path::Path) -> io::Result<bool> {
    path.try_exists()
}
