//! A front of many objectives in parallel coordinates. The axes lie one below the other, so that
//! sixteen names have room on a phone.

use evoherd_shared::declared::Objective;
use maud::{Markup, html};
use serde_json::json;

use super::marks::{Mark, NAME_LETTERS, Picture, Series, Shape, outlines};
use super::palette::{INK, LOST, MUTED, WARNING};
use super::plane::{LINE, Plane, scale};
use super::ramp::Ramp;
use crate::text;

pub(crate) fn chart(objectives: &[Objective], series: &Series) -> Markup {
    let ramps = objectives.iter().enumerate().map(|(index, objective)| {
        Ramp::new(objective, series.marks.iter().map(move |mark| mark.values[index]))
    });
    let (ramps, gaps) = (Vec::from_iter(ramps), objectives.len() as i32 - 1);
    let gap = (720 / gaps).max(3 * LINE);
    let plane = Plane { left: 200, top: 2 * LINE + 16, width: 890, height: gap * gaps };
    let rows = || ramps.iter().zip((0..).map(|row| plane.top + row * gap));
    let corners = |mark: &Mark| {
        let corner =
            |((ramp, y), value): ((&Ramp<'_>, i32), &f64)| [plane.x(ramp.share(*value)), y];
        Vec::from_iter(rows().zip(&mark.values).map(corner))
    };
    let lines = |is_wanted: fn(&Mark) -> bool| {
        html! { @for mark in series.marks.iter().filter(|mark| is_wanted(mark)) {
            polyline points={ @for [x, y] in corners(mark) { (x) "," (y) " " } } {}
        } }
    };
    let opacity = if series.marks.len() > 300 { 0.15 } else { 0.35 };
    let drawing = html! {
        text x=(plane.left) y=(LINE - 10) { "← worse" }
        text x=(plane.x(1.0)) y=(LINE - 10) text-anchor="end" { "better →" }
        g fill="none" stroke-linejoin="round" {
            g stroke=(series.colour) stroke-width="2" stroke-opacity=(opacity) {
                (lines(|mark| mark.role.is_empty()))
            }
            g stroke=(WARNING) stroke-width=(if gaps > 7 { 2 } else { 3 }) {
                (lines(|mark| !mark.role.is_empty() && !mark.is_knee))
            }
            (outlines())
            // The dashes show both that it is the knee and whether it is chosen.
            g stroke=(LOST) stroke-width="7" stroke-dasharray="18 12" { (lines(|mark| mark.is_knee)) }
        }
        @for (ramp, y) in rows() {
            @let [worst, best] = ramp.ends(3);
            line x1=(plane.left) x2=(plane.x(1.0)) y1=(y) y2=(y) stroke=(MUTED) stroke-width="2" {}
            text.over x="8" y=(y - 24) dy="-0.3em" fill=(INK) {
                (text::line(&ramp.objective.name, NAME_LETTERS)) (scale(&ramp.axis))
            }
            text x=(plane.left - 14) y=(y) dy="0.35em" text-anchor="end" { (worst) }
            text x=(plane.x(1.0) + 14) y=(y) dy="0.35em" { (best) }
        }
    };
    let keys = [(LOST, "knee"), (WARNING, "best in an objective"), (series.colour, "others")];
    let picture = Picture {
        shape: Shape::Lines,
        height: (plane.bottom() + LINE) as u32,
        description: &format!("{} objectives in parallel coordinates", objectives.len()),
        keys: &keys.map(|(colour, name)| (colour, name.to_owned())),
        names: objectives.iter().map(|own| own.name.as_str()).collect(),
        series: std::slice::from_ref(series),
    };
    picture.around(&drawing, |_, mark| json!(corners(mark)))
}
