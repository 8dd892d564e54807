//! `forestall._native`: the engine, for the Python package to drive.
//!
//! Nothing here blocks. Work runs on Tokio's threads and reports through a `post` callback, so one
//! implementation serves threads and `asyncio`, and users' functions run where their caller does.

#![expect(clippy::needless_pass_by_value, reason = "PyO3 hands over owned arguments")]

mod background;
mod convert;
mod engine;
mod status;

use pyo3::create_exception;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

create_exception!(
    forestall,
    PolicyError,
    PyValueError,
    "A policy or a registry that cannot be loaded."
);

fn policy_error(why: impl ToString) -> PyErr {
    PolicyError::new_err(why.to_string())
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::PolicyError;
    #[pymodule_export]
    use super::engine::{Admission, Engine};
    #[pymodule_export]
    use super::status::StatusEngine;
}
