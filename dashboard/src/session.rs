//! Signing in. The token is typed once, in exchange for a cookie that reveals nothing about it.

use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use evoherd_coordinator::Mode;
use http::header::{CONTENT_TYPE, COOKIE, ORIGIN, SET_COOKIE, WWW_AUTHENTICATE};
use http::uri::PathAndQuery;
use http::{HeaderMap, StatusCode, Uri};
use maud::html;
use ring::hmac;
use serde::Deserialize;

use crate::{Dashboard, DashboardState, guard, layout};

const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

/// A cookie is its time of issue, signed with a key that lives as long as the process.
pub(super) struct Sessions {
    key: hmac::Key,
    began: Instant,
}

impl Sessions {
    pub(super) fn new() -> Self {
        let key = hmac::Key::generate(hmac::HMAC_SHA256, &ring::rand::SystemRandom::new());
        Self { key: key.expect("the system has random numbers"), began: Instant::now() }
    }

    fn issue(&self, now: Instant) -> String {
        let issued = (now - self.began).as_secs().to_string();
        let signature = BASE64_URL_SAFE_NO_PAD.encode(hmac::sign(&self.key, issued.as_bytes()));
        format!("{issued}.{signature}")
    }

    fn accepts(&self, cookie: &str, now: Instant) -> bool {
        let age = || {
            let (issued, signature) = cookie.split_once('.')?;
            let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).ok()?;
            hmac::verify(&self.key, issued.as_bytes(), &signature).ok()?;
            (now - self.began).checked_sub(Duration::from_secs(issued.parse().ok()?))
        };
        age().is_some_and(|age| age < LIFETIME)
    }
}

pub(super) fn admits(dashboard: &Dashboard, headers: &HeaderMap, uri: &Uri) -> bool {
    let name = cookie_name(headers, uri);
    // Another program on this host may have set a cookie that is not ASCII.
    let mut lines =
        headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_ref()));
    dashboard.access.admits_bearer(headers)
        || lines.any(|line| {
            let mut cookies = line.split(';').filter_map(|cookie| cookie.trim().split_once('='));
            cookies.any(|(key, value)| {
                key == name && dashboard.sessions.accepts(value, Instant::now())
            })
        })
}

/// The sign-in form, which leads on to `next`.
pub(super) fn challenge(next: &str, complaint: Option<&str>) -> Response {
    let content = html! {
        form #sign-in .card.narrow method="post" action="/sign-in" {
            h1 { "Sign in" }
            label for="token" { "This coordinator needs its token, the value of " code { "EVOHERD_TOKEN" } "." }
            input #token type="password" name="token" required autofocus autocomplete="current-password";
            input type="hidden" name="next" value=(next);
            @if let Some(complaint) = complaint { p.bad role="alert" { (complaint) } }
            button.primary { "Sign in" }
        }
    };
    let headers = [(WWW_AUTHENTICATE, "Bearer")];
    (StatusCode::UNAUTHORIZED, headers, layout::plain("Sign in", content)).into_response()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Link {
    key: String,
    next: String,
}

/// Signs in whoever has the link's key, which is derived from the token. It opens only the pages of
/// an embedded cluster. That runs no second experiment, so those who see a link can submit or delete nothing.
pub(super) async fn open_by_link(
    State(dashboard): DashboardState,
    headers: HeaderMap,
    uri: Uri,
) -> Response {
    let link: Link = crate::query(&uri).unwrap_or_default();
    let next = Redirect::to(own_path(&link.next));
    let token = dashboard.access.token().filter(|_| dashboard.engine.mode() == Mode::Embedded);
    if !token.is_some_and(|token| is_link_key(&link.key, token)) {
        return next.into_response();
    }
    let cookie = cookie(&headers, &uri, &dashboard.sessions.issue(Instant::now()), LIFETIME);
    ([(SET_COOKIE, cookie)], next).into_response()
}

fn is_link_key(key: &str, token: &str) -> bool {
    let signer = hmac::Key::new(hmac::HMAC_SHA256, token.as_bytes());
    let signature = BASE64_URL_SAFE_NO_PAD.decode(key);
    signature.is_ok_and(|signature| hmac::verify(&signer, b"dashboard", &signature).is_ok())
}

pub(super) async fn is_open(
    State(dashboard): DashboardState,
    headers: HeaderMap,
    uri: Uri,
) -> Response {
    let is_open = admits(&dashboard, &headers, &uri);
    ([(CONTENT_TYPE, "application/json")], is_open.to_string()).into_response()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SignIn {
    token: String,
    next: String,
}

pub(super) async fn open(
    State(dashboard): DashboardState,
    headers: HeaderMap,
    uri: Uri,
    body: Bytes,
) -> Response {
    let form: SignIn = serde_urlencoded::from_bytes(&body).unwrap_or_default();
    let next = own_path(&form.next);
    if !dashboard.access.admits(form.token.trim()) {
        return challenge(next, Some("That is not the token."));
    }
    let cookie = cookie(&headers, &uri, &dashboard.sessions.issue(Instant::now()), LIFETIME);
    ([(SET_COOKIE, cookie)], Redirect::to(next)).into_response()
}

pub(super) async fn close(headers: HeaderMap, uri: Uri) -> Response {
    ([(SET_COOKIE, cookie(&headers, &uri, "", Duration::ZERO))], Redirect::to("/")).into_response()
}

/// Browsers share cookies among a host's ports, where other coordinators may be.
fn cookie_name(headers: &HeaderMap, uri: &Uri) -> String {
    let port = guard::authority(headers, uri).and_then(|host| host.port_u16());
    format!("evoherd-{}", port.unwrap_or(0))
}

fn cookie(headers: &HeaderMap, uri: &Uri, value: &str, lifetime: Duration) -> String {
    let is_secure = uri.scheme_str() == Some("https")
        || headers.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let (name, seconds) = (cookie_name(headers, uri), lifetime.as_secs());
    let secure = if is_secure { "; Secure" } else { "" };
    format!("{name}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Strict{secure}")
}

/// `path`, unless a browser might take it for another site's address.
fn own_path(path: &str) -> &str {
    let is_own = path.starts_with('/')
        && !path.starts_with("//")
        && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
        && path.parse::<PathAndQuery>().is_ok();
    if is_own { path } else { "/" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_expires_and_cannot_be_renewed_or_carried_elsewhere() {
        let sessions = Sessions::new();
        let now = sessions.began + Duration::from_secs(5);
        let cookie = sessions.issue(now);
        assert!(sessions.accepts(&cookie, now + LIFETIME / 2));
        assert!(!sessions.accepts(&cookie, now + LIFETIME));
        assert!(!sessions.accepts(&cookie.replacen('5', "6", 1), now + LIFETIME / 2));
        assert!(!Sessions::new().accepts(&cookie, now));
    }

    #[test]
    fn signing_in_leads_only_to_our_own_pages() {
        assert_eq!(own_path("/experiments/1?runs=2"), "/experiments/1?runs=2");
        for foreign in ["", "//a.test", "/\\a.test", "/\t/a.test", "https://a.test", "/\r\nx: y"] {
            assert_eq!(own_path(foreign), "/");
        }
    }
}
