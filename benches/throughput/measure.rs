//! Timing whole processes, and printing the comparisons.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use crate::Result;

pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// 0 where /proc does not tell it.
    pub peak_mib: f64,
}

impl Cost {
    /// The median time and the highest peak.
    pub fn median(rounds: impl IntoIterator<Item = Self>) -> Self {
        let mut rounds = Vec::from_iter(rounds);
        rounds.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        Self {
            seconds: rounds[rounds.len() / 2].seconds,
            peak_mib: rounds.iter().map(|round| round.peak_mib).fold(0.0, f64::max),
        }
    }
}

/// The median of each step of `round`. The steps alternate, so a change in the machine's speed meets them alike.
pub fn medians<const STEPS: usize>(
    rounds: u8,
    mut round: impl FnMut() -> Result<[Cost; STEPS]>,
) -> Result<[Cost; STEPS]> {
    let all: Vec<_> = (0..rounds).map(|_| round()).collect::<Result<_>>()?;
    Ok(std::array::from_fn(|step| Cost::median(all.iter().map(|costs| costs[step]))))
}

/// Runs `command` to its end, and gives the JSON that it prints. A `seconds` in that replaces the process's time.
pub fn run(command: &mut Command) -> Result<(Cost, Value)> {
    let started = Instant::now();
    let child =
        command.env("ORT_DISABLE_TELEMETRY", "1").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let status_file = format!("/proc/{}/status", child.id());
    let watcher = std::thread::spawn(move || {
        let high_water = || {
            fs::read_to_string(&status_file)
                .ok()?
                .split("VmHWM:")
                .nth(1)?
                .split_whitespace()
                .next()?
                .parse::<f64>()
                .ok()
        };
        std::iter::from_fn(high_water)
            .inspect(|_| std::thread::sleep(Duration::from_millis(10)))
            .fold(0.0, f64::max)
            / 1024.0
    });
    let output = child.wait_with_output()?;
    let seconds = started.elapsed().as_secs_f64();
    if !output.status.success() {
        return Err(format!("{command:?} failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    let printed: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    Ok((
        Cost {
            seconds: printed["seconds"].as_f64().unwrap_or(seconds),
            peak_mib: watcher.join().unwrap_or(0.0),
        },
        printed,
    ))
}

pub fn stillhouse(home: &Path, args: &[&str]) -> Result<(Cost, Value)> {
    stillhouse_at(Path::new(env!("CARGO_BIN_EXE_stillhouse")), home, args)
}

pub fn stillhouse_at(program: &Path, home: &Path, args: &[&str]) -> Result<(Cost, Value)> {
    run(Command::new(program).args(args).args(["--json", "--home"]).arg(home))
}

pub fn scratch() -> Result<TempDir> {
    Ok(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?)
}

/// The files in `folder`, at any depth and in name order.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

pub fn bytes_in(folder: &Path) -> f64 {
    files(folder).iter().filter_map(|file| file.metadata().ok()).map(|file| file.len() as f64).sum()
}

/// A new home with the constitution and the last `days` of the logs of `home`.
pub fn fresh_copy(home: &Path, days: usize) -> Result<TempDir> {
    let copy = scratch()?;
    for file in
        files(&home.join("logs")).into_iter().rev().take(days).chain(files(&home.join("constitution")))
    {
        let target = copy.path().join(file.strip_prefix(home)?);
        fs::create_dir_all(target.parent().ok_or("a file without a folder")?)?;
        fs::write(target, fs::read(file)?)?;
    }
    Ok(copy)
}

/// A command that runs one of the scripts beside the benchmark.
pub fn script(python: &Path, name: &str) -> Command {
    let mut command = Command::new(python);
    command.arg(Path::new(REPOSITORY).join("benches").join(name));
    command
}

/// A Python that has `package`.
pub fn install_peer(package: &str) -> Result<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peer");
    let python = folder.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" });
    if !python.exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
    }
    run(Command::new(&python).args(["-m", "pip", "install", "--quiet", package]))?;
    Ok(python)
}

pub fn show(name: &str, cost: Cost, remark: &str) {
    println!("{name:<52}{:>9.3} s{:>6.0} MiB  {remark}", cost.seconds, cost.peak_mib);
}

/// Shows `cost` with how many times faster it is than `other`.
pub fn show_beside(name: &str, cost: Cost, other: Cost, other_name: &str) {
    show(name, cost, &format!("{:.2}× as fast as {other_name}", other.seconds / cost.seconds));
}
