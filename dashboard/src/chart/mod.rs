//! Charts as SVG. Each holds a legend and an axis title that only its saved file shows.

pub(super) mod ancestry;
mod axis;
pub(super) mod gene;
pub(super) mod grid;
pub(super) mod heat;
pub(super) mod lines;
pub(super) mod marks;
pub(super) mod palette;
pub(super) mod parallel;
mod plane;
mod ramp;
pub(super) mod scatter;
pub(super) mod timeline;
pub(super) mod waterfall;

use maud::{Markup, PreEscaped, Render, html};
use plotters::coord::Shift;
use plotters::prelude::*;
use serde_json::Value;

use super::parts::label;
use super::text;
use palette::Colour;

/// Twice the size on paper, because plotters rounds to whole pixels.
const WIDTH: u32 = 1280;
const FONT_SIZE: u32 = 22;
const LEGEND_ROW: u32 = 34;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type DrawResult = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// An entry of a legend.
pub(super) type LegendEntry = (Colour, String);

/// A card for a chart, or for the reason why there is none.
pub(super) fn figure(
    (id, title): (&str, &str),
    tools: impl Render,
    chart: Result<Markup, &str>,
    note: &str,
) -> Markup {
    html! {
        figure.card id=(id) {
            figcaption {
                h2 { (title) }
                (tools)
                @if chart.is_ok() {
                    button.save type="button" aria-label={ "Save as SVG: " (title) } { "Save SVG" }
                }
            }
            @match chart {
                Ok(chart) => { (chart) @if !note.is_empty() { p.note { (note) } } }
                Err(reason) => (super::parts::empty(reason, None)),
            }
        }
    }
}

pub(super) fn swatch(colour: Colour) -> Markup {
    html! { svg.swatch aria-hidden="true" { rect width="10" height="10" fill=(colour) {} } }
}

/// The keys of several curves can be pressed, to hide them.
fn legend(keys: &[LegendEntry], are_curves: bool) -> Markup {
    let order = (are_curves && keys.len() > 1).then_some(0);
    html! {
        ul.legend { @for (colour, name) in keys { li tabindex=[order] { (swatch(*colour)) (label(name)) } } }
    }
}

/// What surrounds a drawing.
struct Frame<'a> {
    height: u32,
    /// What a screen reader says in place of the drawing.
    description: &'a str,
    y_title: &'a str,
    keys: &'a [LegendEntry],
    /// The values that `assets/charts.js` shows under the pointer.
    readout: Option<Value>,
}

impl Frame<'_> {
    fn around(&self, drawing: &str) -> Markup {
        let rows = self.keys.len() as u32;
        let (height, on_paper) = (self.height, self.height + (rows + 1) * LEGEND_ROW);
        let (paper, whole) =
            (format!("{} {}", WIDTH / 2, on_paper / 2), format!("{WIDTH} {on_paper}"));
        html! {
            svg.chart viewBox={ "0 0 " (WIDTH) " " (height) } role="img" aria-label=(self.description)
                font-family="sans-serif" font-size=(FONT_SIZE) fill=(palette::MUTED)
                data-paper=(paper) data-box=(whole) data-readout=[&self.readout]
            {
                g.paper fill=(palette::INK) {
                    rect width=(WIDTH) height=(on_paper) fill="white" {}
                    text transform={ "translate(20 " (height / 2 - 30) ") rotate(-90)" }
                        text-anchor="middle" { (self.y_title) }
                    @for ((colour, name), row) in self.keys.iter().zip(0..) {
                        @let y = height + 12 + row * LEGEND_ROW;
                        rect x="120" y=(y) width="20" height="20" fill=(colour) {}
                        text x="152" y=(y + 18) { (text::line(name, 95)) }
                    }
                }
                (PreEscaped(drawing))
            }
            (legend(self.keys, self.readout.is_some()))
        }
    }
}

/// What plotters draws, without its own `svg` element. It escapes all text.
fn draw(height: u32, paint: impl FnOnce(&Area<'_>) -> DrawResult) -> String {
    let mut svg = String::new();
    paint(&SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area())
        .expect("drawing to a string cannot fail");
    let inside = svg.split_once('>').and_then(|(_, rest)| rest.rsplit_once("</svg>"));
    inside.unwrap_or_default().0.replace('\n', "")
}

fn font(colour: Colour) -> TextStyle<'static> {
    // The SVG backend divides sizes by this.
    ("sans-serif", f64::from(FONT_SIZE) * 1.24).into_font().color(&colour.rgb())
}
