//! The gRPC API `evoherd.v1`: the generated code, every conversion to and from it, and how to dial.

mod client;
pub mod dial;
pub mod trace;
mod traffic;
mod work;

use std::time::Duration;

use evoherd_shared::limits::{self, MIB};

pub use client::{experiment_from_wire, experiment_to_wire};
pub use traffic::Traffic;
pub use work::{RECEIPT_BYTES, RECEIPTS, fingerprint};

/// The generated messages and services.
pub mod v1 {
    tonic::include_proto!("evoherd.v1");
}

/// The encoded descriptors of the API, for server reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

pub const PROTOCOL_VERSION: u32 = 1;
pub const HEARTBEAT: Duration = Duration::from_secs(2);
/// A peer that says nothing for this long is gone.
pub const SILENCE: Duration = Duration::from_secs(8);

/// The largest message on a worker's stream, either way.
pub const WORK_MESSAGE_BYTES: usize = 4 * MIB;
/// The largest request from a client, which is a submission.
pub const CLIENT_MESSAGE_BYTES: usize = limits::SUBMISSION_BYTES + limits::EXPERIMENT_BYTES + MIB;
/// HTTP/2's window for what the coordinator sends, wide enough that batches never wait for it.
pub const DOWNLOAD_WINDOW_BYTES: u32 = 4 << 20;
/// The window for one call's upload. Its updates are all that an uploader hears, and a ping waits
/// behind it, so it must pass a slow link well within [`SILENCE`].
pub const UPLOAD_WINDOW_BYTES: u32 = 512 << 10;
/// A frame shows life only when it is whole. One of this size takes half a second at 1 Mbit/s.
pub const FRAME_BYTES: u32 = 64 << 10;
