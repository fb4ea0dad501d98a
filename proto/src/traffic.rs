//! Bytes as a sign of life. One large message may take longer to arrive than a peer may be silent.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use http_body_util::BodyExt;
use tonic::body::Body;

/// Shows whether bytes are arriving in the bodies that it watches.
#[derive(Clone, Default)]
pub struct Traffic(Arc<AtomicBool>);

impl Traffic {
    pub fn watch(self, body: Body) -> Body {
        Body::new(body.map_frame(move |frame| {
            self.0.store(true, Ordering::Relaxed);
            frame
        }))
    }

    /// Whether any have arrived since the last call.
    pub fn take(&self) -> bool {
        self.0.swap(false, Ordering::Relaxed)
    }
}
