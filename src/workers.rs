//! Running long work without the GIL, while the calling thread listens for Ctrl-C.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use pyo3::exceptions::{PyRuntimeError, PyTimeoutError};
use pyo3::prelude::*;
use stagewise_permutations::{Stop, Stopped};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Rayon's default, once it is known. Finding it reads system files, which takes as long as a
/// small search.
static ALL_THREADS: AtomicUsize = AtomicUsize::new(0);

/// What the work returned, and the exception that made it stop early, if one did.
pub struct Finished<T> {
    pub value: T,
    pub raised: Option<PyErr>,
}

/// The fields of `stagewise._runtime.budget.Budget`.
#[derive(FromPyObject)]
pub struct Budget {
    pub seed: u64,
    pub threads: usize,
    seconds_left: Option<f64>,
}

impl Budget {
    /// The signal that falls due at the time limit.
    pub fn stop(&self) -> Stop {
        Stop::after(self.seconds_left.and_then(|left| Duration::try_from_secs_f64(left).ok()))
    }
}

/// [`run`] for work whose partial answer is of no use, so that Ctrl-C simply raises.
pub fn finish<T: Send>(
    py: Python<'_>,
    threads: usize,
    work: impl FnOnce(&Stop) -> Result<T, Stopped> + Send,
) -> PyResult<T> {
    let stop = Stop::default();
    let Finished { value, raised } = run(py, threads, &stop, |_| Ok(()), || work(&stop))?;
    raised.map_or_else(|| value.map_err(|error| PyRuntimeError::new_err(error.to_string())), Err)
}

/// [`finish`] that raises `TimeoutError` at the budget's time limit.
pub fn finish_in_time<T: Send>(
    py: Python<'_>,
    budget: &Budget,
    work: impl FnOnce(&Stop) -> Result<T, Stopped> + Send,
) -> PyResult<T> {
    let stop = budget.stop();
    let Finished { value, raised } = run(py, budget.threads, &stop, |_| Ok(()), || work(&stop))?;
    raised.map_or(value.map_err(|_| PyTimeoutError::new_err(())), Err)
}

/// Runs `work` on `threads` threads, calling `poll` at intervals. An exception from `poll` or from
/// a signal handler requests `stop`.
///
/// Signals reach only the calling thread, so that thread stays out of the pool. The pool is new
/// for each call: a kept one would hang in a forked child, and make callers wait for each other.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: usize,
    stop: &Stop,
    poll: impl Fn(Python<'_>) -> PyResult<()> + Sync,
    work: impl FnOnce() -> T + Send,
) -> PyResult<Finished<T>> {
    let wanted = if threads == 0 { ALL_THREADS.load(Ordering::Relaxed) } else { threads };
    let pool = (rayon::ThreadPoolBuilder::new().num_threads(wanted).build())
        .map_err(|error| PyRuntimeError::new_err(format!("cannot start threads: {error}")))?;
    if threads == 0 {
        ALL_THREADS.store(pool.current_num_threads(), Ordering::Relaxed);
    }
    let mut raised = None;
    let value = py.detach(|| {
        let (sender, receiver) = channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(catch_unwind(AssertUnwindSafe(work)))));
            loop {
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) if raised.is_some() => {}
                    Err(RecvTimeoutError::Timeout) => {
                        raised = Python::try_attach(|py| {
                            py.check_signals().and_then(|()| poll(py)).err()
                        })
                        .flatten();
                        raised.iter().for_each(|_| stop.request());
                    }
                    received => return received.ok()?.ok(),
                }
            }
        })
    });
    let value = value.ok_or_else(|| {
        PyRuntimeError::new_err("stagewise failed internally; please report this")
    })?;
    Ok(Finished { value, raised })
}

/// The cores that the process may use, within its affinity and any container's quota.
#[pyfunction]
pub fn available_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
