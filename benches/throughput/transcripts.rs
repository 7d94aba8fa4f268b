//! Generated transcripts of a coding agent that are nearly all tool output, with the real model.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::Result;
use crate::measure::{self, Cost, bytes_in, medians, scratch, script, show, stillhouse};

const TURNS_PER_CONVERSATION: usize = 10;
const BYTES_PER_TURN: usize = 250_000;
const OPENINGS: [&str; 6] = ["please", "can you", "always", "don't", "now", "we should"];
const VERBS: [&str; 8] = ["test", "rename", "document", "simplify", "move", "check", "split", "remove"];
const ENDINGS: [&str; 5] =
    ["before you commit", "in this branch", "like the others", "when it changes", "first"];

/// Writes conversations in Claude Code's format. The tools print stretches of this repository's own source.
struct Writer {
    random: fastrand::Rng,
    source: Vec<String>,
    lines: u64,
}

impl Writer {
    fn pick<'a>(&mut self, from: &[&'a str]) -> &'a str {
        from[self.random.usize(..from.len())]
    }

    fn typed(&mut self) -> String {
        let mut names = Vec::new();
        while names.len() < 2 {
            let line = &self.source[self.random.usize(..self.source.len())];
            names.extend(
                line.split(' ')
                    .find(|word| word.len() > 4 && word.chars().all(char::is_lowercase))
                    .map(str::to_owned),
            );
        }
        let [opening, verb, ending] = [&OPENINGS[..], &VERBS, &ENDINGS].map(|words| self.pick(words));
        format!("{opening} {verb} the {} for each {} {ending}", names[0], names[1])
    }

    /// Mostly a few lines, and now and then some hundreds.
    fn output(&mut self) -> String {
        let length = 1 + (self.random.f64().powi(4) * 300.0) as usize;
        let start = self.random.usize(..self.source.len() - length);
        String::from_iter((start..start + length).map(|at| format!("{at:>6}\t{}\n", self.source[at])))
    }

    fn line(&mut self, conversation: usize, role: &str, content: Value) -> Value {
        self.lines += 1;
        let second = 1_767_225_600 + conversation as i64 * 21_600 + (self.lines % 20_000) as i64;
        json!({
            "type": role,
            "uuid": format!("{:036}", self.lines),
            "parentUuid": format!("{:036}", self.lines - 1),
            "sessionId": format!("{conversation:036}"),
            "cwd": "/project",
            "isSidechain": false,
            "timestamp": jiff::Timestamp::from_second(second).unwrap_or_default().to_string(),
            "message": {"role": role, "content": content},
        })
    }

    fn turn(&mut self, conversation: usize) -> String {
        let typed = self.typed();
        let mut text = format!("{}\n", self.line(conversation, "user", typed.into()));
        while text.len() < BYTES_PER_TURN - 6000 {
            let id = format!("call-{}", self.lines);
            let input = json!({"file_path": format!("/project/src/file_{}.rs", self.random.u16(..))});
            let call = self.line(
                conversation,
                "assistant",
                json!([{"type": "tool_use", "id": id, "name": "Read", "input": input}]),
            );
            let output = self.output();
            let mut result = self.line(
                conversation,
                "user",
                json!([{"type": "tool_result", "tool_use_id": id, "content": output}]),
            );
            result["toolUseResult"] = json!({"stdout": output});
            text += &format!("{call}\n{result}\n");
        }
        text
    }
}

fn write_transcripts(folder: &Path, turns: usize) -> Result<()> {
    let mut source = Vec::new();
    for file in measure::files(&Path::new(measure::REPOSITORY).join("src"))
        .iter()
        .filter(|file| file.extension() == Some("rs".as_ref()))
    {
        source.extend(std::fs::read_to_string(file)?.lines().map(str::to_owned));
    }
    let mut writer = Writer { random: fastrand::Rng::with_seed(5), source, lines: 0 };
    for conversation in 0..turns.div_ceil(TURNS_PER_CONVERSATION) {
        let mut file =
            BufWriter::new(std::fs::File::create(folder.join(format!("{conversation:04}.jsonl")))?);
        (0..TURNS_PER_CONVERSATION).try_for_each(|_| file.write_all(writer.turn(conversation).as_bytes()))?;
        file.flush()?;
    }
    Ok(())
}

fn home_over(transcripts: &Path) -> Result<tempfile::TempDir> {
    let home = scratch()?;
    std::fs::write(
        home.path().join("stillhouse.toml"),
        format!("[[source]]\npath = {}\n", json!(transcripts)),
    )?;
    Ok(home)
}

pub fn cold(turns: usize, rounds: u8) -> Result<()> {
    let transcripts = scratch()?;
    write_transcripts(transcripts.path(), turns)?;
    let [parsing, ours] = medians(rounds, || {
        let parsing = measure::run(script(Path::new("python3"), "parse_only.py").arg(transcripts.path()))?.0;
        Ok([parsing, stillhouse(home_over(transcripts.path())?.path(), &["distill"])?.0])
    })?;
    show(
        &format!("json.loads on {:.0} MB, {turns} typed turns", bytes_in(transcripts.path()) / 1e6),
        parsing,
        "",
    );
    show("cold distill of them", ours, &format!("{:.2}× the time", ours.seconds / parsing.seconds));
    Ok(())
}

/// Each `status` that is begun, a second after the last, while `home` is distilled.
fn status_during_distill(home: &Path) -> Result<Vec<Cost>> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stillhouse"));
    command.args(["distill", "--json", "--home"]).arg(home).stdout(Stdio::null()).stderr(Stdio::null());
    let mut distill = command.spawn()?;
    let mut costs = Vec::new();
    loop {
        std::thread::sleep(Duration::from_secs(1));
        costs.push(stillhouse(home, &["status"])?.0);
        match distill.try_wait()? {
            Some(status) if status.success() => return Ok(costs),
            Some(status) => return Err(format!("the distill ended with {status}").into()),
            None => {}
        }
    }
}

pub fn search(turns: usize, rounds: u8) -> Result<()> {
    let transcripts = scratch()?;
    write_transcripts(transcripts.path(), turns)?;
    let home = home_over(transcripts.path())?;
    let statuses = status_during_distill(home.path())?;
    let slowest = statuses.iter().map(|cost| cost.seconds).fold(0.0, f64::max);
    let remark = format!("the slowest of {} took {slowest:.2} s", statuses.len());
    show(
        &format!("status during a distill of {:.0} MB", bytes_in(transcripts.path()) / 1e6),
        Cost::median(statuses),
        &remark,
    );
    let search = || Ok([stillhouse(home.path(), &["search", "check the store before a commit"])?.0]);
    let episodes = stillhouse(home.path(), &["status"])?.1["episodes"].clone();
    show(&format!("the first search among its {episodes} episodes"), search()?[0], "");
    show("a later one", medians(rounds, search)?[0], "");
    Ok(())
}
