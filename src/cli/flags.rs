//! Flags that several commands share. Those that are serialized override the setting of that name.

use std::path::PathBuf;

use clap::Args;
use evoherd_shared::status::ExperimentRef;
use serde::Serialize;

use crate::{Error, Experiment};

#[derive(Args)]
pub(super) struct ExperimentFlags {
    /// A TOML file, or a preset: racer, car, car-obstacles, grid, tiletroop, tiletroop-match, onemax
    experiment: PathBuf,
    /// Overrides a key with a TOML value or a bare word, as in algorithm.population=50
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<String>,
}

impl ExperimentFlags {
    pub(super) fn read(&self) -> Result<Experiment, Error> {
        Ok(Experiment::named(&self.experiment)?.with_overrides(self.overrides.clone()))
    }
}

/// An experiment, and where it is.
#[derive(Args, Serialize)]
pub(super) struct Subject {
    /// The experiment's number, or `last`
    #[arg(value_name = "ID", value_parser = experiment)]
    #[serde(skip)]
    pub(super) experiment: ExperimentRef,
    #[command(flatten)]
    #[serde(flatten)]
    pub(super) place: PlaceFlags,
}

pub(super) fn experiment(text: &str) -> Result<ExperimentRef, &'static str> {
    match (text, text.parse()) {
        ("last", _) => Ok(ExperimentRef::Newest),
        (_, Ok(id @ 1..)) => Ok(ExperimentRef::Id(id)),
        _ => Err("expected a number from `evoherd list`, or `last`"),
    }
}

#[derive(Args, Serialize)]
#[command(next_help_heading = "Cluster or folder")]
pub(super) struct PlaceFlags {
    /// Uses the cluster at this address, such as http://127.0.0.1:7433, and no folder
    #[arg(long, value_name = "URL")]
    pub(super) coordinator: Option<String>,
    /// The data folder [default: ./evoherd-data]
    #[arg(long, value_name = "DIR")]
    pub(super) data: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    credentials: CredentialFlags,
    /// How long to wait for a lost coordinator, or in an embedded cluster for a well worker
    /// [default: 300]
    #[arg(long, value_name = "SECONDS")]
    patience: Option<u32>,
}

#[derive(Args, Serialize)]
pub(super) struct CredentialFlags {
    /// A file that holds the coordinator's token; overrides EVOHERD_TOKEN
    #[arg(long, value_name = "FILE")]
    token_file: Option<String>,
    /// The PEM certificate of the authority that signed an https coordinator's
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<String>,
}

/// The flags of the commands that serve a data folder.
#[derive(Args, Serialize)]
pub(super) struct ServerFlags {
    /// HOST:PORT for gRPC and the dashboard; port 0 takes a free one [default: 127.0.0.1:7433]
    #[arg(long, value_name = "ADDR")]
    pub(super) listen: Option<String>,
    /// The data folder [default: ./evoherd-data]
    #[arg(long, value_name = "DIR")]
    data: Option<String>,
    /// A file that holds the token, which any address but loopback needs; overrides EVOHERD_TOKEN
    #[arg(long, value_name = "FILE")]
    token_file: Option<String>,
    /// Jaeger's address, or any viewer's with {experiment} in it, for pages to link to
    #[arg(long, value_name = "URL")]
    trace_viewer: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    admission: AdmissionFlags,
}

#[derive(Args, Serialize)]
struct AdmissionFlags {
    /// Listens beyond loopback with no token, so that anyone who can connect may do anything
    #[arg(long)]
    allow_anonymous: bool,
    /// A host name that pages answer to when there is no token
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
}

#[derive(Args, Serialize)]
pub(super) struct EvaluatorFlags {
    /// Offers a program that stays running, and answers a line of JSON with a line of JSON
    #[arg(long, value_name = "NAME=COMMAND")]
    evaluator: Vec<String>,
    /// Offers a program that is run once for each evaluation
    #[arg(long, value_name = "NAME=COMMAND")]
    evaluator_once: Vec<String>,
    /// Runs the Python functions that clients send, so that whoever has the token can run any code
    #[arg(long)]
    allow_python: bool,
    /// The Python for those [default: the python3 beside this program, or else on the PATH]
    #[arg(long, value_name = "FILE")]
    python: Option<String>,
    /// Runs them even for a coordinator that requires no token
    #[arg(long)]
    allow_open_coordinator: bool,
}

/// The flags of the commands that start an experiment and follow it.
#[derive(Args, Serialize)]
pub(super) struct FollowFlags {
    /// Prints the results as one JSON object
    #[arg(long, help_heading = None)]
    pub(super) json: bool,
    /// Prints the experiment's number and leaves it to the cluster; needs --coordinator
    #[arg(long, help_heading = None)]
    pub(super) detach: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub(super) embedded: EmbeddedFlags,
}

#[derive(Args, Serialize)]
#[command(next_help_heading = "Embedded cluster, without --coordinator")]
pub(super) struct EmbeddedFlags {
    /// Workers in this process; with 0, it waits for others to join [default: 1]
    #[arg(long, value_name = "N")]
    workers: Option<u32>,
    /// Slots for each worker [default: the workers share the cores]
    #[arg(long, value_name = "N")]
    slots: Option<u32>,
    /// HOST:PORT for the dashboard and for other workers [default: a free port of loopback]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    evaluators: EvaluatorFlags,
    #[command(flatten)]
    #[serde(flatten)]
    admission: AdmissionFlags,
}

/// The flags that were given, by the name of their setting.
pub(super) fn given(flags: &impl Serialize) -> serde_json::Map<String, serde_json::Value> {
    let mut flags = evoherd_shared::settings::write(flags).as_object().cloned().unwrap_or_default();
    flags.retain(|_, value| {
        !(value.is_null() || *value == false || value.as_array().is_some_and(Vec::is_empty))
    });
    flags
}
