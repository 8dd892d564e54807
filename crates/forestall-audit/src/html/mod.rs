//! Reports as self-contained pages, with no script and no outside resource.
//!
//! The templates escape everything that they print but the style sheet and the charts.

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
