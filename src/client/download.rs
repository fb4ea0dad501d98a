//! Passing on a streamed text without keeping it, and going on where a broken stream stopped.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hasher};
use std::ops::ControlFlow;

use tonic::{Status, Streaming};

use crate::Error;

/// Takes the next piece, or breaks if it wants no more.
type Take<'a> = dyn FnMut(&str) -> Result<ControlFlow<()>, Error> + 'a;

pub(crate) struct Download<'a>(RefCell<Receiver<'a>>);

struct Receiver<'a> {
    take: Box<Take<'a>>,
    taken: Fingerprint,
}

/// The length and the hash of a text, which show whether another try repeats it.
#[derive(Default)]
struct Fingerprint {
    bytes: usize,
    hasher: DefaultHasher,
}

impl Fingerprint {
    fn add(&mut self, text: &str) {
        self.bytes += text.len();
        self.hasher.write(text.as_bytes());
    }
}

impl<'a> Download<'a> {
    pub(crate) fn new(take: impl FnMut(&str) -> Result<ControlFlow<()>, Error> + 'a) -> Self {
        Self(RefCell::new(Receiver { take: Box::new(take), taken: Fingerprint::default() }))
    }

    /// Reads one try from the start of the text. The outer error may be retried, and the inner may
    /// not.
    pub(super) async fn receive<M>(
        &self,
        mut stream: Streaming<M>,
        text: impl Fn(M) -> String,
    ) -> Result<Result<(), Error>, Status> {
        let mut seen = Fingerprint::default();
        while let Some(message) = stream.message().await? {
            match self.0.borrow_mut().offer(&mut seen, &text(message)) {
                Ok(ControlFlow::Continue(())) => {}
                other => return Ok(other.map(drop)),
            }
        }
        Ok(if seen.bytes == self.0.borrow().taken.bytes { Ok(()) } else { Err(changed()) })
    }
}

impl Receiver<'_> {
    /// `seen` is what this try has brought before `piece`.
    fn offer(&mut self, seen: &mut Fingerprint, piece: &str) -> Result<ControlFlow<()>, Error> {
        let repeated = (self.taken.bytes - seen.bytes).min(piece.len());
        let (old, new) = piece.split_at_checked(repeated).ok_or_else(changed)?;
        seen.add(old);
        if seen.bytes < self.taken.bytes {
            return Ok(ControlFlow::Continue(()));
        }
        if !old.is_empty() && seen.hasher.finish() != self.taken.hasher.finish() {
            return Err(changed());
        }
        self.taken.add(new);
        seen.bytes = self.taken.bytes;
        (self.take)(new)
    }
}

fn changed() -> Error {
    let cause =
        "the connection broke and the results have changed since, so the output is cut short";
    Error::Failed(cause.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn join(tries: &[&[&str]]) -> Result<String, Error> {
        let mut text = String::new();
        let download = Download::new(|piece| {
            text.push_str(piece);
            Ok(ControlFlow::Continue(()))
        });
        for pieces in tries {
            let mut seen = Fingerprint::default();
            for piece in *pieces {
                let _ = download.0.borrow_mut().offer(&mut seen, piece)?;
            }
        }
        drop(download);
        Ok(text)
    }

    #[test]
    fn a_later_try_goes_on_where_the_earlier_ones_stopped() {
        let tries: [&[&str]; 3] = [&["one ", "two "], &["on"], &["o", "ne two thr", "ee"]];
        assert_eq!(join(&tries).unwrap(), "one two three");
    }

    #[test]
    fn two_different_texts_are_never_spliced() {
        assert!(join(&[&["one "], &["ONE two"]]).is_err());
        assert!(join(&[&["a"], &["é"]]).is_err());
    }
}
