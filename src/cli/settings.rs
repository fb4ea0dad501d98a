//! A process's settings: defaults, then a file, then `EVOHERD_*` variables, then flags.

use std::path::{Path, PathBuf};
use std::time::Duration;

use config::{Config, ConfigError, Environment, File, FileFormat};
use evoherd_coordinator::{Mode, Tls};
use evoherd_proto::dial::Target;
use evoherd_shared::experiment::Source;
use evoherd_shared::limits::MIB;
use evoherd_shared::settings as strict;
use evoherd_worker::Evaluators;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::flags;
use crate::telemetry::LogFormat;
use crate::{Error, input};

pub(super) const DEFAULT_COORDINATOR: &str = "http://127.0.0.1:7433";
const DEFAULT_DATA: &str = "evoherd-data";
const DEFAULT_PATIENCE_SECONDS: u32 = 300;

/// Each setting has the name of its flag.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Settings {
    pub(super) coordinator: Option<String>,
    pub(super) data: Option<PathBuf>,
    patience: Option<u32>,
    pub(super) listen: Option<String>,
    pub(super) allow_anonymous: bool,
    #[serde(deserialize_with = "one_or_more")]
    allow_host: Vec<String>,
    token_file: Option<PathBuf>,
    tls_ca: Option<PathBuf>,
    pub(super) tls_cert: Option<PathBuf>,
    tls_key: Option<PathBuf>,
    store_limit: Option<u64>,
    trace_viewer: Option<String>,
    /// It has no flag, since a hint would then have to repeat it.
    pub(super) client_command: Option<String>,
    pub(super) workers: Option<u32>,
    pub(super) slots: Option<u32>,
    pub(super) name: Option<String>,
    pub(super) idle_exit: Option<f64>,
    #[serde(deserialize_with = "one_or_more")]
    evaluator: Vec<String>,
    #[serde(deserialize_with = "one_or_more")]
    evaluator_once: Vec<String>,
    allow_python: bool,
    python: Option<PathBuf>,
    allow_open_coordinator: bool,
    pub(super) log_format: Option<LogFormat>,
    /// The value of `EVOHERD_TOKEN`, unless `--token-file` overrides it. No flag or settings file
    /// holds the secret itself.
    #[serde(skip)]
    token: Option<String>,
}

impl Settings {
    /// Merges the layers. Any of `flags` that is not a setting is ignored.
    pub(super) fn load(file: Option<PathBuf>, flags: &Value) -> Result<Self, Error> {
        let known = strict::write(&Self::default());
        let mut layers = Config::builder();
        if let Some(path) = file.or_else(|| variable("EVOHERD_CONFIG").map(PathBuf::from)) {
            layers = layers.add_source(read_file(&path)?);
        }
        // Only the variables of known settings are read: Kubernetes, for one, sets other
        // `EVOHERD_*` names.
        let names = known.as_object().into_iter().flatten().map(|(key, _)| key.to_uppercase());
        let variables = names.map(|key| format!("EVOHERD_{key}"));
        let variables = variables.filter_map(|name| Some((name.clone(), variable(&name)?)));
        let variables = Environment::with_prefix("EVOHERD").source(Some(variables.collect()));
        let mut flags = flags::given(flags);
        flags.retain(|key, _| known.get(key).is_some());
        let merge = || {
            let layers = layers.add_source(variables).add_source(Config::try_from(&flags)?);
            layers.build()?.try_deserialize()
        };
        let settings = merge().map_err(|error| Error::Input(blame_variable(&error)))?;
        // A script's unset variable must not send a command to another place.
        if let Some((flag, _)) = flags.iter().find(|(_, value)| *value == "") {
            return Err(Error::Input(format!("--{} is empty", flag.replace('_', "-"))));
        }
        let token = variable("EVOHERD_TOKEN").filter(|_| !flags.contains_key("token_file"));
        Ok(Self { token, ..settings })
    }

    pub(super) fn folder(&self) -> &Path {
        self.data.as_deref().unwrap_or(Path::new(DEFAULT_DATA))
    }

    pub(super) fn patience(&self) -> Duration {
        Duration::from_secs(self.patience.unwrap_or(DEFAULT_PATIENCE_SECONDS).into())
    }

    pub(super) fn token(&self) -> Result<Option<String>, Error> {
        let (text, holder) = match (&self.token, &self.token_file) {
            (Some(text), _) => (text.clone(), "EVOHERD_TOKEN".to_owned()),
            (None, Some(path)) => (input::read_text(path, MIB)?, path.display().to_string()),
            (None, None) => return Ok(None),
        };
        let token = text.trim();
        if (1..=1024).contains(&token.len()) && token.bytes().all(|b| matches!(b, b' '..=b'~')) {
            Ok(Some(token.to_owned()))
        } else {
            Err(Error::Input(format!(
                "{holder} must hold only a token: one line of 1 to 1024 visible ASCII characters"
            )))
        }
    }

    pub(super) fn authority(&self) -> Result<Option<Vec<u8>>, Error> {
        self.tls_ca.as_deref().map(read_pem).transpose()
    }

    pub(super) fn target(&self, url: &str) -> Result<Target, Error> {
        Target::new(url, self.token()?.as_deref(), self.authority()?.as_deref())
            .map_err(Error::target)
    }

    pub(super) fn allow_hosts(&self) -> Vec<String> {
        let names = self.allow_host.iter().flat_map(|names| names.split(',')).map(str::trim);
        names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
    }

    pub(super) fn evaluators(&self) -> Result<Evaluators, Error> {
        let mut evaluators = Evaluators::default();
        for (specs, once) in [(&self.evaluator, false), (&self.evaluator_once, true)] {
            for spec in specs {
                evaluators.insert_command(spec, once).map_err(Error::Input)?;
            }
        }
        if self.allow_python {
            evaluators.allow_python(self.python.clone());
        }
        Ok(evaluators)
    }

    /// Whether workers must refuse a coordinator without a token. They then need one themselves.
    pub(super) fn requires_token(&self) -> Result<bool, Error> {
        let is_required = self.allow_python && !self.allow_open_coordinator;
        if is_required && self.token()?.is_none() {
            return Err(Error::Input(
                "--allow-python lets clients run any code here, so it needs a coordinator with a \
                 token; set EVOHERD_TOKEN or give --token-file, or accept a coordinator that anyone \
                 can use with --allow-open-coordinator"
                    .to_owned(),
            ));
        }
        Ok(is_required)
    }

    /// The settings of a coordinator that others connect to.
    pub(super) fn server(&self, mode: Mode) -> Result<evoherd_coordinator::Settings, Error> {
        let mut server = evoherd_coordinator::Settings::new(self.folder(), mode);
        server.listen = self.listen.clone().unwrap_or(server.listen);
        server.token = self.token()?;
        server.allow_anonymous = self.allow_anonymous;
        server.allow_hosts = self.allow_hosts();
        server.store_limit = self.store_limit;
        server.client_command = self.client_command.clone();
        server.trace_viewer = self.trace_viewer.clone();
        let is_address = |text: &str| text.starts_with("http://") || text.starts_with("https://");
        if !self.trace_viewer.as_deref().is_none_or(is_address) {
            return Err(Error::Input(
                "--trace-viewer must start with http:// or https://".to_owned(),
            ));
        }
        server.tls = match (&self.tls_cert, &self.tls_key) {
            (Some(certificate), Some(key)) => {
                Some(Tls { certificate: read_pem(certificate)?, key: read_pem(key)? })
            }
            (None, None) => None,
            _ => return Err(Error::Input("TLS needs both --tls-cert and --tls-key".to_owned())),
        };
        Ok(server)
    }
}

/// An empty variable is unset, as Compose passes one for each that it has no value for.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.to_string_lossy().into_owned())
}

/// Words an error as a variable's, since the file and the flags have been checked by now.
fn blame_variable(error: &ConfigError) -> String {
    match error {
        ConfigError::Type { key: Some(key), unexpected, expected, .. } => {
            format!("EVOHERD_{}: expected {expected}, found {unexpected}", key.to_uppercase())
        }
        ConfigError::At { key: Some(key), error, .. } => {
            format!("EVOHERD_{}: {error}", key.to_uppercase())
        }
        other => format!("an EVOHERD_* variable is wrong: {other}"),
    }
}

fn read_file(path: &Path) -> Result<Config, Error> {
    let fault = |cause: String| Error::Input(format!("{}: {}", path.display(), cause.trim_end()));
    let text = input::read_text(path, MIB)?;
    let file = Config::builder().add_source(File::from_str(&text, FileFormat::Toml)).build();
    // An experiment's reader names what an editor has slipped in, or saved in another encoding.
    if file.is_err() || text.contains(char::REPLACEMENT_CHARACTER) {
        let source = Source { label: path.display().to_string(), text, ..Source::default() };
        source.check_syntax().map_err(Error::experiment)?;
    }
    let file = file.map_err(|e| fault(e.to_string()))?;
    // `config` would take 2.7 for 3, and offers no spelling for an unknown key.
    let table: Value = file.clone().try_deserialize().map_err(|e| fault(e.to_string()))?;
    strict::read::<Settings>(&table).map_err(|error| fault(error.to_string()))?;
    Ok(file)
}

fn read_pem(path: &Path) -> Result<Vec<u8>, Error> {
    match input::read_text(path, MIB)? {
        pem if pem.contains("-----BEGIN ") => Ok(pem.into_bytes()),
        _ => Err(Error::Input(format!("{} is not a PEM file", path.display()))),
    }
}

/// A variable holds one text, where a file or repeated flags hold a list.
fn one_or_more<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected text in quotes, or a list of such")]
    enum Texts {
        One(String),
        More(Vec<String>),
    }
    Ok(match Texts::deserialize(deserializer)? {
        Texts::One(text) => vec![text],
        Texts::More(texts) => texts,
    })
}
