//! `init`, and the set-up that a first `learn` does by itself.

use std::path::{Path, PathBuf};

use console::style;

use super::{Front, show};
use crate::error::Result;
use crate::handle::{STORE, has_conversations, is_coding_project, is_undecided, project_top};
use crate::{InitOptions, Stillhouse};

fn project_folder(front: &Front) -> Result<PathBuf> {
    front.named_folder().map_or_else(|| project_top(Path::new(".")), Ok)
}

/// For a home that does not look for them. It is said only until there is a store.
fn mention_conversations(front: &Front, folder: &Path) {
    if !folder.join(STORE).exists() && has_conversations(folder) {
        front.reporter.tell(
            style("note:").cyan(),
            "coding agents have conversations of this project; `stillhouse init --find` has them read",
        );
    }
}

pub(super) fn init(front: &Front, mut options: InitOptions) -> Result<()> {
    let is_plain = options.template.is_none() && options.sources.is_empty() && !options.personal;
    let folder = if is_plain { project_folder(front)? } else { front.folder() };
    options.find = options.find || is_plain && is_coding_project(&folder)?;
    let started = Stillhouse::init(&folder, &options)?;
    front.print(&started, |page, started| {
        show::home::started(page, started);
        show::home::first_step(page, started);
    });
    if is_plain && !options.find {
        mention_conversations(front, &folder);
    }
    Ok(())
}

/// The home to learn in. A project whose conversations nothing reads yet gets one first.
pub(super) fn home_or_new(front: &Front) -> Result<PathBuf> {
    let nearest = front.nearest_home();
    let folder = if Stillhouse::open(&nearest).is_ok() { nearest } else { project_folder(front)? };
    if !is_undecided(&folder)? {
        mention_conversations(front, &folder);
    } else if has_conversations(&folder) {
        let started = Stillhouse::init(&folder, &InitOptions { find: true, ..InitOptions::default() })?;
        front.print(&started, show::home::started);
    }
    Ok(folder)
}
