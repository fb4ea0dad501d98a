//! Where the time of an average generation went.

use evoherd_coordinator::results::TimeSpent;
use maud::Markup;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::palette::{IDLE, INK, MUTED, SERIES};
use super::{Frame, WIDTH, draw, font};
use crate::text;

const ROW: u32 = 92;

/// Draws the mean time of each phase, or gives `None` if no time was measured.
pub(crate) fn chart(time: TimeSpent, generations: u64) -> Option<Markup> {
    let TimeSpent { breeding, queue, wire, simulation, store } = time;
    let phases = [
        ("Breeding", breeding, SERIES[3]),
        ("Queue", queue, SERIES[1]),
        ("Wire", wire, SERIES[5]),
        ("Simulation", simulation, SERIES[0]),
        ("Store", store, SERIES[2]),
    ];
    let total: f64 = phases.iter().map(|phase| phase.1).sum();
    if generations == 0 || !total.is_normal() {
        return None;
    }
    let each = |seconds: f64| text::duration(seconds / generations as f64);
    let height = ROW * phases.len() as u32;
    let drawing = draw(height, |area| {
        let pixel = |seconds: f64| 4 + (seconds / total * f64::from(WIDTH - 12)) as i32;
        let mut start = 0.0;
        for ((name, seconds, colour), top) in phases.into_iter().zip((0..).step_by(ROW as usize)) {
            let bar = |from: i32, to: i32| [(from, top + 42), (to.max(from + 4), top + 76)];
            area.draw(&Rectangle::new(bar(pixel(0.0), pixel(total) + 4), IDLE.rgb().filled()))?;
            area.draw(&Rectangle::new(
                bar(pixel(start), pixel(start + seconds)),
                colour.rgb().filled(),
            ))?;
            let set = |colour, side| font(colour).pos(Pos::new(side, VPos::Bottom));
            area.draw_text(name, &set(INK, HPos::Left), (pixel(0.0), top + 38))?;
            let share = format!("{} · {}", each(seconds), text::percent(seconds / total));
            area.draw_text(&share, &set(MUTED, HPos::Right), (pixel(total), top + 38))?;
            start += seconds;
        }
        Ok(())
    });
    let description =
        phases.map(|(name, seconds, _)| format!("{name} {}", each(seconds))).join(", ");
    let frame = Frame { height, description: &description, y_title: "", keys: &[], readout: None };
    Some(frame.around(&drawing))
}
