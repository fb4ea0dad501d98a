//! Curves, each perhaps with a band around it.

use maud::{Markup, html};
use plotters::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::axis::{Axis, plot};
use super::palette::Colour;
use super::{Frame, draw};
use crate::text;

pub(crate) struct Line {
    pub(crate) name: String,
    pub(crate) colour: Colour,
    /// Each x with the band's lower edge, the line and the band's upper edge.
    pub(crate) points: Vec<(f64, [f64; 3])>,
}

impl Line {
    pub(crate) fn plain(
        name: &str,
        colour: Colour,
        points: impl Iterator<Item = (f64, f64)>,
    ) -> Self {
        Self { name: name.to_owned(), colour, points: points.map(|(x, y)| (x, [y; 3])).collect() }
    }

    fn finite(&self) -> impl DoubleEndedIterator<Item = (f64, [f64; 3])> + Clone {
        self.points.iter().copied().filter(|(_, ys)| ys.iter().all(|y| y.is_finite()))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Axes<'a> {
    pub(crate) x: &'a str,
    pub(crate) y: &'a str,
    pub(crate) from_zero: bool,
    pub(crate) height: u32,
}

/// Leaves out the first tenth, where a steep rise would flatten all the rest.
pub(crate) fn skip_start(lines: &mut [Line]) {
    let ends = lines.iter().filter_map(|line| Some(line.points.last()?.0));
    let start = ends.fold(0.0, f64::max) / 10.0;
    lines.iter_mut().for_each(|line| line.points.retain(|(x, _)| *x >= start));
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Scale {
    Linear,
    Log,
}

/// A band that reaches almost to 0 is no reason for logarithms. An error that ends at exactly 0 is
/// no reason against them.
fn usual_scale(lines: &[Line]) -> Scale {
    let is_solved =
        lines.iter().any(|line| line.finite().last().is_some_and(|(_, ys)| ys[1] == 0.0));
    let curves = lines.iter().flat_map(Line::finite).map(|(_, ys)| ys[1]);
    let axis = Axis::measuring(curves.filter(|y| !is_solved || *y != 0.0));
    if axis.is_logarithmic() { Scale::Log } else { Scale::Linear }
}

/// Draws the lines, or gives `None` if they have no finite point.
pub(crate) fn chart(axes: Axes<'_>, lines: &[Line]) -> Option<Markup> {
    chart_on(None, axes, lines)
}

/// With no `scale`, the curves decide it.
pub(crate) fn chart_on(scale: Option<Scale>, axes: Axes<'_>, lines: &[Line]) -> Option<Markup> {
    let points = || lines.iter().flat_map(Line::finite);
    points().next()?;
    let x = Axis::counting(points().map(|(x, _)| x));
    let values = || points().flat_map(|(_, ys)| ys).chain(axes.from_zero.then_some(0.0));
    let scale = match scale.unwrap_or_else(|| usual_scale(lines)) {
        Scale::Log if !axes.from_zero && values().any(|y| y > 0.0) => Scale::Log,
        _ => Scale::Linear,
    };
    let has_place = |y: &f64| scale == Scale::Linear || *y > 0.0;
    let y = Axis::on_scale(values().filter(has_place), scale);
    let mut pixels = 0..0;
    let drawing = draw(axes.height, |area| {
        let mut plot = plot(area, (&x, axes.x), &y)?;
        pixels = plot.plotting_area().get_pixel_range().0;
        let place = |value: f64| if has_place(&value) { y.place(value) } else { y.range.start };
        let edge = |which: usize| move |(x, ys): (f64, [f64; 3])| (x, place(ys[which]));
        for line in lines.iter().filter(|line| line.finite().any(|(_, ys)| ys[0] != ys[2])) {
            let outline = line.finite().map(edge(0)).chain(line.finite().rev().map(edge(2)));
            let shade = line.colour.rgb().mix(if lines.len() > 4 { 0.1 } else { 0.16 });
            plot.draw_series([Polygon::new(Vec::from_iter(outline), shade)])?;
        }
        for line in lines {
            let style = line.colour.rgb().filled().stroke_width(4);
            let dots = if line.finite().count() == 1 { 6 } else { 0 };
            plot.draw_series(LineSeries::new(line.finite().map(edge(1)), style).point_size(dots))?;
        }
        Ok(())
    });
    let figures = |line: &Line| -> Value {
        line.finite().map(|(x, ys)| json!([x.round() as i64, text::figure(ys[1])])).collect()
    };
    let readout = json!({
        "axis": axes.x,
        "pixels": [pixels.start, pixels.end],
        "range": [x.range.start, x.range.end],
        "lines": lines.iter().map(figures).collect::<Value>(),
    });
    let y_title = format!("{}{}", axes.y, if y.is_logarithmic() { " (logarithmic)" } else { "" });
    let frame = Frame {
        height: axes.height,
        description: &format!("{y_title} by {}", axes.x),
        y_title: &y_title,
        keys: &Vec::from_iter(lines.iter().map(|line| (line.colour, line.name.clone()))),
        readout: Some(readout),
    };
    Some(html! {
        (frame.around(&drawing))
        @if !values().all(|y| has_place(&y)) {
            p.note { "The scale is logarithmic, so 0 and below are drawn on its lower edge." }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chart::palette::SERIES;

    const AXES: Axes<'_> = Axes { x: "generation", y: "fitness", from_zero: false, height: 600 };

    fn svg(name: &str, values: &[f64]) -> Option<String> {
        let points = values.iter().zip(0..).map(|(y, x)| (f64::from(x), *y));
        chart(AXES, &[Line::plain(name, SERIES[0], points)]).map(Markup::into_string)
    }

    #[test]
    fn any_two_finite_values_are_drawn_inside_the_chart() {
        let sizes = [0.0, 5e-324, 1e-300, 1e-20, 1.0, 1.0 + f64::EPSILON, 443.1, 1e20, f64::MAX];
        let values = || sizes.into_iter().flat_map(|size| [size, -size]);
        for pair in values().flat_map(|a| values().map(move |b| [a, b])) {
            let svg = svg("a", &pair).unwrap();
            let points = svg.rsplit("points=\"").next().unwrap().split('"').next().unwrap();
            let heights = points.split_whitespace().map(|point| point.split_once(',').unwrap().1);
            let heights: Vec<u32> = heights.map(|height| height.parse().unwrap()).collect();
            assert!(heights.len() == 2 && heights.iter().all(|y| *y < 600), "{pair:?}: {points}");
        }
    }

    #[test]
    fn failed_generations_are_left_out() {
        assert_eq!(svg("a", &[f64::NAN]), None);
        assert!(!svg("a", &[1.0, f64::NAN, 2.0]).unwrap().contains("NaN"));
    }

    #[test]
    fn a_curve_makes_the_axis_logarithmic_and_its_band_does_not() {
        let is_logarithmic = |first: [f64; 3]| {
            let points = vec![(0.0, first), (1.0, [30.0; 3])];
            let line = Line { name: String::new(), colour: SERIES[0], points };
            chart(AXES, &[line]).unwrap().into_string().contains("logarithmic")
        };
        assert!(is_logarithmic([1e-6; 3]) && !is_logarithmic([1e-6, 20.0, 25.0]));
    }

    #[test]
    fn an_error_that_falls_to_0_is_logarithmic_and_a_gain_from_0_is_not() {
        assert!(svg("a", &[1.0, 1e-9, 0.0]).unwrap().contains("on its lower edge"));
        assert!(!svg("a", &[0.0, 1e-9, 1.0]).unwrap().contains("logarithmic"));
    }

    #[test]
    fn a_name_stays_text() {
        assert!(!svg("</text><script>", &[1.0]).unwrap().contains("<script"));
    }
}
