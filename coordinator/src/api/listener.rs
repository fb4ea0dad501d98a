//! Connections: accepting them, TLS, and ending them by a deadline.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use evoherd_proto::{FRAME_BYTES, Traffic, UPLOAD_WINDOW_BYTES};
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};
use tokio_util::sync::CancellationToken;

use super::server::Server;
use crate::Tls;

const MOST_CONNECTIONS: usize = 20_000;
const MOST_STREAMS: u32 = 256;
/// How long a peer gets for a handshake or a first request, and may be quiet before it is pinged.
const PEER_TIMEOUT: Duration = Duration::from_secs(20);
/// On a slow link, a ping waits behind a whole window of a download.
const PING_TIMEOUT: Duration = Duration::from_secs(300);
/// A proxy carries many peers' calls on one connection.
const CONNECTION_WINDOW_BYTES: u32 = 8 * UPLOAD_WINDOW_BYTES;
/// How long open calls get to end once the coordinator stops.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(1);

pub(crate) fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    // After a restart, every worker dials at once.
    socket.listen(4096)
}

pub(crate) fn acceptor(tls: &Tls) -> Result<TlsAcceptor, String> {
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&tls.certificate).collect();
    let chain = chain
        .ok()
        .filter(|chain| !chain.is_empty())
        .ok_or("--tls-cert holds no PEM certificate")?;
    if String::from_utf8_lossy(&tls.key).contains("ENCRYPTED") {
        return Err("--tls-key is encrypted with a passphrase; `openssl pkey -in KEY -out PLAIN` \
                    writes it without one"
            .to_owned());
    }
    let key = PrivateKeyDer::from_pem_slice(&tls.key)
        .map_err(|_| "--tls-key holds no PEM private key")?;
    #[allow(
        deprecated,
        reason = "tonic's side uses ring too, and it builds with only a C compiler"
    )]
    let provider = crypto::ring::default_provider();
    let mut config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| format!("cannot use --tls-cert with --tls-key: {error}"))?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

/// Serves until `stop`. Dropping the future breaks every connection.
pub(crate) async fn serve(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    server: Server,
    stop: CancellationToken,
) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                Ok((socket, peer)) => drop(connections.spawn(accept_tls_and_serve(socket, peer, tls.clone(), server.clone(), stop.clone()))),
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    stop.run_until_cancelled(sleep(Duration::from_secs(1))).await;
                }
            },
            Some(_) = connections.join_next() => {}
            () = stop.cancelled() => break,
        }
    }
    drop(listener);
    let _ =
        timeout(SHUTDOWN_GRACE, async { while connections.join_next().await.is_some() {} }).await;
}

async fn accept_tls_and_serve(
    socket: TcpStream,
    peer: SocketAddr,
    tls: Option<TlsAcceptor>,
    server: Server,
    stop: CancellationToken,
) {
    // Nagle's algorithm would hold every batch back for an acknowledgement.
    let _ = socket.set_nodelay(true);
    let Some(tls) = tls else { return serve_connection(socket, peer, server, stop).await };
    match timeout(PEER_TIMEOUT, tls.accept(socket)).await {
        Ok(Ok(socket)) => serve_connection(socket, peer, server, stop).await,
        _ => tracing::debug!(%peer, "a TLS handshake failed"),
    }
}

async fn serve_connection(
    socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: SocketAddr,
    server: Server,
    stop: CancellationToken,
) {
    let first_request = CancellationToken::new();
    let on_request = first_request.clone();
    let service = hyper::service::service_fn(move |mut request: http::Request<Incoming>| {
        on_request.cancel();
        request.extensions_mut().insert(peer);
        let traffic = Traffic::default();
        request.extensions_mut().insert(traffic.clone());
        let watch = |body| Body::new(traffic.watch(tonic::body::Body::new(body)));
        server.clone().answer(request.map(watch))
    });
    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(PEER_TIMEOUT);
    builder
        .http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(PEER_TIMEOUT)
        .keep_alive_timeout(PING_TIMEOUT)
        .max_concurrent_streams(MOST_STREAMS)
        .initial_stream_window_size(UPLOAD_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .max_frame_size(FRAME_BYTES);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(socket), service));
    tokio::select! {
        _ = &mut connection => return,
        Err(_) = timeout(PEER_TIMEOUT, first_request.cancelled()) => return,
        () = stop.cancelled() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}
