//! Which service answers a request. Every gRPC call passes the one check of the token here.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::response::Response;
use axum::routing::get;
use evoherd_proto::v1::coordinator_service_server::CoordinatorServiceServer;
use evoherd_proto::v1::worker_service_server::WorkerServiceServer;
use evoherd_proto::{CLIENT_MESSAGE_BYTES, DESCRIPTORS, WORK_MESSAGE_BYTES};
use http::header::{CONTENT_TYPE, ORIGIN};
use http::{Request, Version};
use tokio::sync::Semaphore;
use tonic::Status;
use tonic::service::Routes;
use tower::ServiceExt;

use super::access::Access;
use super::clients::Clients;
use super::workers::Workers;
use crate::Frontend;
use crate::engine::Engine;

/// Only a submission is large, so only submissions take turns, and for a limited time each.
const SUBMIT: &str = "/evoherd.v1.CoordinatorService/Submit";
const SUBMISSIONS: usize = 32;
const SUBMISSION_TIME: Duration = Duration::from_secs(300);
const OTHER_REQUEST_BYTES: usize = 4096;

#[derive(Clone)]
pub(crate) struct Server {
    grpc: Router,
    pages: Router,
    access: Access,
    submissions: Arc<Semaphore>,
}

impl Server {
    pub(crate) async fn new(engine: Engine, access: Access, frontend: Option<Frontend>) -> Self {
        let (reporter, health) = tonic_health::server::health_reporter();
        reporter.set_serving::<CoordinatorServiceServer<Clients>>().await;
        reporter.set_serving::<WorkerServiceServer<Workers>>().await;
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let clients = |bytes| {
            CoordinatorServiceServer::new(Clients { engine: engine.clone(), frontend })
                .max_decoding_message_size(bytes)
        };
        let grpc = Routes::new(health.max_decoding_message_size(OTHER_REQUEST_BYTES))
            .add_service(
                reflection()
                    .build_v1()
                    .expect("the descriptors were compiled in")
                    .max_decoding_message_size(OTHER_REQUEST_BYTES),
            )
            .add_service(
                reflection()
                    .build_v1alpha()
                    .expect("the descriptors were compiled in")
                    .max_decoding_message_size(OTHER_REQUEST_BYTES),
            )
            .add_service(clients(OTHER_REQUEST_BYTES))
            .add_service(
                WorkerServiceServer::new(Workers(engine.clone()))
                    .max_decoding_message_size(WORK_MESSAGE_BYTES),
            )
            .prepare()
            .into_axum_router()
            .route_service(SUBMIT, clients(CLIENT_MESSAGE_BYTES));
        let mut pages = Router::new().route("/healthz", get("ok\n"));
        pages = pages.merge(super::metrics::router(engine.clone(), access.clone()));
        if let Some(frontend) = frontend {
            pages = pages.merge((frontend.router)(engine, access.clone()));
        }
        Self { grpc, pages, access, submissions: Arc::new(Semaphore::new(SUBMISSIONS)) }
    }

    pub(super) async fn answer(self, request: Request<Body>) -> Result<Response, Infallible> {
        let headers = request.headers();
        let grpc = headers
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"));
        // A web page can imitate a call, but only over HTTP/1 or with its origin on it.
        if !grpc || request.version() != Version::HTTP_2 || headers.contains_key(ORIGIN) {
            return self.pages.oneshot(request).await;
        }
        let service = request.uri().path().split('/').nth(1).unwrap_or_default();
        if service != tonic_health::pb::health_server::SERVICE_NAME
            && !self.access.admits_bearer(headers)
        {
            let message = "the token is missing or wrong; set EVOHERD_TOKEN or give --token-file";
            return Ok(Status::unauthenticated(message).into_http());
        }
        if request.uri().path() != SUBMIT {
            return self.grpc.oneshot(request).await;
        }
        let call = async {
            let _permit = self.submissions.acquire().await;
            self.grpc.oneshot(request).await
        };
        let late =
            |_| Ok(Status::deadline_exceeded("the submission took over 5 minutes").into_http());
        tokio::time::timeout(SUBMISSION_TIME, call).await.unwrap_or_else(late)
    }
}
