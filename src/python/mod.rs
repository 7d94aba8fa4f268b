//! `stillhouse._native`, under the typed package in `python/`. Arguments and results cross as JSON.

mod calls;
mod supervise;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::engine::flow::{CallError, Model};
use crate::error::Error;
use crate::model;
use crate::model::downloads::runtime;
use supervise::supervise;

/// The package's exception for `error`.
fn raise(py: Python, error: &Error) -> PyErr {
    let build = || {
        py.import("stillhouse.errors")?
            .call_method1("_of_kind", (format!("{:?}", error.kind()), error.to_string(), error.hint()))
    };
    build().map_or_else(|failure| failure, PyErr::from_value)
}

/// Makes one call on the home in `folder`. `host` hears its events, and embeds on Ray where the arguments say so.
#[pyfunction]
fn call(
    py: Python,
    folder: PathBuf,
    method: String,
    arguments: String,
    host: &Bound<PyAny>,
) -> PyResult<String> {
    supervise(py, host, move |line| calls::call(&folder, &method, &arguments, &line))?
        .map_err(|error| raise(py, &error))
}

/// Runs the command, and gives its exit status.
#[pyfunction]
fn main(py: Python, args: Vec<OsString>, host: &Bound<PyAny>) -> PyResult<u8> {
    supervise(py, host, move |line| {
        crate::cli::run(args, Some(Box::new(move |address, workers| line.spread(address, workers))))
    })
}

/// Names the folder of the `onnxruntime` package.
#[pyfunction]
fn use_runtime(package: PathBuf) {
    runtime::PACKAGE.get_or_init(|| package);
}

/// What a Ray worker embeds with.
#[pyclass(frozen)]
struct Embedder(model::Embedder);

#[pymethods]
impl Embedder {
    #[new]
    fn new(py: Python, order: &str) -> PyResult<Self> {
        let order = serde_json::from_str(order)
            .map_err(|cause| Error::model(format!("a worker cannot read the driver's order: {cause}")));
        order.and_then(model::Embedder::for_order).map(Self).map_err(|error| raise(py, &error))
    }

    /// The embedding's components, or `None` where the model fails on this text.
    fn embed<'py>(&self, py: Python<'py>, text: String) -> PyResult<Option<Bound<'py, PyBytes>>> {
        match py.detach(|| self.0.call(&text)) {
            Ok(embedding) => Ok(Some(PyBytes::new(py, embedding.vector().as_bytes()))),
            Err(CallError::Failed(_)) => Ok(None),
            Err(CallError::Fatal(error)) => Err(raise(py, &error)),
        }
    }
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(call, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(use_runtime, module)?)?;
    module.add_class::<Embedder>()
}
