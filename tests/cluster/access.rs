//! Who is let in.

use evoherd_coordinator::{Mode, Settings};
use prost::Message;
use prost_types::FileDescriptorSet;
use tonic::Code;
use tonic_reflection::pb::{v1, v1alpha};

use crate::imitation::call;
use crate::stage::Stage;
use crate::support::Sandbox;

const TOKEN: &str = "correct-horse";

fn guarded() -> Stage {
    let sandbox = Sandbox::new();
    sandbox.write("token", TOKEN);
    sandbox.write("wrong", "battery-staple");
    Stage::with(sandbox, "--token-file token")
}

/// The path of every call in a set of descriptors.
fn paths(descriptors: &[u8]) -> Vec<String> {
    let mut paths = Vec::new();
    for file in FileDescriptorSet::decode(descriptors).unwrap().file {
        for service in &file.service {
            let path = |method: &str| format!("/{}.{}/{method}", file.package(), service.name());
            paths.extend(service.method.iter().map(|method| path(method.name())));
        }
    }
    paths
}

#[test]
fn every_call_but_the_health_checks_needs_the_token() {
    let stage = guarded();
    let code = |path: &str, token| {
        call::<(), ()>(&stage, token, path, tokio_stream::once(()))
            .map_or_else(|status| status.code(), |_| Code::Ok)
    };
    let sets = [evoherd_proto::DESCRIPTORS, v1::FILE_DESCRIPTOR_SET, v1alpha::FILE_DESCRIPTOR_SET];
    let guarded = sets.map(paths).concat();
    assert!(guarded.len() >= 15, "{guarded:?}");
    for path in &guarded {
        for token in
            [None, Some(""), Some("correct"), Some("correct-horse2"), Some("CORRECT-HORSE")]
        {
            assert_eq!(code(path, token), Code::Unauthenticated, "{path} with {token:?}");
        }
        assert_ne!(code(path, Some(TOKEN)), Code::Unauthenticated, "{path}");
    }
    for path in paths(tonic_health::pb::FILE_DESCRIPTOR_SET) {
        assert_eq!(code(&path, None), Code::Ok, "{path}");
    }
}

#[test]
fn a_worker_without_the_token_exits_and_says_why() {
    let stage = guarded();
    for flags in ["", "--token-file wrong"] {
        let refused = stage.run(&format!("worker {flags}")).says("the token is missing or wrong");
        assert!(refused.code > 0 && !refused.stderr.contains("battery"));
    }
    let _worker = stage.worker("--token-file token");
    stage.json("run onemax --token-file token");
    assert!(!stage.coordinator.process.stderr().contains(TOKEN));
}

#[test]
fn only_loopback_is_served_without_a_token() {
    assert_eq!(Settings::new("folder", Mode::Serve).listen, "127.0.0.1:7433");
    let sandbox = Sandbox::new();
    sandbox.write("empty", "\n");
    for command in ["coordinator", "run onemax"] {
        for address in ["0.0.0.0:0", "[::]:0"] {
            let mut command = sandbox.command(&format!("{command} --listen {address}"));
            sandbox
                .start(command.env("EVOHERD_TOKEN", ""))
                .wait()
                .expect(2)
                .says("--allow-anonymous");
        }
    }
    sandbox.run("coordinator --listen 0.0.0.0:0 --token-file empty").expect(2);
    assert!(!sandbox.path("evoherd-data").exists());
}

#[test]
fn tls_serves_those_who_trust_the_certificate_and_nobody_else() {
    let sandbox = Sandbox::new();
    for name in ["own", "other"] {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        sandbox.write(&format!("{name}.pem"), made.cert.pem());
        sandbox.write(&format!("{name}.key"), made.signing_key.serialize_pem());
    }
    let mismatched = "coordinator --listen 127.0.0.1:0 --tls-cert own.pem --tls-key other.key";
    sandbox.run(mismatched).expect(2).says("--tls-key");
    let stage = Stage::with(sandbox, "--tls-cert own.pem --tls-key own.key");
    let plain = stage.coordinator.url.replace("https:", "http:");
    let mut refused = [
        stage.spawn("list --tls-ca other.pem"),
        stage.sandbox.spawn(&format!("list --coordinator {plain}")),
    ];
    stage.run("list").expect(2).says("--tls-ca");
    stage.spawn("worker --tls-ca other.pem").wait_for_stderr("certificate");
    let _worker = stage.worker("--tls-ca own.pem");
    assert_eq!(
        stage.json("run onemax --tls-ca own.pem")["runs"],
        stage.sandbox.json("run onemax")["runs"]
    );
    refused[0].wait().expect(1).says("certificate");
    refused[1].wait().expect(1).says("cannot reach");
}
