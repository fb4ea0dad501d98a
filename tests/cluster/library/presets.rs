//! One answer for each preset, wherever it runs.

use evoherd::LocalCluster;

use super::{finish, preset};
use crate::support::{Sandbox, digests};

/// Of seed 1. Those of the published profile, the first four, hold for every release.
const PINNED: [(&str, &str); 7] = [
    ("car", "4276d42492fac835567ddedc5adcad89"),
    ("car-obstacles", "c042257d2597c616f6fab0403fb34272"),
    ("grid", "6d92bf6cafb3d5aecdca0c21deee6548"),
    ("tiletroop", "fa0da05c3fbe26d1d6b6a1859c3f2443"),
    ("tiletroop-match", "fac9846d84c5fe8daeb451dc1cf29605"),
    ("onemax", "69ecd163fc09b25caeae89d5931cbe5c"),
    ("racer", "8c6016abc945f40a461ee1068c508c03"),
];

fn overrides(name: &str) -> Vec<(&'static str, u32)> {
    // These two take too long whole.
    let shorter: &[_] = match name {
        "tiletroop-match" => {
            &[("stop.generations", 2), ("problem.boards", 1), ("problem.champion_samples", 2)]
        }
        "racer" => &[("stop.evaluations", 500)],
        _ => &[],
    };
    shorter.iter().copied().chain([("seeds", 3)]).collect()
}

#[tokio::test]
async fn presets_have_their_digests_on_one_worker_on_four_and_on_separate_processes() {
    let one = LocalCluster::builder().workers(1).slots(1).start().await.unwrap();
    let four = LocalCluster::builder().workers(4).slots(2).start().await.unwrap();
    let mut expected = Vec::new();
    for (name, digest) in PINNED {
        let experiment = overrides(name).iter().fold(preset(name), |e, (key, n)| e.set(key, n));
        let alone = finish(&one, experiment.clone()).await;
        let shared = finish(&four, experiment).await;
        assert_eq!(alone.runs[0].digest, digest, "{name}");
        assert_eq!((&alone.runs, &alone.summary), (&shared.runs, &shared.summary), "{name}");
        expected.push((name, Vec::from_iter(alone.runs.into_iter().map(|run| run.digest))));
    }
    drop((one, four));

    let sandbox = Sandbox::new();
    let coordinator = sandbox.coordinator("");
    let _workers = ["--slots 1", "--slots 3"].map(|flags| sandbox.worker(&coordinator.url, flags));
    for (name, expected) in expected {
        let flags =
            String::from_iter(overrides(name).iter().map(|(key, n)| format!(" --set {key}={n}")));
        let line = format!("run {name}{flags} --coordinator {}", coordinator.url);
        assert_eq!(digests(&sandbox.json(&line)), expected, "{name}");
    }
}
