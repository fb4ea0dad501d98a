//! One gene: a value against it, and its spread over the generations.

use std::fmt::Write;

use evoherd_coordinator::results::{GenePoint, GeneStudy, quartiles};
use evoherd_shared::genome::{Cell, Gene};
use evoherd_shared::random::Generator;
use maud::{Markup, html};

use super::axis::Axis;
use super::lines::{self, Axes, Line, Scale};
use super::palette::{LOST, SERIES};
use super::plane::{ABOVE, BELOW, Plane};
use super::{Frame, WIDTH};
use crate::text;

const HEIGHT: i32 = 400;
const MOST_TICKS: usize = 6;
/// A gene with no more values than this gets a column for each.
const MOST_COLUMNS: u64 = SERIES.len() as u64;
/// A number with more values than this is shown by its quartiles, since their shares would tangle.
const MOST_CURVES: u64 = 3;
/// A curve over the generations has about this many points, of at least so many individuals each.
const STRETCHES: usize = 40;
const SMALLEST_STRETCH: usize = 8;

/// A gene, and its place in a genome.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) name: &'a str,
    pub(crate) gene: &'a Gene,
    pub(crate) index: usize,
}

impl Subject<'_> {
    /// How many values it has, if they have no order or are few.
    fn columns(&self) -> Option<u64> {
        self.gene
            .levels()
            .filter(|levels| *levels <= MOST_COLUMNS || matches!(self.gene, Gene::Choice(_)))
    }

    /// Where a value lies across the chart. The ends are left free, so that no dot is cut.
    fn share(&self, cell: Cell) -> f64 {
        match (self.columns(), self.gene.level(cell)) {
            (Some(columns), Some(level)) => (level as f64 + 0.5) / columns as f64,
            _ => 0.02 + 0.96 * self.gene.share(cell).unwrap_or(0.0),
        }
    }

    fn label(&self, cell: Cell) -> String {
        let value = self.gene.write(cell);
        value
            .as_f64()
            .filter(|_| value.is_f64())
            .map_or_else(|| text::value(&value, 12), |real| text::significant(real, 3))
    }

    /// Ticks at round numbers, if it has many values and they lie evenly across the chart.
    fn round_ticks(&self) -> Option<Vec<(f64, String)>> {
        let point = |share| {
            let cell = self.gene.at_share(share);
            Some((self.gene.write(cell).as_f64()?, self.share(cell)))
        };
        let [(low, left), (middle, centre), (high, right)] =
            [point(0.0)?, point(0.5)?, point(1.0)?];
        let across = |share: f64| left + share * (right - left);
        let is_even = (across((middle - low) / (high - low)) - centre).abs() < 1e-3;
        if !is_even || self.columns().is_some() {
            return None;
        }
        let ticks = Axis::between(low, high).ticks(MOST_TICKS);
        let ticks = Vec::from_iter(ticks.into_iter().map(|(share, label)| (across(share), label)));
        (ticks.len() > 2).then_some(ticks)
    }

    fn ticks(&self) -> Vec<(f64, String)> {
        if let Some(ticks) = self.round_ticks() {
            return ticks;
        }
        let cells = match self.columns() {
            Some(columns) => {
                Vec::from_iter((0..columns).filter_map(|level| self.gene.at_level(level)))
            }
            None => (0..=4).map(|quarter| self.gene.at_share(f64::from(quarter) / 4.0)).collect(),
        };
        cells.into_iter().map(|cell| (self.share(cell), self.label(cell))).collect()
    }
}

/// A dot for each individual, of which there must be some, and a mark for each that has no value.
pub(crate) fn against(
    subject: Subject<'_>,
    value: &str,
    GeneStudy { points, left_out, .. }: &GeneStudy,
    scale: Scale,
) -> Markup {
    let is_drawn = |point: &&GenePoint| scale == Scale::Linear || point.value > 0.0;
    let y = Axis::on_scale(points.iter().filter(is_drawn).map(|point| point.value), scale);
    let left = Plane::margin(&y);
    let plane = Plane { left, top: ABOVE, width: WIDTH as i32 - left - 44, height: HEIGHT };
    let (spread, generator) =
        (subject.columns().map_or(0.0, |own| 0.6 / own as f64), &mut Generator::new(0));
    // One path of round ends is far smaller than an element for each dot.
    let mut dots = |points: &[GenePoint]| {
        points.iter().filter(is_drawn).fold(String::new(), |mut path, point| {
            let x = subject.share(point.cells[subject.index]) + spread * (generator.unit() - 0.5);
            let _ = write!(path, "M{} {}h0", plane.x(x), plane.y(y.share(point.value)));
            path
        })
    };
    let middle = points[points.len() / 2].generation;
    let (early, late) = points.split_at(points.partition_point(|point| point.generation <= middle));
    let mut keys = vec![(SERIES[9], format!("up to generation {}", text::count(middle)))];
    keys.extend((!late.is_empty()).then(|| (SERIES[0], "later".to_owned())));
    let dots = [early, late].map(&mut dots);
    let dots = Vec::from_iter(dots.into_iter().zip(keys.iter().map(|(colour, _)| *colour)));
    let marks = left_out.iter().fold(String::new(), |mut path, cells| {
        let x = subject.share(cells[subject.index]) + spread * (generator.unit() - 0.5);
        let _ = write!(path, "M{} {}v16", plane.x(x), plane.top - 18);
        path
    });
    keys.extend((!marks.is_empty()).then(|| (LOST, "no value".to_owned())));
    let drawing = html! {
        (plane.across_ticks(&subject.ticks(), &text::line(subject.name, 40)))
        (plane.up(&y, &text::line(value, 40), left))
        @for (path, colour) in dots {
            path d=(path) stroke=(colour) stroke-width="12" stroke-linecap="round" opacity="0.7" {}
        }
        @if !marks.is_empty() { path d=(marks) stroke=(LOST) stroke-width="6" opacity="0.8" {} }
    };
    let (height, description) =
        ((plane.bottom() + BELOW) as u32, &format!("{value} by {}", subject.name));
    Frame { height, description, y_title: "", keys: &keys, readout: None }.around(&drawing.0)
}

/// The quartiles of a number, or the share of each of a few values.
pub(crate) fn over_time(subject: Subject<'_>, points: &[GenePoint]) -> Option<Markup> {
    let stretches = stretches(points);
    let cells =
        |own: &[GenePoint]| Vec::from_iter(own.iter().map(|point| point.cells[subject.index]));
    let timed = || stretches.iter().map(|own| (own[own.len() / 2].generation as f64, cells(own)));
    let axes = Axes {
        x: "generation",
        y: "share",
        from_zero: true,
        height: (ABOVE + HEIGHT + BELOW) as u32,
    };
    let is_number = !matches!(subject.gene, Gene::Choice(_));
    let Some(columns) = subject.columns().filter(|count| !is_number || *count <= MOST_CURVES)
    else {
        let band = |(generation, cells): (f64, Vec<Cell>)| {
            let numbers = cells.into_iter().filter_map(|cell| subject.gene.write(cell).as_f64());
            Some((generation, quartiles(&Vec::from_iter(numbers))?))
        };
        let (name, points) =
            ("median and quartiles".to_owned(), timed().filter_map(band).collect());
        let axes = Axes { y: subject.name, from_zero: false, ..axes };
        let is_log = matches!(subject.gene, Gene::Real { log: true, .. });
        let scale = Some(if is_log { Scale::Log } else { Scale::Linear });
        return lines::chart_on(scale, axes, &[Line { name, colour: SERIES[0], points }]);
    };
    let count = |cells: &[Cell], value: Cell| cells.iter().filter(|cell| **cell == value).count();
    let (all, mut values) =
        (cells(points), Vec::from_iter((0..columns).filter_map(|own| subject.gene.at_level(own))));
    if values.len() > SERIES.len() {
        values.sort_by_cached_key(|value| std::cmp::Reverse(count(&all, *value)));
    }
    let line = |(value, colour)| {
        let shares =
            timed().map(|(at, cells)| (at, count(&cells, value) as f64 / cells.len() as f64));
        Line::plain(
            &format!("{} = {}", text::line(subject.name, 30), subject.label(value)),
            colour,
            shares,
        )
    };
    let chart = lines::chart(axes, &Vec::from_iter(values.into_iter().zip(SERIES).map(line)))?;
    Some(html! { (chart) p.note { "The share of the individuals that have each value." } })
}

/// Whole generations, joined until each stretch has enough individuals.
fn stretches(mut points: &[GenePoint]) -> Vec<&[GenePoint]> {
    let (size, mut stretches) = ((points.len() / STRETCHES).max(SMALLEST_STRETCH), Vec::new());
    while let Some(last) = points.get(size - 1).or(points.last()) {
        let stretch;
        (stretch, points) =
            points.split_at(points.partition_point(|own| own.generation <= last.generation));
        stretches.push(stretch);
    }
    stretches
}
