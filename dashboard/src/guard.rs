//! Who is answered. `docs/security.md` gives the reasons.

use std::time::Instant;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{CACHE_CONTROL, HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};

use crate::{DashboardState, PageError, session};

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    // With `no-referrer`, a browser would hide the origin of our own forms.
    ("referrer-policy", "same-origin"),
];

/// Refuses other sites and foreign host names, and adds the headers that keep other sites from
/// embedding or reading an answer.
pub(super) async fn check_site(
    State(dashboard): DashboardState,
    request: Request,
    next: Next,
) -> Response {
    let began = Instant::now();
    let (access, host) = (&dashboard.access, authority(request.headers(), request.uri()));
    let is_trustworthy = request.headers().contains_key("sec-fetch-site");
    let refuse = |cause: String| PageError::new(StatusCode::FORBIDDEN, cause).into_response();
    let mut response = match host {
        None => refuse("the request names no host".to_owned()),
        Some(host) if !access.has_token() && !access.allows_host(host.as_str()) => refuse(format!(
            "a coordinator without a token does not answer to the name {0}; use its IP address, \
             or start it with --allow-host {0}",
            host.host()
        )),
        Some(host) if is_foreign(&request, &host) => {
            refuse("requests from other sites are refused".to_owned())
        }
        Some(_) => next.run(request).await,
    };
    let headers = response.headers_mut();
    for (name, value) in HEADERS {
        // Browsers log an error for this one where they ignore it, as they do over plain HTTP.
        if is_trustworthy || name != "cross-origin-opener-policy" {
            headers.insert(name, HeaderValue::from_static(value));
        }
    }
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    // A page waits longer between updates the more that they cost.
    let timing = format!("render;dur={:.1}", 1000.0 * began.elapsed().as_secs_f64());
    headers.extend(timing.parse().ok().map(|value| (SERVER_TIMING, value)));
    response
}

const SERVER_TIMING: http::HeaderName = http::HeaderName::from_static("server-timing");

/// Asks for the token, unless the request has it or belongs to a session.
pub(super) async fn require_token(
    State(dashboard): DashboardState,
    request: Request,
    next: Next,
) -> Response {
    if session::admits(&dashboard, request.headers(), request.uri()) {
        return next.run(request).await;
    }
    let wanted = request.uri().path_and_query().filter(|_| request.method() == Method::GET);
    session::challenge(wanted.map_or("/", |path| path.as_str()), None)
}

/// HTTP/2 has the host in the address, and HTTP/1 in a header.
pub(super) fn authority(headers: &HeaderMap, uri: &Uri) -> Option<Authority> {
    let in_header = || headers.get(HOST)?.to_str().ok()?.parse().ok();
    uri.authority().cloned().or_else(in_header).filter(|host| !host.as_str().contains('@'))
}

/// Whether another site made this request. A visitor may follow a link from one, as the site
/// cannot read the page and no GET changes anything.
fn is_foreign(request: &Request, host: &Authority) -> bool {
    let header = |name| request.headers().get(name).map(HeaderValue::as_bytes);
    match header("sec-fetch-site") {
        // A proxy may have changed the host, so the browser's word counts for more than Origin.
        Some(b"same-origin" | b"none") => false,
        Some(_) => {
            request.method() != Method::GET
                || header("sec-fetch-mode") != Some(b"navigate")
                || header("sec-fetch-dest") != Some(b"document")
        }
        // Browsers send only Origin to a remote address over plain HTTP.
        None => request.headers().get(ORIGIN).is_some_and(|origin| {
            let origin = Uri::try_from(origin.as_bytes()).ok();
            origin.as_ref().and_then(Uri::authority) != Some(host)
        }),
    }
}
