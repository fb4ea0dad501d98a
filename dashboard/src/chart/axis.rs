//! Axes for any finite numbers. plotters gets only tame ones, as it cannot divide a range that is
//! empty, tiny or near overflow.

use std::ops::Range;

use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use super::lines::Scale;
use super::{Area, font, palette};
use crate::text;

/// Positive values get a logarithmic axis if the highest is this many times the lowest.
const LOGARITHMIC_FROM: f64 = 1e4;

pub(super) type Plot<'a, 'b> =
    ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

pub(super) struct Axis {
    /// The power of ten that values are divided by, unless the axis is logarithmic.
    unit: Option<f64>,
    pub(super) range: Range<f64>,
    /// Whether only whole numbers get a label.
    counts: bool,
}

impl Axis {
    /// An axis for generations, evaluations or seconds.
    pub(super) fn counting(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = extent(values);
        Self { unit: Some(1.0), range: low..high.max(low + 1.0), counts: true }
    }

    /// An axis for measured values, with some room above and below them.
    pub(super) fn measuring(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = extent(values);
        Self::around(low, high, true)
    }

    /// As [`Axis::measuring`], on a scale that was chosen. A logarithmic one takes only positive values.
    pub(super) fn on_scale(values: impl Iterator<Item = f64>, scale: Scale) -> Self {
        let (low, high) = extent(values);
        Self::fitted(low, high, scale == Scale::Linear || low <= 0.0)
    }

    /// An axis for scattered values. One value near 0 is usual in a front, so it is logarithmic only
    /// if most values would otherwise be squeezed together.
    pub(super) fn spreading(values: impl Iterator<Item = f64> + Clone) -> Self {
        let (low, high) = extent(values.clone());
        let squeezed = values.clone().filter(|value| *value < high / 100.0).count();
        Self::around(low, high, 2 * squeezed > values.count())
    }

    /// An axis with exactly these ends.
    pub(super) fn between(low: f64, high: f64) -> Self {
        let unit = unit_for(low, high);
        Self { unit: Some(unit), range: low / unit..high / unit, counts: false }
    }

    fn around(low: f64, high: f64, may_be_logarithmic: bool) -> Self {
        let is_linear = !may_be_logarithmic || low <= 0.0 || high / low < LOGARITHMIC_FROM;
        Self::fitted(low, high, is_linear)
    }

    fn fitted(low: f64, high: f64, is_linear: bool) -> Self {
        let unit = is_linear.then(|| unit_for(low, high));
        let mut axis = Self { unit, range: 0.0..1.0, counts: false };
        let (bottom, top) = (axis.place(low), axis.place(high));
        let room = if top - bottom > 1e-9 { (top - bottom) / 25.0 } else { 0.5 };
        axis.range = if low == 0.0 { 0.0 } else { bottom - room }..top + room;
        axis
    }

    pub(super) fn is_logarithmic(&self) -> bool {
        self.unit.is_none()
    }

    pub(super) fn place(&self, value: f64) -> f64 {
        self.unit.map_or(value.log10(), |unit| value / unit)
    }

    /// Where a value lies, from 0 at the start to 1 at the end.
    pub(super) fn share(&self, value: f64) -> f64 {
        self.share_of_place(self.place(value))
    }

    /// The shares and labels of some round values.
    pub(super) fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        if self.range.end - self.range.start <= 1e-9 {
            return Vec::new();
        }
        let places = RangedCoordf64::from(self.range.clone()).key_points(most);
        places.into_iter().map(|place| (self.share_of_place(place), self.label(place))).collect()
    }

    fn share_of_place(&self, place: f64) -> f64 {
        (place - self.range.start) / (self.range.end - self.range.start)
    }

    fn size(&self) -> f64 {
        self.range.start.abs().max(self.range.end.abs())
    }

    fn label(&self, place: f64) -> String {
        let span = self.range.end - self.range.start;
        let place = if place.abs() < span * 1e-9 { 0.0 } else { place };
        let value = self.unit.map_or(libm::exp10(place), |unit| place * unit);
        if self.counts && (value - value.round()).abs() > 1e-6 {
            String::new()
        } else if self
            .unit
            .is_some_and(|unit| unit * self.size() >= 1e4 && span > self.size() / 5.0)
        {
            text::compact(value)
        } else if self.is_logarithmic() && !(1e-3..1e5).contains(&value) {
            format!("{value:.0e}")
        } else if self.is_logarithmic() && span > 0.1 {
            text::significant(value, 3)
        } else {
            text::significant(value, if self.is_logarithmic() { 6 } else { 11 })
        }
    }
}

fn unit_for(low: f64, high: f64) -> f64 {
    let size = low.abs().max(high.abs());
    if size > 1e-300 { libm::exp10(size.log10().floor()) } else { 1.0 }
}

fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let finite = values.filter(|value| value.is_finite()).map(|value| (value, value));
    finite.reduce(|(low, high), (value, _)| (low.min(value), high.max(value))).unwrap_or_default()
}

/// An empty plot with its grid and labels.
pub(super) fn plot<'a, 'b>(
    area: &'a Area<'b>,
    (x, x_title): (&Axis, &str),
    y: &Axis,
) -> Result<Plot<'a, 'b>, DrawingAreaErrorKind<std::io::Error>> {
    let longest_label = (RangedCoordf64::from(y.range.clone()).key_points(6).into_iter())
        .map(|place| y.label(place).chars().count() as u32)
        .max();
    let mut plot = ChartBuilder::on(area)
        .margin_top(16)
        .margin_right(28)
        .x_label_area_size(92)
        .y_label_area_size(52 + 14 * longest_label.unwrap_or(0).max(3))
        .build_cartesian_2d(x.range.clone(), y.range.clone())?;
    plot.configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .x_labels(7)
        .y_labels(6)
        .bold_line_style(palette::GRID.rgb().stroke_width(2))
        .axis_style(TRANSPARENT)
        .set_all_tick_mark_size(7)
        .label_style(font(palette::MUTED))
        .x_label_formatter(&|place| x.label(*place))
        .y_label_formatter(&|place| y.label(*place))
        .x_desc(x_title)
        .draw()?;
    Ok(plot)
}
