//! The review page: static files in the binary, which use the API with the operator's token.

use axum::Router;
use axum::http::header;
use axum::routing::get;

/// Nothing inline and nothing from elsewhere, so a stored argument could not run even if it got in.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                      img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

const FILES: [(&str, &str, &str); 13] = [
    ("/", "text/html; charset=utf-8", include_str!("index.html")),
    ("/page/tokens.css", CSS, forestall_audit::html::TOKENS),
    ("/page/page.css", CSS, include_str!("page.css")),
    ("/page/api.js", SCRIPT, include_str!("api.js")),
    ("/page/approvals.js", SCRIPT, include_str!("approvals.js")),
    ("/page/decision.js", SCRIPT, include_str!("decision.js")),
    ("/page/dom.js", SCRIPT, include_str!("dom.js")),
    ("/page/labels.js", SCRIPT, include_str!("labels.js")),
    ("/page/log.js", SCRIPT, include_str!("log.js")),
    ("/page/main.js", SCRIPT, include_str!("main.js")),
    ("/page/overview.js", SCRIPT, include_str!("overview.js")),
    ("/page/review.js", SCRIPT, include_str!("review.js")),
    ("/page/waiting.js", SCRIPT, include_str!("waiting.js")),
];

pub(super) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.into_iter().fold(Router::new(), |router, (path, kind, text)| {
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get(async move || (headers, text)))
    })
}
