//! Input at and beyond the limits.

use evoherd_proto::v1::SubmitRequest;
use evoherd_shared::limits::MIB;
use tonic::Code;

use crate::stage::Stage;
use crate::support::Sandbox;

const OVER: [(&[&str], &str); 7] = [
    (&["algorithm.population=1000001"], "limit of 1000000 individuals"),
    (&["problem.bits=8388609"], "1 MiB"),
    (&["problem.bits=9000000000000000000"], "1 MiB"),
    (&["problem.bits=8388608", "algorithm.population=257"], "256 MiB"),
    (&["seeds=100001"], "limit of 100000 runs"),
    (&["seeds=9000000000000000000"], "limit of 100000 runs"),
    (&["seeds=50001", "sweep.problem.bits=[8,9]"], "limit of 100000 runs"),
];

#[test]
fn the_command_line_refuses_each_limit_by_name() {
    let sandbox = Sandbox::new();
    for (overrides, name) in OVER {
        sandbox
            .run(&format!("run onemax --set {}", overrides.join(" --set ")))
            .expect(2)
            .says(name);
    }
    std::fs::File::create(sandbox.path("big")).unwrap().set_len(32 * MIB as u64 + 1).unwrap();
    sandbox.run("run grid --set problem.map=big").expect(2).says("32 MiB");
    sandbox.run("run big").expect(2).says("4 MiB");
    sandbox.run("worker --slots 4097 --coordinator http://127.0.0.1:0").expect(2).says("4096");
}

#[test]
fn the_coordinator_refuses_each_limit_by_name_and_opens_no_path() {
    let stage = Stage::new();
    let refuse = |request: SubmitRequest, name: &str| {
        let status = stage.runtime.block_on(stage.client().submit(request)).unwrap_err();
        assert!(matches!(status.code(), Code::InvalidArgument | Code::OutOfRange), "{status}");
        assert!(status.message().contains(name), "{status}");
    };
    let toml = |toml: &str| SubmitRequest { toml: toml.to_owned(), ..SubmitRequest::default() };
    for (overrides, name) in OVER {
        let overrides = overrides.iter().map(ToString::to_string).collect();
        refuse(SubmitRequest { overrides, ..toml("problem.kind = 'onemax'") }, name);
    }
    let grid = toml("problem = { kind = 'grid', map = 'a.map', start = [0, 0], goal = [1, 0] }");
    let with_files = |sizes: &[usize]| {
        let files = ["a.map", "b.map"]
            .iter()
            .zip(sizes)
            .map(|(name, size)| (name.to_string(), vec![b'.'; *size].into()));
        SubmitRequest { files: files.collect(), ..grid.clone() }
    };
    refuse(with_files(&[32 * MIB + 1]), "32 MiB");
    refuse(with_files(&[25 * MIB, 25 * MIB]), "48 MiB");
    refuse(toml(&"#".repeat(4 * MIB + 1)), "4 MiB");
    refuse(toml(&"#".repeat(60 * MIB)), "limit");
    stage.sandbox.write("a.map", "type octile\nheight 1\nwidth 2\nmap\n..\n");
    refuse(grid, "was not sent");
    assert_eq!(stage.submit("onemax"), 1);
}

#[test]
fn genomes_maps_and_results_over_four_mebibytes_pass_both_ways() {
    let stage = Stage::new();
    let _worker = stage.worker("--slots 1");
    let widest =
        "onemax --set problem.bits=8388608 --set algorithm.population=6 --set stop.generations=1";
    let outcome = stage.json(&format!("run {widest}"));
    assert_eq!(outcome["runs"][0]["best"]["genome"].as_str().unwrap().len(), 2 + 8 * MIB);

    let rows = format!("{}\n", ".".repeat(2048)).repeat(2048);
    stage.sandbox.write("a.map", format!("type octile\nheight 2048\nwidth 2048\nmap\n{rows}"));
    let far =
        "--set problem.map=a.map --set problem.start=[2047,2047] --set problem.goal=[2045,2047]";
    let outcome = stage.json(&format!("run grid {far} --set stop.generations=3"));
    assert_eq!(
        (&outcome["runs"][0]["failures"], &outcome["usage"]["retries"]),
        (&0.into(), &0.into())
    );
}
