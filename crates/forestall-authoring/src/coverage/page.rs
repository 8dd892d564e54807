//! Coverage as a self-contained page.

use askama::Template;
use forestall_audit::html::Page;

use super::Coverage;

#[derive(Template)]
#[template(path = "page.html")]
struct Content<'c> {
    coverage: &'c Coverage,
}

impl Coverage {
    pub fn page(&self) -> String {
        let content = Content { coverage: self }.to_string();
        Page { title: "Forestall coverage", html: &content }.to_string()
    }
}
