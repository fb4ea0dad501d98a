mod contents;

use std::ops::ControlFlow;

use evoherd_search::{METHODS, Population, resolve};
use evoherd_shared::experiment::Source;
use evoherd_shared::status::Progress;
use rusqlite::Connection;
use tempfile::TempDir;

use super::*;

const RUN: RunKey = RunKey { variant: 0, seed: u64::MAX };
const PAGE: usize = 16384;

fn create(id: u64) -> Vec<(u64, Change)> {
    let mut source = Source { text: "problem.kind = 'onemax'".to_owned(), ..Source::default() };
    let plan = resolve(&source, METHODS).unwrap();
    source.files.insert("a.map", *b"the content of a file");
    let progress = Progress { id, ..Progress::default() };
    let key = Some(format!("key {id}"));
    let submitted = Submitted::new(source, &plan);
    vec![(id, Change::Create { key, submitted }), (id, Change::Progress(progress.into()))]
}

fn lineage(id: u64, generation: u64, bytes: usize) -> (u64, Change) {
    let population = Population { genomes: vec![7; bytes].into(), ..Population::default() };
    let generations =
        vec![Individuals { generation, population, descent: Vec::new(), figures: Vec::new() }];
    (id, Change::Individuals { run: RUN, kept: Kept::Lineage, generations })
}

/// A closed store with one experiment.
fn filled() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::open(folder.path()).unwrap();
    writer.commit(create(1)).unwrap();
    writer.commit(vec![lineage(1, 0, 5 * PAGE)]).unwrap();
    folder
}

fn edit(folder: &TempDir, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = std::fs::read(file(folder.path())).unwrap();
    change(&mut bytes);
    std::fs::write(file(folder.path()), bytes).unwrap();
}

fn execute(folder: &TempDir, sql: &str) {
    Connection::open(file(folder.path())).unwrap().execute_batch(sql).unwrap();
}

#[track_caller]
fn assert_refused_untouched(folder: &TempDir, cause: &str) {
    let before = std::fs::read(file(folder.path())).unwrap();
    for error in [Writer::open(folder.path()).err(), Reader::check(folder.path()).err()] {
        let message = error.expect("it was accepted").to_string();
        assert!(message.contains(cause) && message.contains("evoherd.db"), "{message}");
    }
    assert!(before == std::fs::read(file(folder.path())).unwrap(), "the file was changed");
}

#[test]
fn a_newer_store_is_refused_and_untouched() {
    let folder = filled();
    execute(&folder, "PRAGMA user_version = 3");
    assert_refused_untouched(&folder, "newer evoherd (format 3)");
}

#[test]
fn a_newer_store_that_was_killed_keeps_its_log() {
    let (folder, copy) = (filled(), tempfile::tempdir().unwrap());
    let open = Connection::open(file(folder.path())).unwrap();
    open.execute_batch("PRAGMA user_version = 3").unwrap();
    for name in ["evoherd.db", "evoherd.db-wal"] {
        std::fs::copy(folder.path().join(name), copy.path().join(name)).unwrap();
    }
    assert_refused_untouched(&copy, "format 3");
    let log = |folder: &TempDir| std::fs::read(folder.path().join("evoherd.db-wal")).unwrap();
    assert!(log(&copy) == log(&folder));
}

#[test]
fn a_damaged_or_truncated_store_is_refused_and_untouched() {
    let damage: [fn(&mut Vec<u8>); 8] = [
        Vec::clear,
        |bytes| bytes[..16].fill(0),
        |bytes| bytes[PAGE..2 * PAGE].fill(0xAB),
        |bytes| bytes.truncate(bytes.len() - PAGE),
        |bytes| bytes.truncate(bytes.len() - 100),
        |bytes| bytes.truncate(PAGE),
        |bytes| bytes.truncate(50),
        |bytes| bytes.truncate(1),
    ];
    for damage in damage {
        let folder = filled();
        edit(&folder, damage);
        assert_refused_untouched(&folder, "damaged");
    }
}

#[test]
fn another_programs_file_is_refused_and_untouched() {
    for sql in ["CREATE TABLE notes (text)", "PRAGMA application_id = 7", "PRAGMA user_version = 1"]
    {
        let folder = tempfile::tempdir().unwrap();
        execute(&folder, sql);
        assert_refused_untouched(&folder, "another program");
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(file(folder.path()), "name,score\n".repeat(1000)).unwrap();
    assert_refused_untouched(&folder, "not an evoherd store");
}

#[test]
fn a_store_that_was_killed_while_it_was_made_is_made_again() {
    let (own, released) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(own.path().join("evoherd.db.new"), "SQLite").unwrap();
    execute(&released, "PRAGMA journal_mode = WAL");
    for folder in [own, released] {
        Writer::open(folder.path()).unwrap().commit(create(1)).unwrap();
        assert_eq!(Reader::open(folder.path()).unwrap().experiments().unwrap().len(), 1);
    }
}

#[test]
fn a_log_whose_store_is_empty_or_gone_is_refused_and_kept() {
    let folder = filled();
    std::fs::write(folder.path().join(LOG), "the newest work").unwrap();
    edit(&folder, Vec::clear);
    assert_refused_untouched(&folder, "cut short");
    std::fs::remove_file(file(folder.path())).unwrap();
    let message = Writer::open(folder.path()).err().unwrap().to_string();
    assert!(message.contains("only its log is left"), "{message}");
    assert_eq!((log_bytes(folder.path()), file(folder.path()).exists()), (15, false));
}

#[test]
fn a_reader_that_holds_the_log_does_not_take_it_past_the_limit() {
    let (folder, limit) = (filled(), 2 << 20);
    let mut writer = Writer::open(folder.path()).unwrap();
    writer.limit(limit).unwrap();
    let reader = Reader::open(folder.path()).unwrap();
    reader.freeze().unwrap();
    let mut save = |byte| {
        let population = Population { genomes: vec![byte; 100_000].into(), ..Default::default() };
        let saved = writer.commit(vec![(1, contents::run(Default::default(), population))]);
        assert!(log_bytes(folder.path()) <= limit);
        saved
    };
    assert!(matches!((0..50).try_for_each(&mut save), Err(StoreError::LogFull)));
    drop(reader);
    (0..50).try_for_each(save).unwrap();
}

#[test]
fn every_commit_is_synced_in_full() {
    let folder = filled();
    let connection = open::for_writing(folder.path()).unwrap();
    let pragma =
        |name| -> i64 { connection.pragma_query_value(None, name, |row| row.get(0)).unwrap() };
    assert_eq!(["synchronous", "fullfsync"].map(pragma), [2, 1]);
}

#[test]
fn a_changed_byte_in_a_row_is_noticed_when_it_is_read() {
    let folder = filled();
    edit(&folder, |bytes| {
        for content in [&b"the content of a file"[..], &[7; 100]] {
            let at = bytes.windows(content.len()).position(|window| window == content).unwrap();
            bytes[at + 10] ^= 1;
        }
    });
    let reader = Reader::open(folder.path()).unwrap();
    let block = reader.each_kept((1, RUN, Kept::Lineage), 0, |_| ControlFlow::Continue(()));
    for error in [reader.files(1).unwrap_err(), block.unwrap_err()] {
        assert!(error.to_string().contains("checksum"), "{error}");
    }
}

#[test]
fn a_full_store_takes_none_of_a_group_and_has_room_again_after_a_deletion() {
    let folder = filled();
    let mut writer = Writer::open(folder.path()).unwrap();
    writer.limit(1).unwrap();
    let group = || Vec::from_iter(create(2).into_iter().chain([lineage(2, 0, 3 * PAGE)]));
    assert!(writer.commit(group()).unwrap_err().to_string().contains("full"));
    let reader = Reader::open(folder.path()).unwrap();
    assert_eq!(reader.experiments().unwrap().len(), 1);
    assert_eq!(reader.keys().unwrap(), [("key 1".to_owned(), 1)]);

    writer.commit(vec![(1, Change::Delete)]).unwrap();
    assert_eq!(reader.last_id().unwrap(), 1, "an id is never used again");
    writer.commit(group()).unwrap();
    assert_eq!(reader.keys().unwrap(), [("key 2".to_owned(), 2)]);
}

#[test]
fn a_folder_has_one_owner_until_that_lets_go() {
    let folder = tempfile::tempdir().unwrap();
    assert!(owner_of(folder.path()).is_none());
    let first = Ownership::take(folder.path(), "http://127.0.0.1:65000", false).unwrap();
    let refusal = Ownership::take(folder.path(), "http://second", false).err().unwrap().to_string();
    assert!(
        refusal.contains(&format!("process {}, at http://127.0.0.1:65000", std::process::id()))
    );
    drop(first);
    assert!(owner_of(folder.path()).is_none());
    let _second = Ownership::take(folder.path(), "http://a:1", false).unwrap();
    assert_eq!(owner_of(folder.path()).unwrap().url, "http://a:1");
}

#[test]
fn a_sound_store_that_cannot_be_opened_spends_its_reserve_and_is_not_called_damaged() {
    let folder = filled();
    assert!(folder.path().join("reserve").exists());
    // As on a full disk, SQLite cannot make the files that it keeps beside the store.
    std::os::unix::fs::symlink("absent/file", folder.path().join("evoherd.db-shm")).unwrap();
    let message = Reader::check(folder.path()).unwrap_err().to_string();
    assert!(message.contains("the disk may be full") && !message.contains("damaged"), "{message}");
    assert!(!folder.path().join("reserve").exists());
}
