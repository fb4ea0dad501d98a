//! The two waits of an exchange: for a child's answer, and for its readiness to be asked again.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::{Child, Limit, Stop};
use crate::outside::request::Request;
use crate::outside::transcript::Transcript;
use crate::outside::watch::Idle;

/// How long a child has been quiet before the worker first looks whether it is idle.
const QUIET_BEFORE_LOOK: Duration = Duration::from_millis(50);
const LONGEST_BETWEEN_LOOKS: Duration = Duration::from_millis(500);
/// A child that has answered is usually reading again within this time, so a sleep would waste more.
const YIELDING_TIME: Duration = Duration::from_micros(50);
/// After this time, a thread other than the usual one may be the reader.
const WAIT_FOR_USUAL_READER: Duration = Duration::from_millis(2);
/// A child that has not been seen to read in this time may read in a way that cannot be seen.
const WAIT_FOR_FIRST_SIGHT: Duration = Duration::from_secs(2);

impl Child {
    /// Writes the rest of the request, and waits for a plain answer. `patience` says for how long the
    /// child may be idle instead, given its lines on stdout and the one that has not ended.
    /// If `is_eager`, that is looked for as soon as it writes something.
    pub(in crate::outside) fn await_answer(
        &mut self,
        request: &Request,
        limit: Limit<'_>,
        is_eager: bool,
        patience: impl Fn(Idle, [&[u8]; 2]) -> Option<Duration>,
    ) -> Result<(), Stop> {
        let (mut heard, mut quiet_since) = (self.stdout.heard, Instant::now());
        let (mut next_look, mut idle_since, mut found) =
            (quiet_since + QUIET_BEFORE_LOOK, None, None);
        let mut was_asleep = false;
        let outcome = self.wait(limit, |child, wait| {
            let is_asked = child.can_take_another();
            let until_look = next_look.saturating_duration_since(Instant::now());
            if is_asked && until_look < wait {
                child.pause(until_look)?;
            } else if child.listen(child.unsent > 0, wait)? {
                child.write(&request.line);
            }
            if child.transcript.has_answer() || !is_asked {
                return Ok(child.transcript.has_answer());
            }
            let now = Instant::now();
            if child.stdout.heard != heard {
                (heard, quiet_since, idle_since) = (child.stdout.heard, now, None);
                next_look = if is_eager { now } else { now + QUIET_BEFORE_LOOK };
            }
            if now < next_look {
                return Ok(false);
            }
            next_look = now + ((now - quiet_since) / 4).min(LONGEST_BETWEEN_LOOKS);
            let Some(idle) = child.watch.idleness().filter(|_| child.has_read_all()) else {
                idle_since = None;
                return Ok(false);
            };
            // A sleep may be work, so its time does not count towards any other kind of idleness.
            if was_asleep != (idle == Idle::Asleep) {
                (was_asleep, idle_since) = (!was_asleep, None);
            }
            // It may have written more before it fell idle.
            child.listen(false, Duration::ZERO)?;
            if child.stdout.heard == heard {
                let written = [child.transcript.stdout(), child.stdout.line()];
                let patience = patience(idle, written);
                let idle_time = now - *idle_since.get_or_insert(now);
                let is_over = patience.is_some_and(|patience| idle_time >= patience);
                if is_over && (idle_time.is_zero() || !child.watch.has_stray_writer()) {
                    // A stray writer may have answered and ended while it was being looked for.
                    child.listen(false, Duration::ZERO)?;
                    found = (child.stdout.heard == heard).then_some(idle);
                }
            }
            Ok(found.is_some() || child.transcript.has_answer())
        });
        if let Some(idle) = found {
            self.end_lines();
            return Err(Stop::Idle(idle));
        }
        outcome.or_else(|stop| match stop {
            Stop::Exited(_) if self.transcript.has_answer() => Ok(()),
            _ => Err(stop),
        })
    }

    /// Waits until the child reads again, or `is_enough` holds. Whatever the child wrote before it
    /// read is about the last request, even a second answer, and is in the transcript by then.
    pub(in crate::outside) fn await_turn(
        &mut self,
        limit: Limit<'_>,
        is_enough: impl Fn(&Transcript) -> bool,
    ) -> Result<(), Stop> {
        let started = Instant::now();
        self.wait(limit, |child, wait| {
            let waited = started.elapsed();
            if child.stdin.is_none() {
                child.listen(false, wait)?;
            } else if child.is_reading(waited)? {
                child.listen(false, Duration::ZERO)?;
                child.end_lines();
                return Ok(true);
            } else {
                child.pause((waited / 4).min(wait))?;
            }
            Ok(is_enough(&child.transcript))
        })
    }

    fn is_reading(&mut self, waited: Duration) -> io::Result<bool> {
        if !self.is_opaque {
            if self.watch.is_reading(waited >= WAIT_FOR_USUAL_READER) {
                return Ok(true);
            }
            self.is_opaque = !self.watch.has_seen_reading()
                && (waited >= WAIT_FOR_FIRST_SIGHT || !self.watch.can_see());
            return Ok(false);
        }
        // The ids tell its answers apart. Without them, the sign is that it takes a request's first byte.
        if self.transcript.repeats_ids() && !self.has_opened_next {
            return Ok(true);
        }
        if let Some(stdin) = self.stdin.as_mut().filter(|_| !self.has_opened_next) {
            self.has_opened_next = stdin.write(b"{").is_ok();
        }
        Ok(self.has_opened_next && self.has_read_all())
    }

    fn has_read_all(&self) -> bool {
        poll(&mut [PollFd::new(self.unread.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(0)
    }

    /// Listens for about this long, although `poll` counts in whole milliseconds.
    fn pause(&mut self, time: Duration) -> io::Result<()> {
        if time >= Duration::from_millis(1) {
            return self.listen(false, time).map(drop);
        }
        if time < YIELDING_TIME {
            std::thread::yield_now();
        } else {
            std::thread::sleep(time);
        }
        self.listen(false, Duration::ZERO).map(drop)
    }
}
