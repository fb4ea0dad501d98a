//! What a child writes: cut into lines, sorted into answers and log, and bounded.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;

use evoherd_shared::limits::{MIB, clip};

use super::answer::{self, Answer};
use super::number;

/// The most bytes that are kept of one line.
pub(super) const LINE_BYTES: usize = MIB;
const LOG_LINE_BYTES: usize = 500;
/// The most bytes of the log that a failure shows. With its cause, they fit a failure's message.
const LOG_BYTES: usize = 2800;
const LOG_LINES: usize = 20;

/// One of a child's two outputs.
pub(super) struct Output {
    /// The pipe, until the output has ended.
    pub(super) pipe: Option<File>,
    line: Vec<u8>,
}

impl Output {
    pub(super) fn new(pipe: Option<impl Into<OwnedFd>>) -> Self {
        Self { pipe: pipe.map(|pipe| File::from(pipe.into())), line: Vec::new() }
    }

    /// Reads once, and hands over each line that this completes. Call it when the pipe is ready.
    pub(super) fn read(&mut self, buffer: &mut [u8], mut on_line: impl FnMut(&[u8])) {
        let Some(pipe) = &mut self.pipe else { return };
        match pipe.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => {
                self.pipe = None;
                self.end_line(on_line);
            }
            Ok(count) => {
                // A progress bar ends its lines with a carriage return alone.
                let ends = |byte: &u8| matches!(byte, b'\n' | b'\r');
                for piece in buffer[..count].split_inclusive(ends) {
                    let room = LINE_BYTES - self.line.len();
                    self.line.extend_from_slice(&piece[..piece.len().min(room)]);
                    if piece.last().is_some_and(ends) {
                        self.end_line(&mut on_line);
                    }
                }
            }
        }
    }

    /// Hands over the line so far, as if it had ended.
    pub(super) fn end_line(&mut self, mut on_line: impl FnMut(&[u8])) {
        // .NET starts its output with a byte order mark.
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        if !line.trim_ascii().is_empty() {
            on_line(line.trim_ascii_end());
        }
        self.line.clear();
    }
}

/// What a child has said during one evaluation.
#[derive(Default)]
pub(super) struct Transcript {
    /// The first answer.
    pub(super) answer: Option<Answer>,
    /// Set if the last line of stdout is a bare number.
    pub(super) last_number: Option<f64>,
    /// The id of the request in hand.
    pub(super) id: u64,
    /// The latest id that the child rightly repeated in its answer.
    repeated_id: Option<u64>,
    /// The end of the log, a line end after each line.
    log: Vec<u8>,
}

impl Transcript {
    pub(super) fn clear(&mut self) {
        (self.answer, self.last_number) = (None, None);
        self.log.clear();
    }

    pub(super) fn has_score(&self) -> bool {
        matches!(self.answer, Some(Ok(_)))
    }

    pub(super) fn stdout_line(&mut self, line: &[u8]) {
        let text = line.trim_ascii_start();
        match self.answer.is_none().then(|| answer::read(text)).flatten() {
            Some((answer, id)) if id.is_none() || id != self.repeated_id => {
                self.answer = Some(answer);
                self.repeated_id = id.filter(|id| *id == self.id).or(self.repeated_id);
            }
            _ => {
                self.last_number = str::from_utf8(text).ok().and_then(number::read);
                self.log_line(line);
            }
        }
    }

    pub(super) fn log_line(&mut self, line: &[u8]) {
        let line = &line[..line.len().min(LOG_LINE_BYTES)];
        tracing::debug!(target: "evaluator", id = self.id, "{}", printable(line));
        if self.log.len() > 4 * LOG_BYTES {
            self.log.drain(..self.log.len() - 2 * LOG_BYTES);
        }
        self.log.extend_from_slice(line);
        self.log.push(b'\n');
    }

    pub(super) fn last_lines(&self) -> String {
        let (log, mut room) = (printable(&self.log), LOG_BYTES);
        let fitting = log.lines().rev().take(LOG_LINES).map_while(|line| {
            let line = clip(line, LOG_LINE_BYTES);
            room = room.checked_sub(line.len() + 1)?;
            Some(line)
        });
        let mut lines = Vec::from_iter(fitting);
        lines.reverse();
        lines.join("\n")
    }

    /// A failure's message: the cause, and the last lines of the log.
    pub(super) fn explain(&self, cause: &str) -> String {
        if self.log.is_empty() {
            cause.to_owned()
        } else {
            format!("{cause}; its last lines:\n{}", self.last_lines())
        }
    }
}

/// Turns bytes into text with no control characters that could drive a terminal.
pub(super) fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|c: char| c.is_control() && c != '\n', " ")
}
