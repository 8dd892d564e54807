//! The arms of an experiment, for `forestall.tau2`.

use std::path::PathBuf;

use forestall_core::Policy;
use pyo3::prelude::*;

use crate::engine::Engine;
use crate::policy_error;

#[pyclass(frozen, module = "forestall._native")]
pub(crate) struct Arm(forestall_core::arm::Arm);

#[pymethods]
impl Arm {
    #[staticmethod]
    fn all(names: Vec<String>, path: PathBuf, paper_gates: Vec<String>) -> PyResult<Vec<Self>> {
        let policy = Policy::load(path).map_err(policy_error)?;
        let arms = forestall_core::arm::Arm::all(&names, &policy, &paper_gates);
        Ok(arms.map_err(policy_error)?.into_iter().map(Self).collect())
    }

    #[getter]
    fn name(&self) -> &str {
        &self.0.name
    }

    #[getter]
    fn prompt(&self) -> &str {
        self.0.prompt()
    }

    #[getter]
    fn digest(&self) -> String {
        self.0.digest()
    }

    /// The arm's gates over a new store in memory, if it has any.
    fn engine(&self) -> PyResult<Option<Engine>> {
        self.0.policy().map(|policy| Engine::over(policy.clone(), Some(":memory:"))).transpose()
    }
}
