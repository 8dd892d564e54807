//! Numbers as the pages write them. Templates pass values and references alike, hence `Borrow`.

use std::borrow::Borrow;

/// An interval of rates: `85.7–100.0`.
pub(super) fn percent_between(interval: impl Borrow<[f64; 2]>) -> String {
    interval.borrow().map(|end| format!("{:.1}", end * 100.0)).join("–")
}

/// A difference of rates, in percentage points: `+12.4`.
pub(super) fn points(difference: impl Borrow<f64>) -> String {
    let text = format!("{:+.1}", difference.borrow() * 100.0);
    match text.as_str() {
        "+0.0" | "-0.0" => "0.0".to_owned(),
        _ => text.replace('-', "−"),
    }
}

/// An interval of such differences: `+4.0 to +21.2`.
pub(super) fn points_between(interval: impl Borrow<[f64; 2]>) -> String {
    interval.borrow().map(points).join(" to ")
}

/// `P = 0.012`, or `P < 0.001`.
pub(super) fn p_value(p: impl Borrow<f64>) -> String {
    let p = *p.borrow();
    if p < 0.001 { "P < 0.001".to_owned() } else { format!("P = {p:.3}") }
}
