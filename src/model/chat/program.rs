//! A model behind a program: the prompt goes to its stdin, and its stdout is the reply.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use super::message::{MAX_REPLY_BYTES, Request};
use super::settings::ChatSettings;
use crate::engine::flow::CallError;
use crate::error::{At, Error, Result};
use crate::event::Events;
use crate::text::{credentials, phrasing};

const POLL: Duration = Duration::from_millis(20);
const SHOWN_ERROR_CHARS: usize = 300;
/// An agent attaches the file behind an `@path` in its prompt, with or without tools. It leaves this sign alone.
const INERT_AT: &str = "＠";

pub(super) struct Program {
    settings: ChatSettings,
    /// What a relative path to the program starts from.
    home: PathBuf,
    events: Events,
}

/// Ends the program, with whatever it has started, unless it has ended by itself.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        if !matches!(self.0.try_wait(), Ok(None)) {
            return;
        }
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.0),
            rustix::process::Signal::KILL,
        );
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Program {
    pub fn new(settings: &ChatSettings, home: &Path, events: &Events) -> Self {
        Self { settings: settings.clone(), home: home.to_owned(), events: events.clone() }
    }

    fn name(&self) -> &str {
        let own = || self.settings.command.first().map_or("", String::as_str);
        self.settings.agent.map_or_else(own, |agent| agent.name())
    }

    fn error(&self, problem: &str, hint: &str) -> Error {
        Error::model(format!("the chat program `{}` {problem}", self.name())).with_hint(hint)
    }

    pub fn find(&self) -> Result<PathBuf> {
        which::which_in(self.name(), std::env::var_os("PATH"), &self.home).map_err(|_| {
            self.error(
                "was not found, or is not executable",
                "install it, or correct chat.agent or chat.command",
            )
        })
    }

    pub fn complete(&self, request: &Request) -> Result<String, CallError> {
        let is_agent = self.settings.agent.is_some();
        let prompt = request.whole("");
        let reply = self.run(&if is_agent { prompt.replace('@', INERT_AT) } else { prompt })?;
        Ok(if is_agent { reply.replace(INERT_AT, "@") } else { reply })
    }

    /// The streams are files, so that neither side can wait for ever on a full pipe.
    fn run(&self, prompt: &str) -> Result<String> {
        let scratch = tempfile::tempdir().at("create a folder in", &std::env::temp_dir())?;
        let [folder, input, output, errors] =
            ["work", "in", "out", "err"].map(|name| scratch.path().join(name));
        std::fs::create_dir(&folder).at("create", &folder)?;
        crate::disk::replace(&input, prompt.as_bytes())?;
        let arguments = match self.settings.agent {
            Some(agent) => agent.arguments(&self.settings.model, scratch.path())?,
            None => self.settings.command.iter().skip(1).map(OsString::from).collect(),
        };
        let create =
            |path: &Path| crate::disk::private_file().write(true).create(true).open(path).at("create", path);
        let mut command = Command::new(self.find()?);
        command
            .args(arguments)
            .current_dir(&folder)
            .env("PWD", &folder)
            .stdin(File::open(&input).at("read", &input)?)
            .stdout(create(&output)?)
            .stderr(create(&errors)?);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let child = command.spawn().map_err(|cause| {
            self.error(&format!("cannot be started: {cause}"), "check that it runs by hand")
        })?;
        let status = self.wait(Running(child), [&output, &errors])?;

        let text =
            |path: &Path| Ok(String::from_utf8_lossy(&std::fs::read(path).at("read", path)?).into_owned());
        if status.success() {
            return text(&output);
        }
        // Some agents report a missing login on stdout.
        let said = credentials::mask(&format!("{}\n{}", text(&output)?, text(&errors)?)).into_owned();
        let last = said.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it gave no reason");
        Err(self.error(
            &format!("failed ({status}): {}", phrasing::abridge(last.trim(), SHOWN_ERROR_CHARS)),
            "check that it is up to date and logged in; replies so far are kept",
        ))
    }

    fn wait(&self, mut running: Running, streams: [&Path; 2]) -> Result<ExitStatus> {
        let started = Instant::now();
        loop {
            let status = running.0.try_wait().at("wait for", Path::new(self.name()))?;
            if streams.iter().any(|path| path.metadata().is_ok_and(|file| file.len() > MAX_REPLY_BYTES)) {
                return Err(self.error("printed more than 16 MiB", "it should print one JSON object"));
            }
            if let Some(status) = status {
                return Ok(status);
            }
            if started.elapsed().as_secs() >= self.settings.timeout_seconds {
                return Err(self.error(
                    &format!("timed out: it did not answer within {} s", self.settings.timeout_seconds),
                    "check on it, or raise chat.timeout_seconds; replies so far are kept",
                ));
            }
            self.events.go_on()?;
            std::thread::sleep(POLL);
        }
    }
}
