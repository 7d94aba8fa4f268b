//! A cold distill, a replay and an idle distill of a home, beside fastembed on the same history.
//!
//! `cargo bench --bench distill -- [HOME] [--rounds N] [--peer-rounds N]`. The home is only read.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use clap::Parser;
use serde_json::Value;
use stillhouse::flow::{Map, Spec};
use stillhouse::{Body, DistillOptions, Episode, Item, Passage, Stillhouse};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PEER: &str = "fastembed==0.10.0";
const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Parser)]
struct Args {
    /// A home with logs, and a constitution if it has one [default: the sample]
    home: Option<PathBuf>,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// The peer is far slower, so it gets fewer rounds
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    peer_rounds: u8,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn fresh_copy(home: &Path) -> Result<tempfile::TempDir> {
    let copy = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    for folder in ["logs", "constitution"].into_iter().filter(|folder| home.join(folder).is_dir()) {
        fs::create_dir(copy.path().join(folder))?;
        for entry in fs::read_dir(home.join(folder))? {
            let entry = entry?;
            fs::write(copy.path().join(folder).join(entry.file_name()), fs::read(entry.path())?)?;
        }
    }
    Ok(copy)
}

/// Seconds for the whole process, and its peak memory in MiB where /proc tells it.
fn time_command(home: &Path, command: &str) -> Result<(f64, f64)> {
    let started = Instant::now();
    let mut child = Command::new(env!("CARGO_BIN_EXE_stillhouse"))
        .arg(command)
        .arg("--home")
        .arg(home)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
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
        let readings =
            std::iter::from_fn(high_water).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
        readings.fold(0.0, f64::max) / 1024.0
    });
    if !child.wait()?.success() {
        return Err(format!("`stillhouse {command}` failed in {}", home.display()).into());
    }
    Ok((started.elapsed().as_secs_f64(), watcher.join().unwrap_or(0.0)))
}

fn succeed(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.env("ORT_DISABLE_TELEMETRY", "1").stderr(Stdio::inherit()).output()?;
    if output.status.success() { Ok(output.stdout) } else { Err(format!("{command:?} failed").into()) }
}

/// Seconds and tokens for fastembed on `texts`.
fn time_peer(texts: &[String], rounds: u8) -> Result<(f64, f64)> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peer");
    let python = folder.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" });
    if !python.exists() {
        succeed(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
    }
    succeed(Command::new(&python).args(["-m", "pip", "install", "--quiet", PEER]))?;
    fs::write(folder.join("texts.json"), serde_json::to_vec(texts)?)?;
    let (mut seconds, mut tokens) = (Vec::new(), 0.0);
    for _ in 0..rounds {
        let printed = succeed(
            Command::new(&python)
                .arg(Path::new(REPOSITORY).join("benches/peer.py"))
                .args([folder.join("texts.json"), folder.join("models")]),
        )?;
        let result: Value = serde_json::from_slice(&printed)?;
        seconds.push(result["seconds"].as_f64().ok_or("the peer gave no time")?);
        tokens = result["tokens"].as_f64().ok_or("the peer gave no token count")?;
    }
    Ok((median(seconds), tokens))
}

#[derive(serde::Serialize, serde::Deserialize)]
struct WholeText(String);

impl Body for WholeText {
    const KIND: &'static str = "whole-text";
}

struct WholeTexts;

impl Map for WholeTexts {
    type Input = Item<Episode>;
    type Output = WholeText;

    fn spec(&self) -> Spec {
        Spec::new("whole-texts", 1)
    }

    fn apply(&self, episode: &Item<Episode>) -> Vec<WholeText> {
        let texts: Vec<_> = episode.fields().iter().map(|field| field.text.as_str()).collect();
        Vec::from_iter((!texts.is_empty()).then(|| WholeText(texts.join("\n"))))
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    let sample = Path::new(REPOSITORY).join("fixtures/sample");
    let home = args.home.as_deref().unwrap_or(&sample);
    // Fetches the model and the runtime, which is not part of any figure.
    time_command(fresh_copy(&sample)?.path(), "distill")?;

    let (mut rounds, mut copy) = (Vec::new(), fresh_copy(home)?);
    for _ in 0..args.rounds {
        copy = fresh_copy(home)?;
        rounds.push([
            time_command(copy.path(), "distill")?,
            time_command(copy.path(), "replay")?,
            time_command(copy.path(), "distill")?,
        ]);
    }
    let seconds = |step: usize| median(rounds.iter().map(|round| round[step].0).collect());
    let peak = |step: usize| rounds.iter().map(|round| round[step].1).fold(0.0, f64::max);

    let house = Stillhouse::open(copy.path())?.with_stages(|graph, streams| {
        graph.map(streams.episodes, WholeTexts);
    });
    house.distill(&DistillOptions::default())?;
    let episodes: Vec<String> =
        house.outputs::<WholeText>("whole-texts")?.iter().map(|text| text.0.clone()).collect();
    let mut seen = std::collections::HashSet::new();
    let passages = house.outputs::<Passage>("passages")?;
    let passages: Vec<String> = passages
        .iter()
        .map(|passage| passage.text.clone())
        .filter(|text| seen.insert(text.clone()))
        .collect();
    let (peer, all_tokens) = time_peer(&episodes, args.peer_rounds)?;
    let (peer_on_passages, our_tokens) = time_peer(&passages, args.peer_rounds)?;

    let cold = seconds(0);
    println!("{:<44}{peer:>9.2} s", format!("fastembed, {} episodes", episodes.len()));
    println!("{:<44}{peer_on_passages:>9.2} s", format!("fastembed, our {} passages", passages.len()));
    println!("{:<44}{cold:>9.2} s {:>5.0} MiB {:>7.1}× fastembed", "cold distill", peak(0), peer / cold);
    for (step, name) in [(1, "replay"), (2, "distill with nothing new")] {
        println!(
            "{name:<44}{:>9.2} s {:>5.0} MiB {:>7.1}× the cold run",
            seconds(step),
            peak(step),
            cold / seconds(step)
        );
    }
    println!(
        "Embedding less ({our_tokens} tokens, not {all_tokens}, and less padding) gives {:.1}× of the gain; the rest gives {:.1}×.",
        peer / peer_on_passages,
        peer_on_passages / cold
    );
    Ok(())
}
