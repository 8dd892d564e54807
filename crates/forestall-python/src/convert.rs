//! Python values as JSON, with numbers kept exact.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple, PyType};
use serde_json::Value as Json;

const MAX_DEPTH: usize = 128;
/// Objects that share their parts can be far larger as JSON than they are in memory.
const MAX_VALUES: usize = 10_000_000;

/// NaN and infinity have no JSON. As a number past the engine's limit they follow `on_limit` where
/// a rule reads them, whereas `null` or text would fail open.
const NOT_FINITE: &str = "1e999";

pub(crate) fn to_json(value: &Bound<'_, PyAny>) -> PyResult<Json> {
    convert(value, 0, &mut 0)
}

fn convert(value: &Bound<'_, PyAny>, depth: usize, count: &mut usize) -> PyResult<Json> {
    static DECIMAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static PLAIN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    *count += 1;
    if depth > MAX_DEPTH || *count > MAX_VALUES {
        let limits = format!("{MAX_DEPTH} levels of nesting or {MAX_VALUES} values");
        return Err(PyValueError::new_err(format!(
            "the value passes the limit of {limits}, or holds itself"
        )));
    }
    let python = value.py();
    let mut inner = |value: &Bound<'_, PyAny>| convert(value, depth + 1, count);
    if value.is_none() {
        Ok(Json::Null)
    } else if let Ok(flag) = value.cast::<PyBool>() {
        Ok(flag.is_true().into())
    } else if let Ok(text) = value.cast::<PyString>() {
        Ok(text.to_string_lossy().into())
    } else if value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyFloat>()
        || value.is_instance(DECIMAL.import(python, "decimal", "Decimal")?)?
    {
        let digits = match value.str() {
            // Python refuses to print an integer of thousands of digits.
            Err(why) if why.is_instance_of::<PyValueError>(python) => NOT_FINITE.to_owned(),
            text => text?.to_string(),
        };
        let number = digits.parse().or_else(|_| NOT_FINITE.parse());
        Ok(number.map_or(Json::Null, Json::Number))
    } else if let Ok(fields) = value.cast::<PyDict>() {
        // A copy, since converting a value runs Python code, during which another thread may write.
        let fields = fields.copy()?;
        let pairs = fields.iter().map(|(key, value)| {
            let key = inner(&key)?;
            Ok((key.as_str().map_or_else(|| key.to_string(), str::to_owned), inner(&value)?))
        });
        pairs.collect::<PyResult<_>>().map(Json::Object)
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        value.try_iter()?.map(|item| inner(&item?)).collect()
    } else {
        let plain = PLAIN.import(python, "forestall._values", "plain")?.call1((value,))?;
        // An object and its fields are one level, and `plain` always gives something simpler.
        convert(&plain, depth + usize::from(!plain.is_instance_of::<PyDict>()), count)
    }
}
