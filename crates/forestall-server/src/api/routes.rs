//! Each route is declared once, and that gives its handler, its access rule and its OpenAPI entry.

use std::sync::Arc;

use axum::Router;
use axum::extract::{RawPathParams, Request, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{self, MethodFilter};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::access::Role;
use super::error::{ApiError, Reply};
use super::openapi::{Document, Operation};
use super::{Service, input};

/// What a handler has besides its input.
pub(super) struct Context {
    pub(super) service: Arc<Service>,
    pub(super) headers: HeaderMap,
}

#[derive(Clone, Copy)]
pub(super) enum Method {
    /// The input is the path's parameters and the query.
    Get,
    /// The input is the JSON body.
    Post,
}

#[derive(Default)]
pub(super) struct Routes {
    pub(super) router: Router<Arc<Service>>,
    pub(super) document: Document,
}

impl Routes {
    pub(super) fn on<I, O, F>(
        mut self,
        method: Method,
        path: &'static str,
        role: Role,
        summary: &'static str,
        handler: fn(Context, I) -> F,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        O: Serialize + JsonSchema,
        F: Future<Output = Reply<O>> + Send + 'static,
    {
        let (name, filter) = match method {
            Method::Get => ("get", MethodFilter::GET),
            Method::Post => ("post", MethodFilter::POST),
        };
        self.document.add::<I, O>(&Operation { method: name, path, role, summary });
        let serve = async move |State(service): State<Arc<Service>>,
                                params: Result<RawPathParams, _>,
                                request: Request| {
            let (head, body) = request.into_parts();
            let _place = service.admit(&head.headers, role)?;
            let input = match method {
                Method::Get => {
                    let params: RawPathParams =
                        params.map_err(|_| ApiError::invalid("the path is not UTF-8"))?;
                    input::query(head.uri.query().unwrap_or_default(), params.iter())?
                }
                Method::Post => {
                    input::body(&head.headers, body, service.settings.max_body_bytes).await?
                }
            };
            let context = Context { service: Arc::clone(&service), headers: head.headers };
            Ok::<_, ApiError>(json(&handler(context, input).await?))
        };
        Self { router: self.router.route(path, routing::on(filter, serve)), ..self }
    }
}

pub(super) fn json(value: &impl Serialize) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "application/json"),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, serde_json::to_vec(value).unwrap_or_default()).into_response()
}
