//! What the racer takes, refuses and doubts.

use evoherd_shared::problems::car::centre_line::Station;
use serde_json::json;

use crate::support::{general_driver, pack, racer, rectangle, ring, stations, text_of};

#[test]
fn the_sensors_and_the_units_decide_the_genes() {
    let genes = |table| racer(table, &[]).unwrap().space().length();
    assert_eq!(genes(json!({})), 194);
    assert_eq!(genes(json!({ "rays": [30], "arcs": [], "hidden": 0 })), 4);
    assert_eq!(genes(json!({ "rays": [], "arcs": [1, 2], "hidden": 10 })), 86);
}

#[test]
fn resolved_settings_give_the_same_problem() {
    let track = text_of(&ring(100.0, 12.0, 126));
    for table in [json!({ "circuits": 9, "laps": 3 }), json!({ "tracks": "0.csv", "width": 9 })] {
        let tracks: &[&str] = if table["width"].is_null() { &[] } else { &[&track] };
        let first = racer(table, tracks).unwrap();
        let (second, genome) = (racer(first.settings(), tracks).unwrap(), pack(&general_driver()));
        assert_eq!((first.settings(), first.noise()), (second.settings(), second.noise()));
        assert_eq!(first.describe(&genome, 0), second.describe(&genome, 0));
    }
}

#[test]
fn a_wrong_setting_is_named() {
    for (table, message) in [
        (json!({ "track": "a.csv" }), "track: unknown key; did you mean `tracks`?"),
        (json!({ "tracks": ["a.csv"] }), "tracks: the file a.csv was not sent"),
        (json!({ "tracks": vec!["a.csv"; 101] }), "tracks: takes at most 100, not 101"),
        (json!({ "width": 10 }), "width: it is for `tracks`"),
        (json!({ "circuits": 0 }), "circuits: must be from 1 to 1000"),
        (json!({ "laps": 0 }), "laps: must be from 1 to 1000"),
        (json!({ "champion_samples": 0 }), "champion_samples: must be from 1"),
        (json!({ "margin": -1 }), "margin: must be from 0 to 3"),
        (json!({ "rays": [10, -10] }), "rays.1: must be from 0 to 80, not -10"),
        (json!({ "rays": vec![1; 9] }), "rays: takes at most 8, not 9"),
        (json!({ "arcs": [9] }), "arcs.0: must be from 0.1 to 8"),
        (json!({ "rays": [], "arcs": [] }), "blind"),
        (json!({ "hidden": 64 }), "hidden: must be from 0 to 63"),
    ] {
        let error = racer(table, &[]).err().unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_track_that_cannot_be_driven_is_refused_and_one_in_other_units_is_doubted() {
    let mut aside = ring(100.0, 12.0, 126);
    aside[0] = Station { left: 0.5, right: 11.5, ..aside[0] };
    let near_corner = [(297.0, 0.0), (300.0, 0.0), (300.0, 200.0), (0.0, 200.0), (0.0, 0.0)];
    assert!(racer(json!({}), &[&text_of(&rectangle())]).is_ok());
    for (track, message) in [
        (text_of(&stations(near_corner, 14.0)), "begin the track on a straight"),
        (text_of(&ring(40.0, 1.2, 126)), "0.csv: the road narrows to 1.20; the racer is 2 m wide"),
        (text_of(&ring(5.0, 3.0, 30)), "the lap must be 50 to 100000 long"),
        (text_of(&ring(1e5, 1e4, 126)), "the lap must be 50 to 100000 long"),
        (text_of(&ring(20.0, 8.0, 5000)), "too dense"),
        (text_of(&aside), "the first point is 0.50 from an edge"),
        ("0,0,5,5\n1,x,5,5\n".to_owned(), "tracks: 0.csv, line 2"),
        ("{\"points\": []}".to_owned(), "0.csv is JSON, which is not read"),
    ] {
        let error = racer(json!({}), &[&track]).err().unwrap().to_string();
        assert!(error.starts_with("tracks: ") && error.contains(message), "{error}");
    }
    let long = text_of(&ring(15_000.0, 20.0, 500));
    assert!(racer(json!({}), &[&*long; 6]).err().unwrap().cause.contains("over 500 km"));

    let warnings =
        |width| racer(json!({}), &[&text_of(&ring(100.0, width, 126))]).unwrap().warnings();
    assert!(warnings(12.0).is_empty());
    for width in [2.2, 40.0] {
        assert!(warnings(width)[0].cause.ends_with("in metres"));
    }
}
