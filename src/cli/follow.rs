//! Setting an experiment going, following it to its end, and printing its results.

use evoherd_shared::experiment::{Plan, Source};
use evoherd_shared::status::{ExperimentRef, Progress, State, Steer};
use serde::Deserialize;
use serde_json::Value;

use super::flags::{self, FollowFlags};
use super::interrupt::TIME_TO_STOP;
use super::output::{self, note};
use super::place::{Need, Place, quoted};
use super::settings::Settings;
use super::show::remarks::Remarks;
use super::show::words::hang;
use super::{Context, Exit, show, sockets};
use crate::client::{Client, Download, Text};
use crate::{Error, LocalCluster, LocalClusterBuilder, Outcome};

pub(super) enum Start {
    /// With a key, it goes on with the experiment that was submitted under that key, if any was.
    Submit(Box<(Source, Plan)>, Option<String>),
    Steer(ExperimentRef, Steer),
}

impl Start {
    /// Says what is known to be doubtful once the experiment has been accepted.
    fn warn(&self, progress: &Progress, remarks: &Remarks) {
        if let Self::Submit(loaded, _) = self {
            remarks.say_warnings(&loaded.1.warnings);
        }
        remarks.say(progress);
    }

    /// Says so if an extension has finished where it began, which was at `accepted`.
    async fn note_if_in_vain(&self, client: &Client, accepted: &Progress) -> Result<(), Error> {
        if let Self::Steer(_, Steer::Extend(_)) = self {
            let now = client.progress(ExperimentRef::Id(accepted.id)).await?;
            if (now.state, now.evaluations) == (State::Finished, accepted.evaluations) {
                note(show::extension::in_vain(&client.outcome(now.id).await?));
            }
        }
        Ok(())
    }

    async fn send(&self, client: &Client, remarks: &Remarks) -> Result<Progress, Error> {
        match self {
            Self::Submit(loaded, None) => client.submit(&loaded.0).await,
            Self::Submit(loaded, Some(key)) => client.submit_or_resume(&loaded.0, key).await,
            Self::Steer(experiment, steer) => {
                // The user may have mended these, so to say them again would mislead.
                let before = client.progress(*experiment).await?;
                remarks.skip_earlier(&before);
                client.steer(ExperimentRef::Id(before.id), *steer).await
            }
        }
    }
}

/// What `run`, `resume` and `extend` do.
pub(super) async fn start(
    context: &Context,
    place: &Place<'_>,
    start: Start,
    flags: &FollowFlags,
) -> Result<Exit, Error> {
    place.wait_for_idle_owner_to_exit().await?;
    // A second `run` is not sent to the folder's owner. It tries to start its own coordinator, and
    // that error names the owner.
    let served = if let Start::Submit(..) = start { place.is_cluster() } else { place.is_served() };
    if flags.detach && !served {
        return Err(Error::Input(
            "--detach needs a cluster to leave the experiment with: start `evoherd coordinator` \
             and give --coordinator URL"
                .to_owned(),
        ));
    } else if !served {
        return embed(context, place, start, flags).await;
    } else if let Some(flag) = flags::given(&flags.embedded).keys().next() {
        return Err(Error::Input(format!(
            "--{} is for an embedded cluster, and this goes to a coordinator that is running; its \
             workers are started with `evoherd worker`",
            flag.replace('_', "-")
        )));
    }
    let remarks = Remarks::default();
    let progress =
        place.ask(Need::Change, async |client| start.send(client, &remarks).await).await?;
    context.parent.announce(&progress, None);
    if !flags.detach {
        note(format_args!("Experiment {} ({})", progress.id, progress.name));
        start.warn(&progress, &remarks);
        let exit =
            wait(context, place, ExperimentRef::Id(progress.id), flags.json, &remarks).await?;
        if matches!(exit, Exit::Done) {
            place
                .ask(Need::Read, async |client| start.note_if_in_vain(client, &progress).await)
                .await?;
        }
        return Ok(exit);
    }
    start.warn(&progress, &remarks);
    place.ask(Need::Read, async |client| start.note_if_in_vain(client, &progress).await).await?;
    if flags.json {
        let _ = output::json(&progress)?;
    } else {
        let _ = output::lines(progress.id)?;
        note(format_args!("Follow it with: {}", place.command("wait", progress.id)));
    }
    Ok(Exit::Done)
}

/// Follows an experiment that another process runs. A signal only stops the watching.
pub(super) async fn wait(
    context: &Context,
    place: &Place<'_>,
    experiment: ExperimentRef,
    json: bool,
    remarks: &Remarks,
) -> Result<Exit, Error> {
    let (printer, watched) = (Printer::new(json), std::cell::Cell::new(experiment));
    let following = place.ask_about(experiment, Need::Read, async |client, id| {
        watched.set(ExperimentRef::Id(id));
        let progress = watch(context, client, id, remarks).await?;
        printer.print(client, place, id, &[], remarks).await.map(|()| progress)
    });
    match context.interrupt.catch(TIME_TO_STOP).run_until_cancelled(following).await {
        Some(progress) => {
            let progress = progress?;
            Ok(conclude(&progress, &place.command("resume", progress.id)))
        }
        None => {
            if let ExperimentRef::Id(id) = watched.get() {
                let command = place.command("wait", id);
                note(format_args!("The experiment goes on. Follow it with: {command}"));
            }
            Ok(Exit::Interrupted)
        }
    }
}

async fn watch(
    context: &Context,
    client: &Client,
    id: u64,
    remarks: &Remarks,
) -> Result<Progress, Error> {
    if context.parent.is_driving() {
        context.parent.watch(client, id).await
    } else {
        show::progress::watch(client, id, remarks).await
    }
}

async fn embed(
    context: &Context,
    place: &Place<'_>,
    start: Start,
    flags: &FollowFlags,
) -> Result<Exit, Error> {
    let builder = builder(&context.settings)?;
    match &start {
        Start::Submit(loaded, _) => builder.require_all(&loaded.1)?,
        Start::Steer(experiment, steer) => {
            require_stored(place, &builder, *experiment, *steer).await?
        }
    }
    let interrupt = context.interrupt.catch(TIME_TO_STOP);
    sockets::allow_many();
    let cluster = builder.start().await?;
    let follow = async {
        let (client, remarks) = (&cluster.client, Remarks::default());
        let progress = start.send(client, &remarks).await?;
        let Progress { id, name, .. } = &progress;
        note(format_args!("Experiment {id} ({name}), dashboard at {}/", cluster.url()));
        context.parent.announce(&progress, Some(cluster.url()));
        let resume = resume_command(place, *id, flags);
        start.warn(&progress, &remarks);
        match interrupt.run_until_cancelled(watch(context, client, *id, &remarks)).await {
            Some(last) => {
                let last = last?;
                Printer::new(flags.json).print(client, place, *id, &[], &remarks).await?;
                start.note_if_in_vain(client, &progress).await?;
                Ok((conclude(&last, &resume), None))
            }
            None => Ok::<_, Error>((Exit::Interrupted, Some(resume))),
        }
    };
    let followed = follow.await;
    // Stopping pauses whatever still runs.
    let stopped = cluster.stop().await;
    let (exit, resume) = followed?;
    stopped?;
    if let Some(resume) = resume {
        note(format_args!("Paused. Go on with: {resume}"));
    }
    Ok(exit)
}

fn builder(settings: &Settings) -> Result<LocalClusterBuilder, Error> {
    let mut builder = LocalCluster::builder()
        .workers(settings.workers.unwrap_or(1))
        .data(settings.folder())
        .patience(settings.patience());
    if let Some(slots) = settings.slots {
        builder = builder.slots(slots);
    }
    if let Some(address) = &settings.listen {
        if settings.tls_cert.is_some() {
            let cause = "tls_cert is set, and only `evoherd coordinator` can listen with TLS";
            return Err(Error::Input(cause.to_owned()));
        }
        builder = builder.listen(address);
    }
    builder.worker.token = settings.token()?;
    builder.worker.evaluators = settings.evaluators()?;
    // The coordinator has the same token, so its own workers need not ask whether it has one.
    settings.requires_token()?;
    builder.embedded = true;
    builder.allow_anonymous = settings.allow_anonymous;
    builder.allow_hosts = settings.allow_hosts();
    Ok(builder)
}

/// Refuses, before anything changes, a stored experiment whose evaluator is not offered.
async fn require_stored(
    place: &Place<'_>,
    builder: &LocalClusterBuilder,
    experiment: ExperimentRef,
    steer: Steer,
) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Stored {
        state: State,
        settings: Value,
    }
    let Stored { state, settings } = place
        .ask_about(experiment, Need::Read, async |client, id| client.outcome(id).await)
        .await?;
    if matches!(steer, Steer::Resume) && !matches!(state, State::Paused | State::Failed) {
        return Ok(());
    }
    let swept = settings["variants"].as_array().into_iter().flatten();
    let names =
        swept.map(|own| &own["problem.evaluator"]).chain([&settings["problem"]["evaluator"]]);
    names.filter_map(Value::as_str).try_for_each(|name| builder.require(name))
}

/// The command that resumes an experiment. It repeats the embedded cluster's flags, as its
/// evaluators are stored nowhere.
fn resume_command(place: &Place<'_>, id: u64, flags: &FollowFlags) -> String {
    let mut command = place.command("resume", id);
    for (key, value) in flags::given(&flags.embedded) {
        for value in value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice) {
            command += &format!(" --{}", key.replace('_', "-"));
            if !value.is_boolean() {
                command += &format!(" {}", quoted(&evoherd_shared::experiment::plain(value)));
            }
        }
    }
    command
}

/// Says why an experiment did not finish, if it did not.
fn conclude(progress: &Progress, resume: &str) -> Exit {
    let Progress { id, state, message, .. } = progress;
    let cause = if message.is_empty() { String::new() } else { format!(": {}", hang(message)) };
    match state {
        State::Finished => return Exit::Done,
        State::Failed => note(format_args!(
            "Experiment {id} failed{cause}\nMend the cause, and try the failed runs again with: {resume}"
        )),
        State::Paused => {
            note(format_args!("Experiment {id} is paused{cause}\nGo on with: {resume}"))
        }
        _ => note(format_args!("Experiment {id} is {state}{cause}")),
    }
    Exit::Failed
}

/// Prints an experiment's results, once however often it is tried.
pub(super) struct Printer {
    json: Option<Download<'static>>,
}

impl Printer {
    pub(super) fn new(json: bool) -> Self {
        Self { json: json.then(|| Download::new(output::data)) }
    }

    /// `causes` are those of failed tries that the user has not been told of.
    pub(super) async fn print(
        &self,
        client: &Client,
        place: &Place<'_>,
        id: u64,
        causes: &[String],
        remarks: &Remarks,
    ) -> Result<(), Error> {
        match &self.json {
            Some(download) => {
                client.download(id, Text::Outcome, download).await?;
                // They differ between executions, so the JSON does not hold them.
                Remarks::default().say_causes(causes);
                Ok(())
            }
            None => {
                let export = place.command("export", id);
                let mut outcome: Outcome = client.outcome(id).await?;
                outcome.notes.retain(|note| !remarks.has_printed_tip(note));
                output::lines(show::outcome::describe(&outcome, causes, &export)).map(drop)
            }
        }
    }
}

/// What `pause`, `cancel` and `delete` do.
pub(super) async fn steer(
    place: &Place<'_>,
    experiment: ExperimentRef,
    steer: Steer,
    json: bool,
) -> Result<Exit, Error> {
    let send = async |client: &Client, id| client.steer(ExperimentRef::Id(id), steer).await;
    let progress = place.ask_about(experiment, Need::Change, send).await?;
    let Progress { id, name, state, .. } = &progress;
    let _ = match steer {
        _ if json => output::json(&progress),
        Steer::Delete => output::lines(format_args!("Experiment {id} ({name}) is deleted")),
        _ => output::lines(format_args!("Experiment {id} ({name}) is {state}")),
    }?;
    Ok(Exit::Done)
}
