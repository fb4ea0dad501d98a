//! A socket that fails once its peer has sent no byte for [`SILENCE`].
//!
//! A live peer always sends some: it answers pings, and acknowledges an upload as it takes it.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};
use tonic::transport::Uri;
use tower::{BoxError, ServiceExt};

use super::CONNECT_TIMEOUT;
use crate::SILENCE;

const TICK: Duration = Duration::from_millis(500);

pub(super) struct Socket {
    stream: TcpStream,
    /// Silence is counted in ticks, so that a process that was itself frozen does not blame its peer.
    ticks: Interval,
    quiet: Duration,
}

pub(super) async fn connect(address: Uri) -> Result<TokioIo<Socket>, BoxError> {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let stream = connector.oneshot(address).await?.into_inner();
    let mut ticks = interval_at(Instant::now() + TICK, TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    Ok(TokioIo::new(Socket { stream, ticks, quiet: Duration::ZERO }))
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if let Poll::Ready(result) = Pin::new(&mut self.stream).poll_read(context, buffer) {
            self.quiet = Duration::ZERO;
            return Poll::Ready(result);
        }
        while self.ticks.poll_tick(context).is_ready() {
            self.quiet += TICK;
        }
        if self.quiet < SILENCE {
            return Poll::Pending;
        }
        let cause = format!("the coordinator has been silent for {} s", SILENCE.as_secs());
        Poll::Ready(Err(io::Error::new(io::ErrorKind::TimedOut, cause)))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
