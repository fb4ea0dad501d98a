//! Experiment files and the files that they name, as the command line finds them.

use std::fs::File;

use crate::support::{Sandbox, digests};

const MAP: &str = "type octile\nheight 2\nwidth 4\nmap\n....\n....\n";
const WALK: &str = "[problem]\nkind = 'grid'\nmap = 'a.map'\nstart = [0, 0]\ngoal = [3, 1]\n\
                    [stop]\ngenerations = 3\n";

#[test]
fn paths_in_a_file_are_relative_to_it_and_those_in_an_override_to_the_current_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("study/walk.toml", WALK);
    sandbox.write("study/a.map", MAP);
    sandbox.write("a.map", MAP.replace("....", ".@.."));
    assert_eq!(sandbox.json("run study/walk.toml")["name"], "walk");
    sandbox.run("run study/walk.toml --set problem.map=a.map").expect(2).says("reach");
}

#[test]
fn input_files_travel_with_the_experiment_and_stay_with_it() {
    let (here, there) = (Sandbox::new(), Sandbox::new());
    here.write("walk.toml", WALK);
    here.write("a.map", MAP);
    let coordinator = there.coordinator("");
    let (at, _worker) =
        (format!("--coordinator {}", coordinator.url), there.worker(&coordinator.url, ""));
    here.json(&format!("run walk.toml {at}"));
    let extended = there.json(&format!("extend 1 --seeds 2 {at}"));
    assert_eq!(digests(&extended), digests(&here.json("run walk.toml --seeds 2")));
}

#[test]
fn a_file_saved_as_utf_16_gives_the_same_experiment() {
    let sandbox = Sandbox::new();
    let text = format!("\u{FEFF}{}", sandbox.run("init tiletroop").stdout.replace('\n', "\r\n"));
    sandbox.write("a.toml", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    assert_eq!(sandbox.json("run a.toml")["settings"], sandbox.json("run tiletroop")["settings"]);
}

#[test]
fn bad_input_is_refused_before_the_data_folder_is_made() {
    let sandbox = Sandbox::new();
    sandbox.write("walk.toml", WALK);
    sandbox.write("typo.toml", "[problem]\nkind = 'car'\n[algorithm]\npopulaton = 5\n");
    sandbox.write("short.map", MAP.replace("height 2", "height 3"));
    sandbox.write("car/notes.txt", "");
    File::create(sandbox.path("huge")).unwrap().set_len(1 << 36).unwrap();
    for (arguments, expected) in [
        (
            "typo.toml",
            "typo.toml, line 4: algorithm.populaton: unknown key; did you mean `population`?",
        ),
        ("absent.toml", "cannot read absent.toml"),
        ("gird", "there is no file gird, and no preset is called gird; did you mean `grid`?"),
        ("walk.toml", "walk.toml, line 3: problem.map: cannot read a.map"),
        ("walk.toml --set problem.map=short.map", "short.map, line "),
        ("walk.toml --set problem.map=huge", "over the limit of 32 MiB"),
        ("walk.toml --set problem.map=/dev/zero", "over the limit of 32 MiB"),
        ("huge", "over the limit of 4 MiB"),
        ("car --set algorithm.population=1000001", "over the limit of 1000000"),
        ("car --seeds 100001", "over the limit of 100000 runs"),
        ("car --set algorithm.mutation=gaussian", "does not suit"),
        ("car --coordinator ''", "--coordinator is empty"),
        ("car --slots 0", "1 to 4096 slots"),
        ("car --workers 1001", "at most 1000 workers"),
        ("car --evaluator game", "NAME=COMMAND"),
        ("car --listen nonsense", "cannot listen on nonsense"),
        ("car --token-file absent", "cannot read absent"),
    ] {
        let output = sandbox.run(&format!("run {arguments}")).expect(2).says(expected);
        assert!(output.stdout.is_empty() && !sandbox.path("evoherd-data").exists(), "{arguments}");
    }
}
