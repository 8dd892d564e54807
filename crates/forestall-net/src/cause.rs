//! The useful end of a chain of errors.

use std::error::Error;

/// A network client wraps "connection refused" in layers that add only the address, which may be
/// a secret.
pub fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
