//! Takes ONNX Runtime out of its wheel. The user's own pip or uv fetches that, so that their index settings apply.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use serde::Deserialize;

use super::cache::Cache;
use crate::disk;
use crate::error::{At, Error, Result};

const PIPS: [&[&str]; 4] = [&["python3", "-m", "pip"], &["python", "-m", "pip"], &["pip3"], &["pip"]];
const UV: &[&str] = &["uv"];
/// The digests are those of the libraries in the wheels for one version of Python, which need not be installed.
const ONE_WHEEL: [&str; 4] = ["--no-deps", "--only-binary=:all:", "--python-version", "3.12"];

/// The runtime for one platform.
#[derive(Deserialize)]
pub(super) struct Build {
    pub version: String,
    wheel: String,
    pub library: String,
    pub sha256: String,
}

fn command(program: &[&str], folder: &Path) -> Command {
    let mut command = Command::new(program[0]);
    command.args(&program[1..]).current_dir(folder).stdin(Stdio::null());
    command
}

impl Build {
    /// The bytes of the library.
    pub fn fetch(&self, cache: &Cache) -> Result<Vec<u8>> {
        let scratch = tempfile::tempdir_in(&cache.folder).at("create a folder in", &cache.folder)?;
        let scratch = scratch.path();
        let works = |program: &&[&str]| {
            command(program, scratch).arg("--version").output().is_ok_and(|output| output.status.success())
        };
        let program = PIPS.into_iter().chain([UV]).find(works).ok_or_else(|| {
            Error::model("ONNX Runtime was not found, and there is neither pip nor uv to fetch it with")
        })?;
        // uv cannot download a wheel without unpacking it.
        let (name, action): (_, &[&str]) = if program == UV {
            ("uv", &["pip", "install", "--no-python-downloads", "--target", "."])
        } else {
            ("pip", &["download", "--disable-pip-version-check", "--dest", ".", "--platform", &self.wheel])
        };
        cache.events.notice(format!("fetching ONNX Runtime {} with {name}; this happens once", self.version));
        let output = command(program, scratch)
            .args(action)
            .args(ONE_WHEEL)
            .arg(format!("onnxruntime=={}", self.version))
            .output()
            .at("run", Path::new(program[0]))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let reason = said.lines().last().unwrap_or("it gave no reason").trim();
            return Err(Error::model(format!("{name} could not fetch ONNX Runtime: {reason}")));
        }
        let library = format!("onnxruntime/capi/{}", self.library);
        let is_wheel = |path: &&_| Path::extension(path).is_some_and(|end| end == "whl");
        match disk::list(scratch)?.iter().map(AsRef::as_ref).find(is_wheel) {
            Some(wheel) => unpack(wheel, &library).at("unpack", wheel),
            None => std::fs::read(scratch.join(&library)).at("read", &scratch.join(&library)),
        }
    }
}

fn unpack(wheel: &Path, file: &str) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    zip::ZipArchive::new(std::fs::File::open(wheel)?)?.by_name(file)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}
