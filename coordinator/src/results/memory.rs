//! The memory that readers may hold between them. One that does not fit waits for its turn.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use evoherd_shared::limits::MIB;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::ResultsError;

/// A plan and what is made of it take about this many times the memory of its text.
const PLAN_GROWTH: usize = 7;
/// Input files and the problem that is built from them take about this many times their size.
const FILE_GROWTH: usize = 5;
/// Readers of more than this wait apart, so that they hold up no ordinary one.
const LARGE_READER: usize = 16 * MIB;
/// It is as long as a download may go unread.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

static SMALL_READERS: Pool = Pool::new(256 * MIB);
static LARGE_READERS: Pool = Pool::new(640 * MIB);
/// A reader takes from this while it holds from one of the others, and never the other way round.
static POPULATIONS: Pool = Pool::new(256 * MIB);

/// The threads of large readers that have ended, each as a pool of one. The latest is last.
static IDLE_THREADS: Mutex<Vec<ThreadPool>> = Mutex::new(Vec::new());

/// Does a large reader's work on a thread that an earlier one has used, if there is one.
///
/// An allocator keeps what a thread has freed for that thread. If each reader worked on the thread on
/// which it had waited, the process would keep the memory of them all.
pub(super) fn on_used_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let idle = || IDLE_THREADS.lock().unwrap_or_else(PoisonError::into_inner);
    let start = || ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "read".into()).build();
    let used = idle().pop();
    let Ok(thread) = used.map_or_else(start, Ok) else { return work() };
    let result = thread.install(work);
    idle().push(thread);
    result
}

/// Waits for the memory to read an experiment whose plan and files have these sizes.
pub(super) fn for_reader(plan: usize, files: usize) -> Result<Held<'static>, ResultsError> {
    let bytes = plan.saturating_mul(PLAN_GROWTH).saturating_add(files.saturating_mul(FILE_GROWTH));
    if bytes > LARGE_READER { &LARGE_READERS } else { &SMALL_READERS }.take(bytes, LONGEST_WAIT)
}

/// Waits for the memory to go through a lineage: a population as stored, as read, and the one
/// before. Small ones are not worth a wait.
pub(super) fn for_lineage(population: usize) -> Result<Option<Held<'static>>, ResultsError> {
    (population > MIB).then(|| POPULATIONS.take(3 * population, LONGEST_WAIT)).transpose()
}

struct Pool {
    limit: usize,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    used: usize,
    /// Only the first in line may take any, so that a large need is not passed over for ever.
    line: VecDeque<u64>,
    tickets: u64,
}

/// Dropping it gives the memory back.
pub(super) struct Held<'a> {
    pool: &'a Pool,
    bytes: usize,
}

impl Held<'_> {
    pub(super) fn is_large(&self) -> bool {
        self.bytes > LARGE_READER
    }
}

impl Pool {
    const fn new(limit: usize) -> Self {
        let state = Mutex::new(State { used: 0, line: VecDeque::new(), tickets: 0 });
        Self { limit, state, changed: Condvar::new() }
    }

    /// A need of more than the whole pool gets the whole pool.
    fn take(&self, bytes: usize, patience: Duration) -> Result<Held<'_>, ResultsError> {
        let (bytes, mut state) = (bytes.min(self.limit), self.state());
        state.tickets += 1;
        let ticket = state.tickets;
        state.line.push_back(ticket);
        let must_wait =
            |state: &mut State| state.line[0] != ticket || state.used + bytes > self.limit;
        let waited = self.changed.wait_timeout_while(state, patience, must_wait);
        let (mut state, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        state.line.retain(|other| *other != ticket);
        self.changed.notify_all();
        if wait.timed_out() {
            return Err(ResultsError::Refused(
                "other readers have held all the memory for results for 10 minutes; try again"
                    .to_owned(),
            ));
        }
        state.used += bytes;
        Ok(Held { pool: self, bytes })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.pool.state().used -= self.bytes;
        self.pool.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_readers_in_turn_share_a_thread_and_those_at_once_do_not() {
        let thread = || std::thread::current().id();
        let read = || std::thread::spawn(move || on_used_thread(thread)).join().unwrap();
        assert_eq!(read(), read());
        let (outer, inner) = on_used_thread(|| (thread(), read()));
        assert_ne!(outer, inner);
    }

    #[test]
    fn readers_wait_in_line_and_one_that_gives_up_leaves_it() {
        let pool = Pool::new(10);
        let first = pool.take(6, Duration::ZERO).unwrap();
        assert!(pool.take(6, Duration::ZERO).is_err());
        drop(pool.take(4, Duration::ZERO).unwrap());
        std::thread::scope(|scope| {
            let large = scope.spawn(|| pool.take(1000, LONGEST_WAIT).unwrap().bytes);
            while pool.state().line.is_empty() {
                std::thread::yield_now();
            }
            assert!(pool.take(1, Duration::ZERO).is_err(), "it went ahead of the large one");
            drop(first);
            assert_eq!(large.join().unwrap(), 10);
        });
        assert_eq!(pool.state().used, 0);
    }
}
