//! Long text as a stream of pieces, written no faster than it is read.

use std::io;
use std::time::Duration;

use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinError;
use tokio_stream::wrappers::ReceiverStream;

use crate::results::ResultsError;

const PIECE_BYTES: usize = 64 << 10;
/// A reader holds a thread and a view of the store, so one that stops is dropped in the end.
const READ_TIMEOUT: Duration = Duration::from_secs(600);
static READERS: Semaphore = Semaphore::const_new(256);

/// Why a stream of text was cut short.
#[derive(Debug, thiserror::Error)]
pub enum StreamError {
    #[error("too many downloads are open")]
    Busy,
    #[error("the download was not read for 10 minutes")]
    Unread,
    #[error(transparent)]
    Results(#[from] ResultsError),
    #[error(transparent)]
    Crashed(#[from] JoinError),
}

/// Runs `write` on a thread that may block. A stream that is cut short ends with an error.
pub fn stream_text(
    write: impl FnOnce(&mut dyn io::Write) -> Result<(), ResultsError> + Send + 'static,
) -> ReceiverStream<Result<String, StreamError>> {
    let (out, pieces) = mpsc::channel(3);
    tokio::spawn(async move {
        // A place in the channel is reserved for the error, since pieces may fill all the others.
        let Ok(last) = out.clone().reserve_owned().await else { return };
        if let Err(error) = forward(write, &out).await {
            last.send(Err(error));
        }
    });
    ReceiverStream::new(pieces)
}

async fn forward(
    write: impl FnOnce(&mut dyn io::Write) -> Result<(), ResultsError> + Send + 'static,
    out: &mpsc::Sender<Result<String, StreamError>>,
) -> Result<(), StreamError> {
    let permit = READERS.try_acquire().map_err(|_| StreamError::Busy)?;
    let (sender, mut written) = mpsc::channel(1);
    let writing = tokio::task::spawn_blocking(move || {
        let (mut writer, _permit) = (PieceWriter { sender, bytes: Vec::new() }, permit);
        write(&mut writer)?;
        writer.send().map_err(ResultsError::Write)
    });
    while let Some(piece) = written.recv().await {
        out.send_timeout(Ok(piece), READ_TIMEOUT).await.map_err(|_| StreamError::Unread)?;
    }
    Ok(writing.await??)
}

struct PieceWriter {
    sender: mpsc::Sender<String>,
    bytes: Vec<u8>,
}

impl PieceWriter {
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

impl io::Write for PieceWriter {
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
        let pieces: Vec<_> = stream_text(write.clone()).map(Result::unwrap).collect().await;
        assert!(pieces.len() > 5 && pieces.iter().all(|piece| piece.len() <= PIECE_BYTES));
        assert_eq!(pieces.concat(), text);

        let cut_short: Vec<_> =
            stream_text(move |out| write(out).and(Err(ResultsError::Refused("gone".into()))))
                .collect()
                .await;
        assert_eq!(cut_short.last().unwrap().as_ref().unwrap_err().to_string(), "gone");
    }
}
