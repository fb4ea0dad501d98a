//! A damaged store gives an error or the right answer, and nothing else.

use std::path::Path;

use evoherd::LocalCluster;
use evoherd_proto::dial::{Connection, Target};
use evoherd_proto::v1::coordinator_service_client::CoordinatorServiceClient;
use evoherd_proto::v1::{self, State, Table};
use evoherd_shared::random::Generator;
use serde_json::Value;
use tempfile::TempDir;
use tokio_stream::StreamExt;
use tonic::Status;

use crate::fixture::fixture;
use crate::stage::Stage;
use crate::support::Sandbox;

const FLIPS: usize = 1000;
/// It is the fixture's experiment that has a file, a lineage, a failure and partial scores.
const PAUSED: u64 = 2;

type Client = CoordinatorServiceClient<Connection>;
/// What each question was answered, or why not.
type Answers = Vec<Result<String, String>>;

#[tokio::test(flavor = "multi_thread")]
async fn no_flipped_bit_gives_a_wrong_result_or_a_panic() {
    let sound = compact_store().await;
    let right = Vec::from_iter(ask_all(&sound).await.into_iter().map(Result::unwrap));
    // Much of a page is empty, and a flip there would show nothing.
    let is_used = |at: &usize| sound[at & !7..][..8] != [0; 8];
    let (used, mut generator) =
        (Vec::from_iter((0..sound.len()).filter(is_used)), Generator::new(1));
    let (mut refused, mut noticed_later) = (0, 0);
    let mut flips = tokio::task::JoinSet::new();
    for started in 1..=FLIPS {
        let (at, bit) = (used[generator.below(used.len())], generator.below(8));
        let mut flipped = sound.clone();
        flipped[at] ^= 1 << bit;
        flips.spawn(async move { (at, bit, ask_all(&flipped).await) });
        while flips.len() >= if started < FLIPS { 8 } else { 1 } {
            let (at, bit, answers) = flips.join_next().await.unwrap().unwrap();
            for (answer, right) in answers.iter().zip(&right) {
                let is_sound = match answer {
                    Ok(answer) => answer == right,
                    Err(error) => !error.contains("panic") && !error.contains("unexpectedly"),
                };
                assert!(is_sound, "bit {bit} of byte {at} gave {answer:?}");
            }
            refused += usize::from(answers.len() == 1);
            noticed_later += usize::from(answers.len() > 1 && answers.iter().any(Result::is_err));
        }
    }
    println!("{refused} were refused at once, and {noticed_later} noticed later");
    // The rest are in what no question reads, such as replays and the submitted text.
    assert!(refused > FLIPS / 10 && noticed_later > FLIPS / 5, "the flips did not reach the data");
}

#[test]
fn a_block_that_goes_while_the_coordinator_runs_is_an_error_and_not_a_shorter_table() {
    let stage = Stage::new();
    let _worker = stage.worker("--slots 1");
    stage.json("run onemax --seeds 2 --set record=lineage --set stop.generations=3");
    stage.json("extend 1 --generations 6");
    let store = rusqlite::Connection::open(stage.sandbox.path("cluster/evoherd.db")).unwrap();
    for (kind, command, what) in [
        (14, "export 1 --table generations", "history"),
        (15, "export 1 --table lineage", "lineage"),
        (9, "status 1", "runs"),
    ] {
        stage.run(command).expect(0);
        let last = "SELECT max(rowid) FROM pieces WHERE kind = ?";
        store.execute(&format!("DELETE FROM pieces WHERE rowid = ({last})"), [kind]).unwrap();
        stage.run(command).expect(1).says(&format!("the {what} of experiment 1 cannot be found"));
    }
}

#[test]
fn a_store_that_was_cut_to_nothing_is_not_taken_for_a_new_one() {
    let sandbox = Sandbox::new();
    sandbox.write("evoherd-data/evoherd.db", "");
    for command in ["list", "run onemax"] {
        sandbox.run(command).expect(2).says("is damaged").says("cut short");
    }
    assert_eq!(std::fs::read(sandbox.path("evoherd-data/evoherd.db")).unwrap(), b"");
}

/// The first fixture in today's format, with no free page.
async fn compact_store() -> Vec<u8> {
    let folder = folder_with(&fixture("format-1/evoherd.db"));
    start(folder.path()).await.unwrap().stop().await.unwrap();
    let file = folder.path().join("evoherd.db");
    rusqlite::Connection::open(&file).unwrap().execute_batch("VACUUM").unwrap();
    std::fs::read(file).unwrap()
}

/// It is in memory where that can be had, since thousands of syncs take long.
fn folder_with(store: &[u8]) -> TempDir {
    let folder = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
    std::fs::write(folder.path().join("evoherd.db"), store).unwrap();
    std::fs::write(folder.path().join("reserve"), "").unwrap();
    folder
}

async fn start(folder: &Path) -> Result<LocalCluster, evoherd::Error> {
    LocalCluster::builder().data(folder).slots(1).start().await
}

/// Asks for the list, each status and every export, and then resumes.
async fn ask_all(store: &[u8]) -> Answers {
    let folder = folder_with(store);
    let cluster = match start(folder.path()).await {
        Ok(cluster) => cluster,
        Err(error) => return vec![Err(error.to_string())],
    };
    let mut client = Client::new(Target::new(cluster.url(), None, None).unwrap().connection());
    let mut answers = vec![list(&mut client).await];
    for id in [1, PAUSED] {
        answers.push(status(&mut client, id).await);
        for table in [Table::Runs, Table::Summary, Table::Generations] {
            answers.push(export(&mut client, id, table).await);
        }
    }
    answers.push(export(&mut client, PAUSED, Table::Lineage).await);
    answers.push(resume(&mut client).await);
    drop(client);
    let stopped = cluster.stop().await.map(|()| String::new()).map_err(|error| error.to_string());
    let answers = answers.into_iter().map(|answer| answer.map_err(|error| error.to_string()));
    answers.chain([stopped]).collect()
}

async fn list(client: &mut Client) -> Result<String, Status> {
    let list = client.list_experiments(v1::ListExperimentsRequest {}).await?.into_inner();
    list.map(|each| Ok(format!("{:?}", each?.progress))).collect().await
}

async fn status(client: &mut Client, id: u64) -> Result<String, Status> {
    let pieces = client.get_outcome(v1::GetOutcomeRequest { id }).await?.into_inner();
    pieces.map(|piece| Ok(piece?.json)).collect().await
}

async fn export(client: &mut Client, id: u64, table: Table) -> Result<String, Status> {
    let request = v1::ExportRequest { id, table: table.into(), ..Default::default() };
    client.export(request).await?.into_inner().map(|piece| Ok(piece?.text)).collect().await
}

/// Gives the runs that it ends with.
async fn resume(client: &mut Client) -> Result<String, Status> {
    client.resume(v1::ResumeRequest { id: PAUSED }).await?;
    let watch = client.watch(v1::WatchRequest { id: PAUSED }).await?.into_inner();
    let last = watch.collect::<Result<Vec<_>, _>>().await?.pop().unwrap().progress.unwrap();
    if last.state() != State::Finished {
        return Err(Status::aborted(last.message));
    }
    let outcome: Value = serde_json::from_str(&status(client, PAUSED).await?).unwrap();
    Ok(outcome["runs"].to_string())
}
