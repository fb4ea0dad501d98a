//! The frame around every page.

use axum::response::Html;
use evoherd_coordinator::Mode;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::{Dashboard, assets};

pub(super) type Page = Html<String>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Section {
    Cluster,
    Experiments,
}

impl Dashboard {
    pub(super) fn is_read_only(&self) -> bool {
        matches!(self.engine.mode(), Mode::ReadOnly)
    }

    /// Whether it may start and delete experiments. An embedded cluster only runs its own.
    pub(super) fn is_shared(&self) -> bool {
        matches!(self.engine.mode(), Mode::Serve)
    }

    /// A page that keeps itself current.
    pub(super) fn page(&self, section: Section, title: &str, content: Markup) -> Page {
        let link = |to, address, name| {
            html! { a href=(address) aria-current=[(to == section).then_some("page")] { (name) } }
        };
        let body = html! {
            body data-link="live" {
                a.skip href="#content" { "Skip to the content" }
                header.top {
                    div.bar {
                        a.brand href="/" aria-label="evoherd" { (brand()) }
                        nav aria-label="Sections" {
                            @if !self.is_read_only() { (link(Section::Cluster, "/", "Cluster")) }
                            (link(Section::Experiments, "/experiments", "Experiments"))
                        }
                        span.link {}
                        @if self.access.has_token() {
                            form method="post" action="/sign-out" { button { "Sign out" } }
                        }
                    }
                    p.alarm role="status" {
                        span #link-message {}
                        span.if-gone { " To look at its data folder, run " code { "evoherd dashboard" } "." }
                        span.if-locked { " " a href="" { "Sign in again" } }
                    }
                    p #refusal role="alert" {}
                }
                main #content tabindex="-1" { (content) }
                footer {
                    "evoherd " (env!("CARGO_PKG_VERSION"))
                    @if self.is_read_only() { " · looking at a data folder, where nothing can be changed" }
                }
            }
        };
        Html(document(title, linked_assets(), body))
    }
}

/// A page that shows nothing of the coordinator.
pub(super) fn plain(title: &str, content: Markup) -> Page {
    let body = html! {
        body {
            header.top { div.bar { a.brand href="/" { (brand()) } } }
            main { (content) }
        }
    };
    Html(document(title, linked_assets(), body))
}

pub(super) fn document(title: &str, assets: Markup, body: Markup) -> String {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · evoherd" }
                (assets)
            }
            (body)
        }
    };
    document.into_string()
}

pub(super) fn brand() -> Markup {
    html! { (PreEscaped(assets::ICON)) span { "evoherd" } }
}

fn linked_assets() -> Markup {
    html! {
        link rel="icon" href=(assets::address("icon.svg"));
        link rel="stylesheet" href=(assets::address("dashboard.css"));
        script type="module" src=(assets::address("dashboard.js")) {}
    }
}
