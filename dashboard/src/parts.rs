//! What pages are built from.

use std::ops::Range;

use evoherd_shared::status::State;
use maud::{Markup, Render, html};
use serde_json::Value;

use crate::text;

pub(super) fn card(id: &str, title: &str, tools: impl Render, content: Markup) -> Markup {
    html! { section.card id=(id) { header { h2 { (title) } (tools) } (content) } }
}

/// One figure of a `dl.tiles`.
pub(super) fn tile(name: &str, figure: impl Render, remark: impl Render) -> Markup {
    html! { div { dt { (name) } dd { (figure) small { (remark) } } } }
}

/// A count that is shown as bad unless it is 0.
pub(super) fn error_count(number: u64) -> Markup {
    html! { span.bad[number > 0] { (text::count(number)) } }
}

pub(super) fn badge(state: State) -> Markup {
    html! { span class={ "badge " (state) } { (state) } }
}

pub(super) fn meter(share: f64, name: &str) -> Markup {
    html! { progress value=(format!("{share:.3}")) aria-label=(name) {} }
}

/// Says why there is nothing here, and what to type.
pub(super) fn empty(reason: &str, command: Option<&str>) -> Markup {
    html! { div.empty { p { (reason) } @if let Some(command) = command { pre { (command) } } } }
}

/// A table. A heading that starts with `#` marks a column of numbers.
pub(super) fn table(headings: &[&str], rows: Markup) -> Markup {
    html! {
        div.scroll { table {
            thead { tr {
                @for heading in headings {
                    th.number[heading.starts_with('#')] scope="col" { (heading.trim_start_matches('#')) }
                }
            } }
            tbody { (rows) }
        } }
    }
}

/// The keys and values of a JSON object.
pub(super) fn facts(object: &Value) -> Markup {
    let facts = object.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    html! {
        dl.facts {
            @for (key, value) in facts {
                @let whole = text::value(value, 4000);
                @let is_long = whole.len() > 60;
                div.long[is_long] { dt { (key) } dd { @match entries(value).filter(|_| is_long) {
                    Some(entries) => @for entry in entries { code.entry { (entry) } },
                    None => code { (whole) },
                } } }
            }
        }
    }
}

/// A line for each table in a table or a list, such as named genes, unless they are very many.
fn entries(value: &Value) -> Option<Vec<String>> {
    const MOST: usize = 40;
    let line =
        |start: String, entry: &Value| entry.is_object().then(|| start + &text::value(entry, 1000));
    match value {
        Value::Object(table) if table.len() <= MOST => {
            table.iter().map(|(key, entry)| line(text::line(key, 60) + " = ", entry)).collect()
        }
        Value::Array(list) if list.len() <= MOST => {
            list.iter().map(|entry| line(String::new(), entry)).collect()
        }
        _ => None,
    }
}

/// A message that was written for a terminal, with what it has between backticks set as code.
pub(super) fn prose(message: &str) -> Markup {
    let pieces = Vec::from_iter(message.split('`'));
    html! {
        // A backtick without a partner is part of someone's own text.
        @if pieces.len().is_multiple_of(2) { (message) } @else {
            @for (place, piece) in pieces.iter().enumerate() {
                @if place.is_multiple_of(2) { (piece) } @else { code { (piece) } }
            }
        }
    }
}

/// A name such as `kind = ga, elites = 1`, whose lines break between its settings where they can.
pub(super) fn label(name: &str) -> Markup {
    let mut settings = name.split_inclusive(", ").map(str::trim_end);
    html! {
        // The first stays plain text, so that it never leaves a swatch alone on a line.
        (settings.next().unwrap_or_default())
        @for setting in settings { " " span.setting { (setting) } }
    }
}

/// Links among which one is chosen.
pub(super) fn switch(choices: &[(&str, String, bool)]) -> Markup {
    html! {
        div.switch {
            @for (name, address, is_chosen) in choices {
                a href=(address) aria-current=[is_chosen.then_some("true")] { (name) }
            }
        }
    }
}

/// A menu of names with their addresses, which shows the chosen one. One alone is no choice.
pub(super) fn chooser(
    id: &str,
    choices: impl Iterator<Item = (String, String)>,
    chosen: usize,
) -> Markup {
    const MOST: usize = 300;
    let near = choices.enumerate().skip(chosen.saturating_sub(MOST - 1)).take(MOST);
    let choices = Vec::from_iter(near);
    let name = choices.iter().find(|(place, _)| *place == chosen).map(|(_, (name, _))| name);
    html! {
        @if let Some(name) = name.filter(|_| choices.len() > 1) {
            details.menu id=(id) {
                summary.button { (text::line(name, 40)) " ▾" }
                div.choices { @for (_, (name, address)) in &choices { a href=(address) { (name) } } }
            }
        }
    }
}

/// One page of a long list.
pub(super) struct Pager {
    /// The page that is shown, counted from 0.
    page: usize,
    size: usize,
    total: usize,
}

impl Pager {
    /// `page` counts from 1, as addresses do. One beyond the end is the last.
    pub(super) fn new(page: Option<usize>, size: usize, total: usize) -> Self {
        let last = total.saturating_sub(1) / size;
        Self { page: page.unwrap_or(1).saturating_sub(1).min(last), size, total }
    }

    pub(super) fn range(&self) -> Range<usize> {
        self.page * self.size..self.total.min((self.page + 1) * self.size)
    }

    pub(super) fn links(&self, things: &str, address: impl Fn(usize) -> String) -> Markup {
        let (Range { start, end }, pages) = (self.range(), self.total.div_ceil(self.size));
        let [first, last, total] = [start + 1, end, self.total].map(|n| text::count(n as u64));
        html! {
            @if pages > 1 {
                nav.pager aria-label={ "Pages of " (things) } {
                    span { (first) "–" (last) " of " (total) }
                    @if self.page > 1 { a href=(address(1)) { "First" } }
                    @if self.page > 0 { a href=(address(self.page)) rel="prev" { "Previous" } }
                    @if self.page + 1 < pages { a href=(address(self.page + 2)) rel="next" { "Next" } }
                    @if self.page + 2 < pages { a href=(address(pages)) { "Last" } }
                }
            }
        }
    }
}
