//! Results go to stdout, and all else to stderr. Neither puts control characters on a terminal.

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write, stderr, stdout};
use std::ops::ControlFlow;

use serde::Serialize;

use crate::Error;

/// Prints a remark to stderr, apart from the results.
pub(super) fn note(text: impl Display) {
    let _ = stderr().write_all(escape_controls(&format!("{text}\n")).as_bytes());
}

/// Prints lines for a person. It gives `Break` once nobody reads them, which is no error.
pub(super) fn lines(text: impl Display) -> Result<ControlFlow<()>, Error> {
    write(&escape_controls(&format!("{text}\n")))
}

/// Prints one line of JSON.
pub(super) fn json(value: &impl Serialize) -> Result<ControlFlow<()>, Error> {
    data(&format!("{}\n", evoherd_shared::settings::write(value)))
}

/// Prints text for a program. It is unchanged unless stdout is a terminal.
pub(super) fn data(text: &str) -> Result<ControlFlow<()>, Error> {
    if stdout().is_terminal() { write(&escape_controls(text)) } else { write(text) }
}

fn write(text: &str) -> Result<ControlFlow<()>, Error> {
    let mut out = stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Ok(()) => Ok(ControlFlow::Continue(())),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(ControlFlow::Break(())),
        Err(error) => Err(Error::Failed(format!("cannot write the results: {error}"))),
    }
}

/// Spells out control characters, but for line ends and tabs, and those that reverse the text.
pub(super) fn escape_controls(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.replace("\r\n", "\n").chars() {
        let reverses = matches!(letter, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        if reverses || letter.is_control() && !matches!(letter, '\n' | '\t') {
            shown.push_str(&format!("\\u{:04x}", u32::from(letter)));
        } else {
            shown.push(letter);
        }
    }
    shown
}
