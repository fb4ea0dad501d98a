//! Long text as a stream of pieces, written no faster than it is read.

use std::io;
use std::time::Duration;

use tokio::sync::{Semaphore, mpsc};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use crate::results::ResultsError;

const PIECE_BYTES: usize = 64 << 10;
/// A reader holds a thread and a view of the store, so one that stops is dropped in the end.
const PATIENCE: Duration = Duration::from_secs(600);
static READERS: Semaphore = Semaphore::const_new(256);

/// Runs `write` on a thread that may block. A stream that is cut short ends with an error.
pub(crate) fn stream(
    write: impl FnOnce(&mut dyn io::Write) -> Result<(), ResultsError> + Send + 'static,
) -> ReceiverStream<Result<String, Status>> {
    let (out, pieces) = mpsc::channel(3);
    tokio::spawn(async move {
        // The error has a place of its own, since the others may all be taken.
        let Ok(last) = out.clone().reserve_owned().await else { return };
        if let Err(status) = forward(write, &out).await {
            last.send(Err(status));
        }
    });
    ReceiverStream::new(pieces)
}

async fn forward(
    write: impl FnOnce(&mut dyn io::Write) -> Result<(), ResultsError> + Send + 'static,
    out: &mpsc::Sender<Result<String, Status>>,
) -> Result<(), Status> {
    let permit =
        READERS.try_acquire().map_err(|_| Status::unavailable("too many downloads are open"))?;
    let (sender, mut written) = mpsc::channel(1);
    let writing = tokio::task::spawn_blocking(move || {
        let (mut cutter, _permit) = (Cutter { sender, bytes: Vec::new() }, permit);
        write(&mut cutter)?;
        cutter.send().map_err(ResultsError::Write)
    });
    while let Some(piece) = written.recv().await {
        out.send_timeout(Ok(piece), PATIENCE)
            .await
            .map_err(|_| Status::deadline_exceeded("the download was not read for 10 minutes"))?;
    }
    Ok(writing.await.map_err(|error| Status::internal(error.to_string()))??)
}

struct Cutter {
    sender: mpsc::Sender<String>,
    bytes: Vec<u8>,
}

impl Cutter {
    /// Sends all but a character that is not yet whole.
    fn send(&mut self) -> io::Result<()> {
        let piece = match str::from_utf8(&self.bytes) {
            Ok(text) => text,
            Err(error) if error.error_len().is_none() => {
                self.bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid())
            }
            Err(error) => return Err(io::Error::other(error)),
        };
        let piece = piece.to_owned();
        self.bytes.drain(..piece.len());
        self.sender.blocking_send(piece).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl io::Write for Cutter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() >= PIECE_BYTES {
            self.send()?;
        }
        let taken = bytes.len().min(PIECE_BYTES - self.bytes.len());
        self.bytes.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tokio_stream::StreamExt;

    use super::*;

    #[tokio::test]
    async fn pieces_are_cut_between_characters_and_a_fault_comes_last() {
        let text = "유전".repeat(PIECE_BYTES);
        let written = text.clone();
        let write = move |out: &mut dyn io::Write| {
            out.write_all(written.as_bytes()).map_err(ResultsError::Write)
        };
        let pieces: Vec<_> = stream(write.clone()).map(Result::unwrap).collect().await;
        assert!(pieces.len() > 5 && pieces.iter().all(|piece| piece.len() <= PIECE_BYTES));
        assert_eq!(pieces.concat(), text);

        let cut_short: Vec<_> =
            stream(move |out| write(out).and(Err(ResultsError::Refused("gone".into()))))
                .collect()
                .await;
        assert_eq!(cut_short.last().unwrap().as_ref().unwrap_err().message(), "gone");
    }
}
