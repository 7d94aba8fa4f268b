//! `stillhouse._native`, under the typed package in `python/`. Arguments and results cross as JSON.

mod calls;
mod supervise;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::error::Error;
use crate::handle::{RUNTIME_PACKAGE, Worker};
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
        crate::cli::run(args, Some(Box::new(move |address, workers| line.remote_embed(address, workers))))
    })
}

/// Names the folder of the `onnxruntime` package.
#[pyfunction]
fn use_runtime(package: PathBuf) {
    RUNTIME_PACKAGE.get_or_init(|| package);
}

/// What a Ray worker embeds with.
#[pyclass(frozen)]
struct Embedder(Worker);

#[pymethods]
impl Embedder {
    #[new]
    fn new(py: Python, order: &str) -> PyResult<Self> {
        Worker::new(order).map(Self).map_err(|error| raise(py, &error))
    }

    /// The embedding's components, or `None` where the model fails on this text.
    fn embed<'py>(&self, py: Python<'py>, text: String) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let components = py.detach(|| self.0.embed(&text)).map_err(|error| raise(py, &error))?;
        Ok(components.map(|components| PyBytes::new(py, &components)))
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
