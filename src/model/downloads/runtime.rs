//! Finds ONNX Runtime, fetches it if there is none, and loads it with telemetry off.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use ort::environment::{Environment, EnvironmentBuilder};

use super::cache::Cache;
use super::wheel::Build;
use crate::disk;
use crate::error::{Error, Result};

/// By platform.
static PINNED: LazyLock<BTreeMap<String, Build>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../models/runtime.toml")).expect("the built-in manifest is valid")
});

/// This machine's key among those.
static PLATFORM: LazyLock<String> = LazyLock::new(|| {
    let is_macos_13 = || {
        let version = Command::new("sw_vers").arg("-productVersion").stdin(Stdio::null()).output();
        version.is_ok_and(|version| version.stdout.starts_with(b"13."))
    };
    match (std::env::consts::OS, std::env::consts::ARCH) {
        ("macos", "aarch64") if is_macos_13() => "macos13-aarch64".to_owned(),
        (_, processor) if cfg!(target_env = "musl") => format!("musl-{processor}"),
        (system, processor) => format!("{system}-{processor}"),
    }
});

/// ONNX Runtime allows one environment in a process.
static LOADED: Mutex<Option<(Environment, String)>> = Mutex::new(None);

/// The folder of the `onnxruntime` package, where this is a module of a Python that has one.
pub(crate) static PACKAGE: OnceLock<PathBuf> = OnceLock::new();

const NO_TELEMETRY: &str = "ORT_DISABLE_TELEMETRY";

fn is_telemetry_off() -> bool {
    std::env::var_os(NO_TELEMETRY).is_some_and(|value| value == "1")
}

/// The runtime's builds start reporting as they load, and only this variable stops that. Setting one is not safe while
/// another thread may read the environment, so this runs before `main`.
#[ctor::ctor(unsafe)]
fn disable_telemetry() {
    if !is_telemetry_off() {
        // SAFETY: the program has no other thread yet. Python loads this code later, and sets the variable first.
        unsafe { std::env::set_var(NO_TELEMETRY, "1") };
    }
}

/// The runtime, and where it came from. With `may_fetch` off, `None` where it would have to be fetched.
pub(crate) fn load(cache: &Cache, may_fetch: bool) -> Result<Option<(Environment, String)>> {
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if loaded.is_none() {
        if !is_telemetry_off() {
            return Err(Error::model(format!(
                "ONNX Runtime was not loaded, since this program has unset {NO_TELEMETRY}"
            ))
            .with_hint("leave it at 1; without it the runtime reports to its makers"));
        }
        if let Some((builder, place)) = find(cache, may_fetch)? {
            let environment = builder.with_telemetry(false).build();
            *loaded = Some((
                environment.map_err(|cause| unusable(cache, &format!("cannot start {place}: {cause}")))?,
                place,
            ));
        }
    }
    Ok(loaded.clone())
}

/// Whether there is, by a quick look, a runtime that need not be fetched.
pub(crate) fn is_at_hand(cache: &Cache) -> bool {
    PACKAGE.get().is_some() || pinned(cache).is_some_and(|(_, path)| path.is_file())
}

fn find(cache: &Cache, may_fetch: bool) -> Result<Option<(EnvironmentBuilder, String)>> {
    let open = |path: &Path| match ort::init_from(path) {
        Ok(builder) => Ok(Some((builder, path.display().to_string()))),
        Err(cause) => {
            Err(unusable(cache, &format!("cannot load ONNX Runtime from {}: {cause}", path.display())))
        }
    };
    if let Some(path) = std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty()) {
        return open(Path::new(&path));
    }
    if let Some(path) = PACKAGE.get().and_then(|package| libraries_in(&package.join("capi")).pop()) {
        return open(&path);
    }
    if let Some(builder) = linked() {
        return Ok(Some((builder, "the library linked into this program".to_owned())));
    }
    if let Some((build, path)) = pinned(cache)
        && Cache::read_intact(&path, Some(&build.sha256))?.is_some()
    {
        return open(&path);
    }
    if let Some(found) = installed().iter().find_map(|path| open(path).ok()) {
        return Ok(found);
    }
    if !may_fetch {
        return Ok(None);
    }
    let (build, path) = pinned(cache).ok_or_else(|| {
        unusable(
            cache,
            &format!("ONNX Runtime was not found, and its makers ship no build for {}", *PLATFORM),
        )
    })?;
    cache.ensure(&path, Some(&build.sha256), || {
        build.fetch(cache).map_err(|cause| unusable(cache, &cause.to_string()))
    })?;
    open(&path)
}

#[cfg(not(feature = "link-runtime"))]
fn linked() -> Option<EnvironmentBuilder> {
    None
}

#[cfg(feature = "link-runtime")]
fn linked() -> Option<EnvironmentBuilder> {
    #[link(name = "onnxruntime")]
    unsafe extern "system" {
        fn OrtGetApiBase() -> *const ort::sys::OrtApiBase;
    }
    // SAFETY: both pointers are to static tables of the library; the second is null for too old a version.
    let api = unsafe { ((*OrtGetApiBase()).GetApi)(ort::sys::ORT_API_VERSION).as_ref() }?;
    ort::set_api(api.clone());
    Some(ort::init())
}

fn pinned(cache: &Cache) -> Option<(&'static Build, PathBuf)> {
    let build = PINNED.get(&*PLATFORM)?;
    Some((build, cache.folder.join("runtime").join(&build.version).join(&build.library)))
}

/// Libraries in the system's folders and in Python's `onnxruntime` package.
fn installed() -> Vec<PathBuf> {
    let mut folders =
        Vec::from(["/usr/local/lib", "/usr/lib", "/usr/lib64", "/opt/homebrew/lib"].map(PathBuf::from));
    folders.push(format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH).into());
    // Isolated, and without importing, so that nothing in the current folder or the package runs.
    let script =
        "import importlib.util as u; print(u.find_spec('onnxruntime').submodule_search_locations[0])";
    if let Ok(output) = Command::new("python3").args(["-I", "-c", script]).stdin(Stdio::null()).output()
        && output.status.success()
    {
        folders.push(Path::new(String::from_utf8_lossy(&output.stdout).trim()).join("capi"));
    }
    folders.iter().flat_map(|folder| libraries_in(folder)).collect()
}

fn libraries_in(folder: &Path) -> Vec<PathBuf> {
    let is_runtime = |path: &PathBuf| {
        let name = disk::file_name(path);
        name == "onnxruntime.dll" || name.starts_with("libonnxruntime.") && !name.ends_with(".a")
    };
    disk::list(folder).unwrap_or_default().into_iter().filter(is_runtime).collect()
}

fn unusable(cache: &Cache, message: &str) -> Error {
    let copy = pinned(cache).map_or_else(String::new, |(build, path)| {
        format!(
            "copy onnxruntime/capi/{} from the onnxruntime {} wheel to {}; ",
            build.library,
            build.version,
            path.display()
        )
    });
    Error::model(message).with_hint(format!(
        "supply ONNX Runtime 1.23 or later in one of these ways: {copy}run `pip install onnxruntime`; \
         set ORT_DYLIB_PATH to the library; or build with `--features link-runtime`"
    ))
}
