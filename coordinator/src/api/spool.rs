//! Where a download's pieces wait for a slow reader, so that it keeps no view of the store open.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub(super) const PIECE_BYTES: usize = 64 << 10;

/// The disk that all spools may take between them.
pub(super) struct Room(AtomicU64);

/// A file without a name, used as a ring. It is made when it is first needed.
pub(super) struct Spool {
    /// It is made in the first of these that allows it.
    folders: Vec<PathBuf>,
    room: &'static Room,
    /// The caller never has more pieces than this unread.
    places: u64,
    written: u64,
    file: Option<Arc<SpoolFile>>,
}

struct SpoolFile {
    file: File,
    room: &'static Room,
    /// How many places it has taken from the room.
    taken: AtomicU64,
}

/// A piece that waits in a spool.
pub(super) struct Spooled {
    file: Arc<SpoolFile>,
    offset: u64,
    length: usize,
}

impl Room {
    pub(super) const fn new(pieces: u64) -> Self {
        Self(AtomicU64::new(pieces))
    }

    #[cfg(test)]
    pub(super) fn left(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    fn take_place(&self) -> bool {
        self.0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1))
            .is_ok()
    }
}

impl Spool {
    pub(super) fn new(folders: Vec<PathBuf>, room: &'static Room, places: u64) -> Self {
        Self { folders, room, places, written: 0, file: None }
    }

    /// Gives nothing if there is no room, here or on the disk.
    pub(super) fn put(&mut self, piece: &str) -> Option<Spooled> {
        if self.file.is_none() {
            let file = self.folders.drain(..).find_map(|at| tempfile::tempfile_in(at).ok())?;
            self.file = Some(Arc::new(SpoolFile { file, room: self.room, taken: 0.into() }));
        }
        let (file, place) = (self.file.clone()?, self.written % self.places);
        if place == file.taken.load(Ordering::Relaxed) {
            self.room.take_place().then(|| file.taken.fetch_add(1, Ordering::Relaxed))?;
        }
        let offset = place * PIECE_BYTES as u64;
        file.file.write_all_at(piece.as_bytes(), offset).ok()?;
        self.written += 1;
        Some(Spooled { file, offset, length: piece.len() })
    }
}

impl Spooled {
    /// It blocks.
    pub(super) fn read(self) -> io::Result<String> {
        let mut bytes = vec![0; self.length];
        self.file.file.read_exact_at(&mut bytes, self.offset)?;
        String::from_utf8(bytes).map_err(io::Error::other)
    }
}

impl Drop for SpoolFile {
    fn drop(&mut self) {
        self.room.0.fetch_add(*self.taken.get_mut(), Ordering::Relaxed);
    }
}
