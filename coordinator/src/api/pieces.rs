//! Long text as a stream of pieces.
//!
//! The text is made from one view of the store, and while that is open the store's log can only
//! grow. So it is made as fast as it can be, and waits for its reader in a spool.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;
use evoherd_shared::status::Progress;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::{JoinError, spawn_blocking};
use tokio_stream::wrappers::ReceiverStream;

use super::spool::{PIECE_BYTES, Room, Spool, Spooled};
use crate::engine::Engine;
use crate::results::{Results, ResultsError};
use crate::store;

/// A reader holds a spool or a thread, so one that stops is dropped in the end.
const READ_TIMEOUT: Duration = Duration::from_secs(600);
static READERS: Semaphore = Semaphore::const_new(256);
const PIECES_IN_MEMORY: usize = 4;
/// One download may spool 256 MiB, and all together 1 GiB.
const PIECES_WAITING: usize = 4096;
static SPOOLS: Room = Room::new(16_384);
/// How far the log may grow behind a reader for which the spool has no more room.
const LOG_GROWTH: u64 = 256 << 20;
/// A reader that has held the text up for less than this is not why the log has grown.
const GRACE: Duration = Duration::from_secs(1);
const LOG_POLL: Duration = Duration::from_millis(100);

/// Why a stream of text was cut short.
#[derive(Debug, thiserror::Error)]
pub enum StreamError {
    #[error("too many downloads are open")]
    Busy,
    #[error("the download was not read for 10 minutes")]
    Unread,
    #[error(
        "the download was read too slowly beside a running experiment; write it to a file, and read that"
    )]
    Outrun,
    #[error(transparent)]
    Results(#[from] ResultsError),
    #[error(transparent)]
    Crashed(#[from] JoinError),
}

type Output<'a> = dyn io::Write + Send + 'a;
type Pieces = ReceiverStream<Result<String, StreamError>>;

/// Streams what `write` makes of an experiment's results, on a thread that may block. A stream that
/// is cut short ends with an error.
pub fn stream_results(
    engine: &Engine,
    progress: Progress,
    write: impl FnOnce(&Results, &mut dyn io::Write) -> Result<(), ResultsError> + Send + 'static,
) -> Pieces {
    stream_text(engine, move |folder, out| {
        Results::read(folder, progress, |results| write(results, out))
    })
}

/// The same for any text that is made from the data folder.
pub(super) fn stream_text(
    engine: &Engine,
    write: impl FnOnce(&Path, &mut Output<'_>) -> Result<(), ResultsError> + Send + 'static,
) -> Pieces {
    let folder = engine.folder().to_owned();
    let growth = engine.store_limit().map_or(LOG_GROWTH, |limit| LOG_GROWTH.min(limit / 4));
    let (watched, mut shortest) = (folder.clone(), u64::MAX);
    let has_log_grown = move || {
        let bytes = store::log_bytes(&watched);
        shortest = shortest.min(bytes);
        bytes - shortest > growth
    };
    let folders = vec![std::env::temp_dir(), folder.clone()];
    let backlog = Backlog { folders, room: &SPOOLS, pieces: PIECES_WAITING };
    stream(backlog, has_log_grown, move |out| write(&folder, out))
}

/// Where pieces may wait, and how many.
struct Backlog {
    folders: Vec<PathBuf>,
    room: &'static Room,
    pieces: usize,
}

enum Piece {
    InMemory(String),
    Spooled(Spooled),
}

fn stream(
    backlog: Backlog,
    has_log_grown: impl FnMut() -> bool + Send + 'static,
    write: impl FnOnce(&mut Output<'_>) -> Result<(), ResultsError> + Send + 'static,
) -> Pieces {
    let (out, pieces) = mpsc::channel(3);
    tokio::spawn(async move {
        // A place in the channel is reserved for the error, since pieces may fill all the others.
        let Ok(last) = out.clone().reserve_owned().await else { return };
        if let Err(error) = forward(backlog, Box::new(has_log_grown), write, &out).await {
            last.send(Err(error));
        }
    });
    ReceiverStream::new(pieces)
}

async fn forward(
    Backlog { folders, room, pieces }: Backlog,
    has_log_grown: Box<dyn FnMut() -> bool + Send>,
    write: impl FnOnce(&mut Output<'_>) -> Result<(), ResultsError> + Send + 'static,
    out: &mpsc::Sender<Result<String, StreamError>>,
) -> Result<(), StreamError> {
    let permit = Arc::new(READERS.try_acquire().map_err(|_| StreamError::Busy)?);
    let (sender, mut written) = mpsc::channel(pieces);
    let (tell_taken, taken) = crossbeam_channel::bounded(1);
    let mut writer = PieceWriter {
        sender,
        taken,
        // One more piece is being read, after it has left the channel.
        spool: Spool::new(folders, room, pieces as u64 + 1),
        bytes: Vec::new(),
        has_log_grown,
        waited: Duration::ZERO,
        is_outrun: false,
    };
    // The thread may outlive the stream, and the spool may outlive the thread.
    let thread_permit = permit.clone();
    let writing = spawn_blocking(move || {
        let _permit = thread_permit;
        let result = write(&mut writer).and_then(|()| Ok(writer.send()?));
        if writer.is_outrun { Err(StreamError::Outrun) } else { Ok(result?) }
    });
    while let Some(piece) = written.recv().await {
        let _ = tell_taken.try_send(());
        let text = match piece {
            Piece::InMemory(text) => text,
            Piece::Spooled(piece) => {
                spawn_blocking(|| piece.read()).await?.map_err(ResultsError::Write)?
            }
        };
        out.send_timeout(Ok(text), READ_TIMEOUT).await.map_err(|_| StreamError::Unread)?;
    }
    writing.await?
}

struct PieceWriter {
    sender: mpsc::Sender<Piece>,
    /// It is told whenever a piece leaves the channel.
    taken: Receiver<()>,
    spool: Spool,
    bytes: Vec<u8>,
    has_log_grown: Box<dyn FnMut() -> bool + Send>,
    /// How long it has waited for the reader in all.
    waited: Duration,
    is_outrun: bool,
}

impl PieceWriter {
    /// Sends all but a character that is not yet whole.
    fn send(&mut self) -> io::Result<()> {
        let text = match str::from_utf8(&self.bytes) {
            Ok(text) => text,
            Err(error) if error.error_len().is_none() => {
                self.bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid())
            }
            Err(error) => return Err(io::Error::other(error)),
        };
        let text = text.to_owned();
        self.bytes.drain(..text.len());
        let piece = self.find_place(text)?;
        self.sender.try_send(piece).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    /// Waits until the piece can be kept in memory or in the spool.
    fn find_place(&mut self, text: String) -> io::Result<Piece> {
        while !self.sender.is_closed() && !self.is_outrun {
            let free = self.sender.capacity();
            if self.sender.max_capacity() - free < PIECES_IN_MEMORY {
                return Ok(Piece::InMemory(text));
            } else if free > 0
                && let Some(spooled) = self.spool.put(&text)
            {
                return Ok(Piece::Spooled(spooled));
            }
            let started = Instant::now();
            let _ = self.taken.recv_timeout(LOG_POLL);
            self.waited += started.elapsed();
            self.is_outrun = (self.has_log_grown)() && self.waited > GRACE;
        }
        Err(io::ErrorKind::BrokenPipe.into())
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
    use tokio::sync::oneshot;
    use tokio_stream::StreamExt;

    use super::*;

    /// About 40 pieces, no two alike, in which most characters take three bytes.
    fn text() -> String {
        (0..200_000).map(|number| format!("유전{number} ")).collect()
    }

    /// Streams the text and then `end`. The receiver hears when the writing has ended.
    fn start(
        (room, pieces): (u64, usize),
        has_log_grown: bool,
        end: Result<(), ResultsError>,
    ) -> (Pieces, oneshot::Receiver<()>, &'static Room) {
        let (room, (writing, ended)) = (&*Box::leak(Box::new(Room::new(room))), oneshot::channel());
        let folders = vec!["/no/such/folder".into(), std::env::temp_dir()];
        let write = move |out: &mut Output<'_>| {
            let _writing = writing;
            out.write_all(text().as_bytes())?;
            end
        };
        (stream(Backlog { folders, room, pieces }, move || has_log_grown, write), ended, room)
    }

    async fn assert_whole(pieces: Pieces) {
        let pieces: Vec<_> = pieces.map(Result::unwrap).collect().await;
        assert!(pieces.len() > 30 && pieces.iter().all(|piece| piece.len() <= PIECE_BYTES));
        assert!(pieces.concat() == text(), "the text differs");
    }

    #[tokio::test]
    async fn the_text_is_made_without_waiting_for_its_reader_and_the_room_comes_back() {
        let (pieces, ended, room) = start((100, 100), true, Ok(()));
        let _ = ended.await;
        assert!(room.left() < 80, "nothing was spooled");
        assert_whole(pieces).await;
        assert_eq!(room.left(), 100);
    }

    #[tokio::test]
    async fn a_text_longer_than_its_spool_arrives_whole() {
        for bounds in [(100, 7), (3, 100), (0, 100)] {
            assert_whole(start(bounds, false, Ok(())).0).await;
        }
    }

    #[tokio::test]
    async fn a_reader_that_stalls_beyond_the_spool_is_cut_off_once_the_log_has_grown() {
        let (pieces, ended, _) = start((100, 7), true, Ok(()));
        let _ = ended.await;
        let pieces: Vec<_> = pieces.collect().await;
        assert!(matches!(pieces.last(), Some(Err(StreamError::Outrun))));
    }

    #[tokio::test]
    async fn a_fault_comes_last() {
        let gone = Err(ResultsError::Refused("gone".into()));
        let pieces: Vec<_> = start((100, 100), false, gone).0.collect().await;
        assert_eq!(pieces.last().unwrap().as_ref().unwrap_err().to_string(), "gone");
    }
}
