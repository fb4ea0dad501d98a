//! Numbers and users' text, made short enough to read.

use indicatif::HumanCount;

use crate::cli::output::escape_controls;

pub(in crate::cli) fn count(number: u64) -> String {
    HumanCount(number).to_string()
}

/// `1 run`, `2,000 runs`.
pub(in crate::cli) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// Writes a number with six significant digits.
pub(in crate::cli) fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    match value.abs() {
        0.0 => "0".to_owned(),
        1e-4..1e5 => rounded.to_string(),
        1e5..1e12 => format!("{value:.0}"),
        _ => format!("{rounded:e}"),
    }
}

pub(in crate::cli) fn percent(share: f64) -> String {
    format!("{}%", hundredths(share))
}

/// A share in per cent, which is 0 or 100 only if the share is exactly 0 or 1.
pub(super) fn hundredths(share: f64) -> f64 {
    let rounded = (100.0 * share).round();
    if share > 1e-12 && share < 1.0 - 1e-12 { rounded.clamp(1.0, 99.0) } else { rounded.abs() }
}

pub(in crate::cli) fn duration(seconds: f64) -> String {
    match seconds {
        ..10.0 => format!("{} s", (seconds * 100.0).round() / 100.0),
        ..120.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        ..172_800.0 => format!("{:.1} h", seconds / 3600.0),
        _ => format!("{:.0} days", seconds / 86_400.0),
    }
}

/// One harmless line of at most `width` characters. A longer text loses its middle, since paths
/// differ at their ends.
pub(in crate::cli) fn line(text: &str, width: usize) -> String {
    let text = escape_controls(text).replace(['\n', '\t'], " ");
    let length = text.chars().count();
    if length <= width {
        return text;
    }
    let (head, tail) = (width / 2, (width - 1) / 2);
    text.chars().take(head).chain(['…']).chain(text.chars().skip(length - tail)).collect()
}

/// Puts each line of `text` on a new, indented line.
pub(in crate::cli) fn indent(text: &str) -> String {
    text.lines().map(|line| format!("\n  {line}").trim_end_matches(' ').to_owned()).collect()
}

/// Indents all lines but the first, so that none of an evaluator's passes for one of ours.
pub(in crate::cli) fn hang(text: &str) -> String {
    indent(text).trim_start().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_six_digits_at_any_size() {
        let shown = [443.1, 100.0 / 6.0, -0.0, 1234567.8, 1.5e-7, -1e300, f64::MAX].map(number);
        assert_eq!(shown, ["443.1", "16.6667", "0", "1234568", "1.5e-7", "-1e300", "1.79769e308"]);
    }

    #[test]
    fn a_share_is_never_rounded_to_all_or_nothing() {
        assert_eq!([0.0, 0.001, 0.5, 0.999, 1.0].map(percent), ["0%", "1%", "50%", "99%", "100%"]);
    }

    #[test]
    fn a_line_is_short_and_harmless() {
        assert_eq!(line("maps/dao/den312d.map", 11), "maps/…d.map");
        assert_eq!(line("é\n\u{1b}[2J\u{9b}", 30), "é \\u001b[2J\\u009b");
    }
}
