//! A client whose connection breaks at the worst moment.

use std::io::{Read, Write, copy};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread::spawn;

use super::column;
use crate::support::Sandbox;

/// A relay to `url` that breaks its first connection in place of passing on the answer's `mark`.
/// Gives the flag that leads through it.
fn breaking_at(url: &str, mark: &'static [u8]) -> String {
    let (listener, upstream) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), url.replace("http://", ""));
    let flag = format!("--coordinator http://{}", listener.local_addr().unwrap());
    spawn(move || {
        for first in [true, false] {
            let (mut client, mut server) = (listener.accept()?.0, TcpStream::connect(&upstream)?);
            let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
            spawn(move || copy(&mut from, &mut to));
            let (mut buffer, mut recent) = ([0; 4096], Vec::<u8>::new());
            while let Ok(length @ 1..) = server.read(&mut buffer) {
                recent.drain(..recent.len().saturating_sub(mark.len()));
                recent.extend(&buffer[..length]);
                if first && recent.windows(mark.len()).any(|bytes| bytes == mark) {
                    break;
                }
                client.write_all(&buffer[..length])?;
            }
            client.shutdown(Shutdown::Both)?;
        }
        std::io::Result::Ok(())
    });
    flag
}

#[test]
fn a_submission_whose_answer_is_lost_makes_one_experiment() {
    let sandbox = Sandbox::new();
    let coordinator = sandbox.coordinator("");
    let through = breaking_at(&coordinator.url, b"only-once");
    let submitted = sandbox.run(&format!("run car --set name=only-once --detach {through}"));
    assert_eq!(submitted.expect(0).says("lost the coordinator").stdout, "1\n");
    assert_eq!(column(&sandbox.json("list --data cluster"), "name"), ["only-once"]);
}

#[test]
fn an_export_that_breaks_half_way_goes_on_where_it_stopped() {
    let sandbox = Sandbox::new();
    sandbox
        .json("run onemax --seeds 2 --set record=lineage --set stop.generations=40 --data cluster");
    let export = "export 1 --table lineage --format jsonl";
    let whole = sandbox.run(&format!("{export} --data cluster")).expect(0).stdout;
    let coordinator = sandbox.coordinator("");
    let through = breaking_at(&coordinator.url, b"\"seed\":2");
    let mended = sandbox.run(&format!("{export} {through}")).expect(0).says("lost the coordinator");
    assert!(whole.len() > 1 << 20 && mended.stdout == whole);
}
