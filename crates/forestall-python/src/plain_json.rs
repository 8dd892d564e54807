//! The quick way to JSON, for values made of Python's own dicts, lists and scalars. It writes what
//! `forestall._values` would. Subclasses are left to that, since reading one may run Python code.

use forestall_core::record_text::RecordText;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};

/// Objects that share their parts can be far larger as JSON. Python's writer bounds those.
const MAX_BYTES: usize = 1 << 20;
const MAX_LEVELS: usize = 127;
/// Python writes other floats with an exponent, in a spelling of its own.
const WITHOUT_EXPONENT: std::ops::Range<f64> = 1e-4..1e16;

/// The text and its count of parts, or `None` unless the value is plain and within `levels`.
#[pyfunction]
pub(crate) fn plain_json(value: &Bound<'_, PyAny>, levels: usize) -> Option<(String, usize)> {
    let mut writer = Writer::default();
    writer.value(value, levels)?;
    Some((String::from_utf8(writer.text).ok()?, writer.parts))
}

/// A result that the store can keep without parsing it: a plain dict or list, or the JSON of one.
pub(crate) fn plain_record(result: &Bound<'_, PyAny>) -> Option<RecordText> {
    match result.cast_exact::<PyString>() {
        Ok(text) => RecordText::new(text.to_str().ok()?),
        Err(_) => RecordText::of_own_writing(plain_json(result, MAX_LEVELS)?.0),
    }
}

#[derive(Default)]
struct Writer {
    text: Vec<u8>,
    parts: usize,
}

impl Writer {
    fn value(&mut self, value: &Bound<'_, PyAny>, levels: usize) -> Option<()> {
        if self.text.len() > MAX_BYTES {
            None
        } else if let Ok(text) = value.cast_exact::<PyString>() {
            self.string(text)
        } else if let Ok(fields) = value.cast_exact::<PyDict>() {
            self.dict(fields, levels.checked_sub(1)?)
        } else if let Ok(items) = value.cast_exact::<PyList>() {
            self.list(items, levels.checked_sub(1)?)
        } else if let Ok(whole) = value.cast_exact::<PyInt>() {
            self.scalar(whole.extract::<i64>().ok()?)
        } else if let Ok(flag) = value.cast_exact::<PyBool>() {
            self.scalar(flag.is_true())
        } else if let Ok(float) = value.cast_exact::<PyFloat>() {
            let is_plain =
                |number: &f64| *number == 0.0 || WITHOUT_EXPONENT.contains(&number.abs());
            self.scalar(Some(float.value()).filter(is_plain)?)
        } else if value.is_none() {
            self.scalar(())
        } else {
            None
        }
    }

    fn string(&mut self, text: &Bound<'_, PyString>) -> Option<()> {
        let text = text.to_str().ok()?;
        if text.bytes().any(|byte| matches!(byte, ..b' ' | b'"' | b'\\')) {
            return self.scalar(text);
        }
        self.text.push(b'"');
        self.text.extend_from_slice(text.as_bytes());
        self.text.push(b'"');
        Some(())
    }

    fn scalar(&mut self, value: impl serde::Serialize) -> Option<()> {
        serde_json::to_writer(&mut self.text, &value).ok()
    }

    fn dict(&mut self, fields: &Bound<'_, PyDict>, levels: usize) -> Option<()> {
        self.parts += 2 * fields.len();
        self.text.push(b'{');
        for (at, (key, field)) in fields.iter().enumerate() {
            self.separate(at);
            self.string(key.cast_exact().ok()?)?;
            self.text.push(b':');
            self.value(&field, levels)?;
        }
        self.text.push(b'}');
        Some(())
    }

    fn list(&mut self, items: &Bound<'_, PyList>, levels: usize) -> Option<()> {
        self.parts += items.len();
        self.text.push(b'[');
        for (at, item) in items.iter().enumerate() {
            self.separate(at);
            self.value(&item, levels)?;
        }
        self.text.push(b']');
        Some(())
    }

    fn separate(&mut self, at: usize) {
        if at > 0 {
            self.text.push(b',');
        }
    }
}
