//! What every call passes through: the token goes out, and a proxy's own answers are caught.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Request, Response, StatusCode};
use tonic::body::Body;
use tonic::transport::{Channel, Error};
use tonic::{Code, Status};
use tower::Service;

use crate::Traffic;

/// A connection that sends the token with every call.
#[derive(Clone)]
pub struct Connection {
    channel: Channel,
    bearer: Option<HeaderValue>,
    has_answered: Arc<AtomicBool>,
    traffic: Traffic,
}

impl Connection {
    pub(super) fn new(
        channel: Channel,
        bearer: Option<HeaderValue>,
        has_answered: Arc<AtomicBool>,
    ) -> Self {
        Self { channel, bearer, has_answered, traffic: Traffic::default() }
    }

    /// The bytes of answers. Unlike those on the socket, they cannot come from a proxy alone.
    pub fn traffic(&self) -> Traffic {
        self.traffic.clone()
    }
}

impl Service<Request<Body>> for Connection {
    type Response = Response<Body>;
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Response<Body>, Error>> + Send>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        self.channel.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        if let Some(bearer) = &self.bearer {
            request.headers_mut().insert(AUTHORIZATION, bearer.clone());
        }
        let (has_answered, traffic) = (self.has_answered.clone(), self.traffic());
        let response = self.channel.call(request);
        Box::pin(async move {
            let response = response.await?;
            let kind = response.headers().get(CONTENT_TYPE);
            let is_grpc = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"));
            if is_grpc && response.status() == StatusCode::OK {
                has_answered.store(true, Ordering::Relaxed);
                Ok(response.map(|body| traffic.watch(body)))
            } else if response.headers().contains_key(Status::GRPC_STATUS) {
                Ok(response)
            } else {
                Ok(not_grpc(response.status(), has_answered.load(Ordering::Relaxed)).into_http())
            }
        })
    }
}

/// What a page means in place of gRPC. While a coordinator restarts, a proxy may answer anything,
/// even 404. But from an address where none has ever answered, that shows a mistake.
fn not_grpc(status: StatusCode, has_answered: bool) -> Status {
    let code = match status.as_u16() {
        413 => {
            let advice =
                "raise its limit on a request's size, such as nginx's client_max_body_size";
            return Status::out_of_range(format!("a proxy answered HTTP {status}; {advice}"));
        }
        408 | 429 | 500.. => Code::Unavailable,
        _ if has_answered => Code::Unavailable,
        401 => Code::Unauthenticated,
        403 => Code::PermissionDenied,
        _ => Code::Unimplemented,
    };
    Status::new(code, format!("a proxy or a web server answered HTTP {status}, and not in gRPC"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dial::is_transient;

    #[test]
    fn a_page_is_worth_waiting_out_unless_it_shows_a_mistake() {
        for (statuses, at_first, later) in [
            (&[429, 500, 502, 503, 504][..], true, true),
            (&[200, 301, 400, 401, 403, 404], false, true),
            (&[413], false, false),
        ] {
            for status in statuses.iter().map(|status| StatusCode::from_u16(*status).unwrap()) {
                let waits = [false, true].map(|known| is_transient(&not_grpc(status, known)));
                assert_eq!(waits, [at_first, later], "{status}");
            }
        }
    }
}
