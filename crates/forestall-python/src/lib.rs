//! `forestall._native`: the engine, for the Python package to drive.
//!
//! Work reports to an inbox, so one implementation serves threads and `asyncio`, and users'
//! functions run where their caller does. It runs on Tokio's threads, or on that of a caller who
//! would otherwise only wait for it.
//!
//! Nothing here may run Python code, on any thread: values come as JSON text or as exact built-in
//! types, and paths as `str`. An exiting interpreter kills the other threads that run its code,
//! which crashes the process if Rust's frames lie beneath.

#![expect(clippy::needless_pass_by_value, reason = "PyO3 hands over owned arguments")]

mod admission;
mod arm;
mod background;
mod engine;
mod fork;
mod inbox;
mod job;
mod plain_json;
mod status;

use forestall_core::json::{json_mistake, parse_strictly};
use pyo3::create_exception;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde_json::Value as Json;

create_exception!(
    forestall,
    PolicyError,
    PyValueError,
    "A policy or a registry that cannot be loaded."
);

fn policy_error(why: impl ToString) -> PyErr {
    PolicyError::new_err(why.to_string())
}

/// Reads what `forestall._values.to_json` wrote, which may hold lone surrogates.
fn read_json(text: &Bound<'_, PyString>) -> PyResult<Json> {
    parse_strictly(text.to_string_lossy().as_bytes()).map_err(|why| {
        PyValueError::new_err(format!("the value is refused: {}", json_mistake(&why)))
    })
}

/// Stops the MCP servers that lookups have started in this process.
#[pyfunction]
fn close_servers(python: Python<'_>) {
    python.detach(forestall_runtime::lookups::close_servers);
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::PolicyError;
    #[pymodule_export]
    use super::admission::Admission;
    #[pymodule_export]
    use super::arm::Arm;
    #[pymodule_export]
    use super::close_servers;
    #[pymodule_export]
    use super::engine::Engine;
    #[pymodule_export]
    use super::fork::{after_fork, after_query, before_fork, before_query};
    #[pymodule_export]
    use super::inbox::{Inbox, Post};
    #[pymodule_export]
    use super::plain_json::plain_json;
    #[pymodule_export]
    use super::status::StatusEngine;
}
