//! Starting and stopping: the engine behind one port.

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::pin::Pin;
use std::time::Duration;

use axum::Router;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::api::access::Access;
use crate::api::listener;
use crate::api::server::Server;
use crate::engine::{Engine, EngineThread};
use crate::results::{Results, ResultsError};
use crate::store::StoreError;

#[derive(Clone)]
pub struct Settings {
    pub folder: PathBuf,
    pub mode: Mode,
    /// `HOST:PORT`. Port 0 takes a free one.
    pub listen: String,
    pub token: Option<String>,
    /// Permits an address other than loopback without a token.
    pub allow_anonymous: bool,
    /// Further names under which pages answer without a token.
    pub allow_hosts: Vec<String>,
    pub tls: Option<Tls>,
    /// In bytes. Beyond it the store acts as a full disk does.
    pub store_limit: Option<u64>,
    /// How long an embedded experiment waits for a well worker before it pauses.
    pub patience: Duration,
    /// Where pages link to for an experiment's traces.
    pub trace_viewer: Option<String>,
    /// What pages' hints have in place of `evoherd`. That command finds this coordinator by itself.
    pub client_command: Option<String>,
    /// Without one, the coordinator serves only gRPC, `/healthz` and `/metrics`.
    pub frontend: Option<Frontend>,
}

/// What shows a coordinator to people: its pages, and an experiment's report.
#[derive(Clone, Copy)]
pub struct Frontend {
    /// Makes the routes for every request that the coordinator does not answer itself. They must
    /// check [`Access`] themselves. It is called once, within the runtime.
    pub router: fn(Engine, Access) -> Router,
    /// Writes the report that a client asks for. It may block.
    pub write_report: fn(&Results, &mut dyn Write) -> Result<(), ResultsError>,
}

/// Both in PEM.
#[derive(Clone)]
pub struct Tls {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Owns the folder, and goes on with every experiment that was waiting or running.
    Serve,
    /// Owns the folder for one experiment, which it pauses when it stops.
    Embedded,
    /// Shows a folder without owning it.
    ReadOnly,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("{0}")]
    Settings(String),
    #[error("cannot listen on {0}: {1}")]
    Listen(String, std::io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl StartError {
    /// Whether other settings are the remedy.
    pub fn is_bad_input(&self) -> bool {
        !matches!(self, Self::Store(StoreError::Sqlite(_) | StoreError::Stopped))
    }
}

impl Settings {
    pub fn new(folder: impl Into<PathBuf>, mode: Mode) -> Self {
        Self {
            folder: folder.into(),
            mode,
            listen: "127.0.0.1:7433".to_owned(),
            token: None,
            allow_anonymous: false,
            allow_hosts: Vec::new(),
            tls: None,
            store_limit: None,
            patience: Duration::from_secs(300),
            trace_viewer: None,
            client_command: None,
            frontend: None,
        }
    }
}

/// Dropping it saves everything and breaks its connections.
pub struct Coordinator {
    address: SocketAddr,
    url: String,
    engine: EngineThread,
    serving: JoinSet<()>,
    /// Cancelled when the engine has ended, for whatever reason.
    ended: CancellationToken,
}

impl Coordinator {
    /// The future is boxed so that the server is compiled in this crate, at its optimisation level.
    /// An `async fn` is compiled in the crate that awaits it.
    #[inline(never)]
    pub fn start(
        settings: Settings,
    ) -> Pin<Box<dyn Future<Output = Result<Self, StartError>> + Send>> {
        Box::pin(Self::open_and_listen(settings))
    }

    async fn open_and_listen(settings: Settings) -> Result<Self, StartError> {
        let cannot_listen = |error| StartError::Listen(settings.listen.clone(), error);
        // A name such as localhost may stand for both families, and clients' default is IPv4.
        let addresses = tokio::net::lookup_host(&settings.listen).await.map_err(cannot_listen)?;
        let wanted = addresses
            .min_by_key(SocketAddr::is_ipv6)
            .ok_or_else(|| cannot_listen(std::io::ErrorKind::AddrNotAvailable.into()))?;
        if !wanted.ip().to_canonical().is_loopback()
            && settings.token.is_none()
            && !settings.allow_anonymous
        {
            return Err(StartError::Settings(format!(
                "anyone who can reach {wanted} could use this cluster; set EVOHERD_TOKEN or give --token-file, or accept that with --allow-anonymous"
            )));
        }
        let tls = settings
            .tls
            .as_ref()
            .map(listener::acceptor)
            .transpose()
            .map_err(StartError::Settings)?;
        let listener = listener::bind(wanted).map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let url =
            format!("{}://{}", if tls.is_some() { "https" } else { "http" }, dialable(address));
        let access = Access::new(settings.token.as_deref(), &settings.allow_hosts);
        let (recorded, frontend) = (url.clone(), settings.frontend);
        let (handle, engine) =
            tokio::task::spawn_blocking(move || Engine::start(&settings, &recorded))
                .await
                .map_err(|_| StoreError::Stopped)??;
        let (server, ended) =
            (Server::new(handle.clone(), access, frontend).await, CancellationToken::new());
        let stop = ended.clone();
        let mut serving = JoinSet::new();
        serving.spawn(async move {
            let ticking = async {
                handle.tick().await;
                stop.cancel();
            };
            tokio::join!(listener::serve(listener, tls, server, stop.clone()), ticking);
        });
        Ok(Self { address, url, engine, serving, ended })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// One that this machine can dial.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Ends only if the engine does, which is a fault that a restart mends.
    pub async fn crashed(&self) {
        self.ended.cancelled().await;
    }

    /// Saves everything, and gives open calls a moment to end.
    pub async fn stop(self) -> Result<(), StoreError> {
        let Self { mut engine, mut serving, .. } = self;
        let saved = tokio::task::spawn_blocking(move || engine.stop())
            .await
            .map_err(|_| StoreError::Stopped)?;
        serving.join_next().await;
        saved
    }
}

fn dialable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    address
}
