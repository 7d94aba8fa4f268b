//! Progress, notices and warnings, all on stderr.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use console::style;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::page::inert;
use crate::event::Event;
use crate::text::phrasing::duration;

/// Work that ends sooner than this shows no progress.
const QUIET: Duration = Duration::from_millis(400);
/// Where stderr is a file or a pipe, progress is a plain line this often.
const LINE_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Reporter {
    screen: MultiProgress,
    /// Each task's bar, and when it was last shown.
    tasks: Mutex<BTreeMap<String, (ProgressBar, Option<Duration>)>>,
}

impl Reporter {
    pub fn hear(&self, event: Event) {
        match event {
            Event::Progress { task, done, total } => self.progress(task, done, total),
            Event::Notice(message) => self.tell(style("note:").cyan(), &message),
            Event::Warning(message) => self.tell(style("warning:").yellow(), &message),
        }
    }

    pub fn tell(&self, label: console::StyledObject<&str>, message: &str) {
        let _ =
            self.screen.suspend(|| writeln!(std::io::stderr(), "{} {}", label.for_stderr(), inert(message)));
    }

    fn progress(&self, task: String, done: u64, total: u64) {
        let mut tasks = self.tasks.lock().unwrap_or_else(PoisonError::into_inner);
        let (bar, shown) = tasks
            .entry(task.clone())
            .or_insert_with(|| (ProgressBar::hidden().with_prefix(inert(&task)), None));
        bar.set_length(total);
        bar.set_position(done.max(bar.position()));
        if done >= total {
            bar.finish_and_clear();
        } else if std::io::stderr().is_terminal() {
            if shown.is_none() && bar.elapsed() >= QUIET {
                *shown = Some(bar.elapsed());
                let look = ProgressStyle::with_template("{prefix:>14} [{bar:30}] {percent:>3}%  {eta} left");
                self.screen
                    .add(bar.clone())
                    .set_style(look.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> "));
            }
        } else if bar.elapsed() >= shown.unwrap_or_default() + LINE_INTERVAL {
            *shown = Some(bar.elapsed());
            let left = duration(bar.eta().as_secs() as i64);
            let _ =
                writeln!(std::io::stderr(), "{}: {}%, about {left} left", inert(&task), 100 * done / total);
        }
    }

    /// Takes the bars off the screen.
    pub fn clear(&self) {
        let tasks = std::mem::take(&mut *self.tasks.lock().unwrap_or_else(PoisonError::into_inner));
        tasks.values().for_each(|(bar, _)| bar.finish_and_clear());
    }
}
