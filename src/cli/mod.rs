//! The `stillhouse` command: a thin front over [`Stillhouse`].

mod args;
mod ask;
mod commands;
mod learn;
mod page;
mod progress;
mod setup;
mod show;
mod trouble;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use console::style;
use serde::Serialize;

use crate::error::{Error, ErrorKind, Result};
use crate::event::Events;
use crate::handle::{RemoteEmbed, is_engine_panic, nearest_home};
use crate::{Channel, Stillhouse};
use args::{Cli, RayFlags};
use page::Page;
use progress::Reporter;

/// How a command that ran to its end came out.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Success = 0,
    Failure = 1,
    CheckFailed = 3,
}

/// What all commands share.
struct Front {
    home: Option<PathBuf>,
    json: bool,
    threads: Option<u16>,
    ray: Option<Ray>,
    reporter: Arc<Reporter>,
}

impl Front {
    fn named_folder(&self) -> Option<PathBuf> {
        let named = ["STILLHOUSE_HOME", "MOLTBOOK_HOME"]
            .into_iter()
            .find_map(|name| std::env::var_os(name).filter(|path| !path.is_empty()));
        self.home.clone().or(named.map(PathBuf::from))
    }

    /// For a command that makes a home.
    fn folder(&self) -> PathBuf {
        self.named_folder().unwrap_or_else(|| ".".into())
    }

    /// For a command that needs one.
    fn nearest_home(&self) -> PathBuf {
        self.named_folder().unwrap_or_else(|| nearest_home(Path::new(".")))
    }

    fn events(&self) -> Events {
        let reporter = Arc::clone(&self.reporter);
        Events::new(move |event| reporter.hear(event))
    }

    fn open(&self, folder: PathBuf) -> Result<Stillhouse> {
        let reporter = Arc::clone(&self.reporter);
        let house = Stillhouse::open(folder)?
            .with_listener(move |event| reporter.hear(event))
            .with_threads(self.threads.map_or(0, usize::from));
        Ok(house.with_channel(if at_terminal() { Channel::Terminal } else { Channel::Script }))
    }

    /// `house`, embedding on Ray if the flags say so.
    fn on_ray(&self, house: &Stillhouse, RayFlags { ray, ray_workers }: RayFlags) -> Result<Stillhouse> {
        let lacking = || {
            Error::invalid("--ray needs the command of the Python package")
                .with_hint("install Stillhouse with `pip install '.[ray]'`")
        };
        let remote_embed = ray
            .map(|address| self.ray.as_ref().map(|ray| ray(&address, ray_workers)).ok_or_else(lacking))
            .transpose()?;
        Ok(house.clone().with_remote_embed(remote_embed))
    }

    /// Whether there is a person to ask.
    fn may_ask(&self) -> bool {
        at_terminal() && !self.json
    }

    /// Prints a result as JSON, or as `render` words it.
    fn print<T: Serialize>(&self, result: &T, render: impl FnOnce(&mut Page, &T)) {
        self.reporter.clear();
        let mut page = if self.json { Page::json(result) } else { Page::default() };
        if !self.json {
            render(&mut page, result);
        }
        page.print();
    }

    fn warn(&self, message: &str) {
        self.reporter.tell(style("warning:").yellow(), message);
    }

    fn complain(&self, error: &Error) {
        self.reporter.clear();
        self.reporter.tell(style("error:").red().bold(), &error.to_string());
        if let Some(hint) = error.hint() {
            self.reporter.tell(style("hint:").cyan(), hint);
        }
    }
}

fn at_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    ExitCode::from(run(std::env::args_os(), None))
}

/// Makes the means to embed on Ray from an address and a number of workers. Only the Python package has one.
pub(crate) type Ray = Box<dyn Fn(&str, Option<u32>) -> RemoteEmbed + Send>;

/// Gives the exit status.
pub(crate) fn run(args: impl IntoIterator<Item = OsString>, ray: Option<Ray>) -> u8 {
    // The store turns a panic of its storage engine into an error that says what to do.
    let default_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !is_engine_panic(panic) {
            default_hook(panic);
        }
    }));
    let Cli { home, json, threads, command } = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            return usage.exit_code() as u8;
        }
    };
    let front = Front { home, json, threads, ray, reporter: Arc::default() };
    let exit = commands::run(&front, command).unwrap_or_else(|error| {
        front.complain(&error);
        if error.kind() == ErrorKind::Damaged { Exit::CheckFailed } else { Exit::Failure }
    });
    exit as u8
}
