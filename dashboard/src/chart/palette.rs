//! The colours of charts. They are drawn for white paper, and a style sheet swaps them in the dark.

use std::fmt;

use plotters::style::RGBColor;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Colour {
    light: u32,
    dark: u32,
}

const fn colour(light: u32, dark: u32) -> Colour {
    Colour { light, dark }
}

pub(crate) const INK: Colour = colour(0x1A1F2B, 0xE7EAF1);
pub(crate) const MUTED: Colour = colour(0x5C6577, 0x98A2B6);
pub(crate) const GRID: Colour = colour(0xE6E9EF, 0x282F3E);
pub(crate) const IDLE: Colour = colour(0xEEF1F6, 0x1F2532);
pub(crate) const LOST: Colour = colour(0xE5303F, 0xFF5463);
pub(crate) const WARNING: Colour = colour(0xE9B000, 0xFFD23D);

pub(crate) const SERIES: [Colour; 10] = [
    colour(0x2A6FE8, 0x62A0FF),
    colour(0xE8710A, 0xFF9D4D),
    colour(0x0EA371, 0x35D6A0),
    colour(0x9254DE, 0xB98AFF),
    colour(0xDB3D87, 0xFF77B4),
    colour(0x0AA2C0, 0x4FD3EE),
    colour(0x8F8A00, 0xCFCB4A),
    colour(0x96603A, 0xC9987A),
    colour(0x27368C, 0xC3CBFF),
    colour(0x7B869B, 0x8590A6),
];

/// The indexes into [`SERIES`] that the timeline gives to experiments. Red and yellow are left out,
/// as they mean trouble there.
const EXPERIMENT_COLOURS: [usize; 7] = [9, 0, 2, 3, 5, 8, 7];

pub(crate) fn of_experiment(id: u64) -> Colour {
    SERIES[EXPERIMENT_COLOURS[id as usize % EXPERIMENT_COLOURS.len()]]
}

impl Colour {
    pub(super) fn rgb(self) -> RGBColor {
        let [_, red, green, blue] = self.light.to_be_bytes();
        RGBColor(red, green, blue)
    }
}

/// Writes the light colour as plotters does, so that the dark theme's rules match both.
impl fmt::Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{:06X}", self.light)
    }
}

pub(crate) fn dark_theme() -> String {
    let colours = [INK, MUTED, GRID, IDLE, LOST, WARNING].into_iter().chain(SERIES);
    let rules = colours.flat_map(|colour| {
        let rule = |paint| format!("[{paint}=\"{colour}\"] {{ {paint}: #{:06X}; }}\n", colour.dark);
        ["fill", "stroke"].map(rule)
    });
    format!("@media screen and (prefers-color-scheme: dark) {{\n{}}}\n", String::from_iter(rules))
}
