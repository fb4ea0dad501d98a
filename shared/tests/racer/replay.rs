//! A replay shows the laps that were scored.

use serde_json::{Value, json};

use crate::support::{general_driver, pack, racer, ring, text_of};

fn numbers(list: &Value) -> Vec<f64> {
    serde_json::from_value(list.clone()).unwrap()
}

#[test]
fn the_steps_follow_the_path_and_each_ray_ends_on_an_edge() {
    let problem = racer(json!({}), &[&text_of(&ring(100.0, 12.0, 126))]).unwrap();
    let (genome, zeros) = (pack(&general_driver()), vec![0; problem.space().stride()]);
    let (replay, details) =
        (problem.replay(&[&genome, &zeros]).unwrap(), problem.details(&genome, 0));
    let path: Vec<[f64; 2]> = serde_json::from_value(details["laps"][0]["path"].clone()).unwrap();
    assert_eq!(replay["cars"][0]["time"], details["laps"][0]["time"]);
    assert_eq!(replay["cars"][1]["outcome"], "crashed");

    let (steps, mut at) = (numbers(&replay["cars"][0]["steps"]), path[0]);
    assert_eq!(steps.len(), 2 * (path.len() - 1));
    for (step, [x, y]) in steps.chunks(2).zip(&path[1..]) {
        at = [at[0] + step[0] / 100.0, at[1] + step[1] / 100.0];
        assert!((at[0] - x).hypot(at[1] - y) < 0.01);
    }

    let (senses, degrees) = (replay["senses"].as_array().unwrap(), numbers(&replay["rays"]));
    assert_eq!(senses.len(), path.len() - 2);
    for (sensed, ends) in senses.iter().zip(path.windows(2)) {
        let heading = (ends[1][1] - ends[0][1]).atan2(ends[1][0] - ends[0][0]);
        let angles = degrees.iter().flat_map(|own| [1.0, -1.0].map(|side| side * own.to_radians()));
        let sight = numbers(&sensed["arcs"])[21];
        for (angle, length) in angles.zip(numbers(&sensed["rays"])) {
            let (angle, length) = (heading + angle, length / 10.0);
            let radius =
                (ends[1][0] + length * angle.cos()).hypot(ends[1][1] + length * angle.sin());
            let off_edge = ((radius - 100.0).abs() - 6.0).abs();
            assert!(off_edge < 0.1 || length > sight - 1.0, "{length} m end at {radius}");
        }
    }
}

#[test]
fn a_large_field_on_a_long_lap_has_longer_frames() {
    let problem = racer(json!({}), &[&text_of(&ring(12_000.0, 20.0, 2000))]).unwrap();
    let genome = pack(&general_driver());
    let replay = problem.replay(&[&genome[..]; 24]).unwrap();
    let frames = numbers(&replay["cars"][0]["steps"]).len() / 2;
    assert!(replay["frame"] == 0.2 && 24 * frames <= 200_000, "{frames}");
    assert!(replay["senses"].as_array().unwrap().len().abs_diff(frames) <= 1);
    assert_eq!(problem.replay(&[]).unwrap()["cars"], json!([]));
}
