//! Numbers as every report writes them. Templates pass values and references alike, hence `Borrow`.

use std::borrow::Borrow;

/// A rate: `42.0%`.
pub fn percent(rate: impl Borrow<f64>) -> String {
    format!("{:.1}%", rate.borrow() * 100.0)
}

/// `1 task`, `2 tasks`.
pub fn counted(count: impl Borrow<usize>, noun: &str) -> String {
    let count = *count.borrow();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
