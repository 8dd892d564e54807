//! Reports as self-contained pages, with no script and no outside resource.
//!
//! The templates escape everything that they print but the style sheet, the charts and a [`Page`]'s
//! content.

mod audit;
mod blocked;
mod chart;
mod compare;
mod figures;
mod replay;

pub use audit::AuditPage;
pub use compare::ComparisonPage;
pub use replay::{PageExamples, ReplayPage};

/// The colours, type and spacing that the review page shares.
pub const TOKENS: &str = include_str!("tokens.css");
const STYLE: &str = concat!(include_str!("tokens.css"), include_str!("report.css"));

/// A page in the same style, around content that another template has made.
#[derive(Debug, askama::Template)]
#[template(path = "frame.html")]
pub struct Page<'a> {
    /// Plain text.
    pub title: &'a str,
    /// It is printed as it is.
    pub html: &'a str,
}
