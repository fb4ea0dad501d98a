//! Reaching a coordinator, as a client or a worker.

mod connection;
mod socket;

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use http::HeaderValue;
use tonic::Status;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Uri};

use crate::{DOWNLOAD_WINDOW_BYTES, FRAME_BYTES, HEARTBEAT};
pub use connection::Connection;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The answer to a ping may wait behind a large message, so the socket judges silence instead.
const PING_TIMEOUT: Duration = Duration::from_secs(24 * 3600);
const WIDE_FRAME_BYTES: u32 = 1 << 20;
/// What tonic says of a stream that ends in the middle of a message.
const CUT_SHORT: &str = "Unexpected EOF decoding stream";

/// A coordinator's address, and what it takes to be let in.
#[derive(Clone)]
pub struct Target {
    url: String,
    endpoint: Endpoint,
    bearer: Option<HeaderValue>,
    /// Set once gRPC has been spoken at this address.
    has_answered: Arc<AtomicBool>,
    is_in_this_process: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum TargetError {
    #[error(
        "{0:?} is not a coordinator's address; write it as http://HOST:7433 or https://HOST:7433"
    )]
    Address(String),
    #[error("a token may hold only visible ASCII characters")]
    Token,
    #[error(
        "{0} needs the certificate of the authority that signed the coordinator's: give --tls-ca"
    )]
    NoAuthority(String),
    #[error(
        "--tls-ca was given, so the coordinator's address must start with https://, and it is {0}"
    )]
    NotHttps(String),
    #[error("cannot use the TLS certificate: {0}")]
    Tls(String),
}

impl Target {
    /// `authority` is a PEM certificate to trust. An address with no scheme gets `https` if there
    /// is an authority, and otherwise `http`.
    pub fn new(
        address: &str,
        token: Option<&str>,
        authority: Option<&[u8]>,
    ) -> Result<Self, TargetError> {
        let scheme = if authority.is_some() { "https" } else { "http" };
        let address = address.trim().trim_end_matches('/');
        let url = if address.contains("://") {
            address.to_owned()
        } else {
            format!("{scheme}://{address}")
        };
        let uri: Uri = url.parse().map_err(|_| TargetError::Address(address.to_owned()))?;
        let endpoint = Endpoint::from(uri.clone())
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(HEARTBEAT)
            .keep_alive_while_idle(true)
            .keep_alive_timeout(PING_TIMEOUT)
            .initial_stream_window_size(DOWNLOAD_WINDOW_BYTES)
            .initial_connection_window_size(DOWNLOAD_WINDOW_BYTES)
            .max_frame_size(FRAME_BYTES);
        let endpoint = match (uri.scheme_str(), authority) {
            (Some("http"), None) => endpoint,
            (Some("http"), Some(_)) => return Err(TargetError::NotHttps(url)),
            (Some("https"), None) => return Err(TargetError::NoAuthority(url)),
            (Some("https"), Some(pem)) => endpoint
                .tls_config(
                    ClientTlsConfig::new()
                        .ca_certificate(Certificate::from_pem(pem))
                        .timeout(CONNECT_TIMEOUT),
                )
                .map_err(|error| TargetError::Tls(root_cause(&error)))?,
            _ => return Err(TargetError::Address(url)),
        };
        let bearer = token
            .map(|token| format!("Bearer {token}").parse())
            .transpose()
            .map_err(|_| TargetError::Token)?;
        Ok(Self { url, endpoint, bearer, has_answered: Arc::default(), is_in_this_process: false })
    }

    /// No slow link can lie between the two, so a whole batch may go as one frame, in one write.
    #[must_use]
    pub fn in_this_process(self) -> Self {
        let endpoint = self.endpoint.max_frame_size(WIDE_FRAME_BYTES);
        Self { endpoint, is_in_this_process: true, ..self }
    }

    pub fn is_in_this_process(&self) -> bool {
        self.is_in_this_process
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// A connection that dials at its first call, and again after a break.
    pub fn connection(&self) -> Connection {
        let channel = self.endpoint.connect_with_connector_lazy(tower::service_fn(socket::connect));
        Connection::new(channel, self.bearer.clone(), self.has_answered.clone())
    }
}

/// Whether a call failed on the way, so that the same call may work later.
pub fn is_transient(status: &Status) -> bool {
    // Only a status that our own transport made has a source. Its code is often `Unknown`.
    status.source().is_some()
        || (status.code() == tonic::Code::Internal && status.message().starts_with(CUT_SHORT))
        || matches!(
            status.code(),
            tonic::Code::Unavailable | tonic::Code::Unknown | tonic::Code::Cancelled
        )
}

/// What went wrong with a call, without the layers around it.
pub fn explain(status: &Status) -> String {
    status.source().map_or_else(|| status.message().to_owned(), root_cause)
}

pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    let cause = causes.last().unwrap_or(error).to_string();
    // This is what `openssl req -x509` gives by default, and rustls has no words for it.
    if cause.contains("CaUsedAsEndEntity") {
        return "its certificate is marked as an authority's, which no server may use; make it again \
                with `-addext basicConstraints=CA:FALSE` and a subjectAltName"
            .to_owned();
    }
    cause
}
