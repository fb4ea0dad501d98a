//! The command line. It is no part of the library's interface.

mod commands;
mod flags;
mod follow;
mod interrupt;
mod output;
mod parent;
mod place;
mod settings;
mod show;
mod sockets;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use self::commands::Command;
use self::interrupt::Interrupt;
use self::parent::Parent;
use self::settings::Settings;
use crate::Error;
use crate::telemetry::{self, LogFormat};
use crate::worker::cores;

/// The runtime's threads only move messages: simulations, breeding and the store have their own.
const MOST_RUNTIME_THREADS: u32 = 4;
const MANY_WORKERS: u32 = 100;

/// Evolutionary search whose fitness comes from a simulation, on one machine or a cluster.
#[derive(Parser)]
#[command(name = "evoherd", version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// A TOML file of settings; EVOHERD_* variables and flags override it
    #[arg(long, global = true, value_name = "FILE", help_heading = "Process")]
    config: Option<PathBuf>,
    /// How logs are written to stderr; RUST_LOG chooses which [default: text]
    #[arg(long, global = true, value_name = "FORMAT", help_heading = "Process")]
    log_format: Option<LogFormat>,
    #[command(flatten)]
    parent: Parent,
}

const AFTER_HELP: &str = "\
Start with:
  evoherd run racer                evolve a driver that laps a circuit
  evoherd init grid > grid.toml    an experiment file to edit

Exit status: 0 done, 1 failed, 2 bad input, 130 interrupted.";

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    Interrupted = 130,
}

/// What every command is given.
struct Context {
    settings: Settings,
    interrupt: Interrupt,
    parent: Parent,
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let arguments = commands::shield_negative_genomes(std::env::args_os());
    let exit = execute(Arguments::parse_from(arguments)).unwrap_or_else(|error| {
        output::note(format_args!("error: {error}"));
        if matches!(error, Error::Input(_)) { Exit::BadInput } else { Exit::Failed }
    });
    ExitCode::from(exit as u8)
}

fn execute(Arguments { command, config, log_format, parent }: Arguments) -> Result<Exit, Error> {
    let mut flags = evoherd_shared::settings::write(&command);
    flags["log_format"] = evoherd_shared::settings::write(&log_format);
    let settings = Settings::load(config, &flags)?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(runtime_threads(&settings))
        .enable_all()
        .build()
        .map_err(|error| Error::Failed(format!("cannot start the runtime: {error}")))?;
    let format = settings.log_format.unwrap_or_default();
    let _telemetry = telemetry::install(format, command.log_level(), command.service());
    let exit = runtime.block_on(async {
        let interrupt = Interrupt::install(parent.clone())?;
        command.execute(&Context { settings, interrupt, parent: parent.clone() }).await
    });
    // Everything is saved by now, and a name look-up or an abandoned export may still be blocking.
    runtime.shutdown_background();
    parent.clean_up();
    exit
}

/// Half the cores are left to other work, unless both ends of many connections are in this process.
fn runtime_threads(settings: &Settings) -> usize {
    let has_many_workers = settings.workers.is_some_and(|workers| workers >= MANY_WORKERS);
    let threads = if has_many_workers { cores() } else { cores().div_ceil(2) };
    threads.min(MOST_RUNTIME_THREADS) as usize
}
