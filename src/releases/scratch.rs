//! A home in a temporary folder, with the real model and the real store.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::disk;
use crate::distill::runs::replay::{Replay, ReplayOptions};
use crate::engine::record::Id;
use crate::error::Result;
use crate::gate::Decided;
use crate::gate::access::Access;
use crate::gate::decision::Approval;
use crate::gate::propose::distill::{DistillOptions, Distilled};
use crate::handle::Stillhouse;
use crate::home::Home;

pub(super) struct Scratch {
    folder: tempfile::TempDir,
}

pub(super) fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(path)
}

fn copy(from: &Path, to: &Path) {
    for path in disk::list(from).unwrap() {
        let target = to.join(disk::file_name(&path));
        if path.is_dir() {
            fs::create_dir(&target).unwrap();
            copy(&path, &target);
        } else {
            fs::copy(&path, &target).unwrap();
        }
    }
}

impl Scratch {
    pub fn empty() -> Self {
        Self { folder: tempfile::tempdir().unwrap() }
    }

    pub fn copy_of(folder: &Path) -> Self {
        let scratch = Self::empty();
        copy(folder, scratch.path());
        scratch
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn open(&self) -> Stillhouse {
        Stillhouse::open(self.path()).unwrap()
    }

    /// Takes the store, so drop it before the next call on a handle.
    pub fn enter(&self) -> Home {
        Access::to(self.path()).unwrap().enter().unwrap()
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path().join(path)).unwrap()
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// The rows of `knowledge.json` that have `words`, in any case.
    pub fn rows(&self, words: &str) -> Vec<Value> {
        let rows: Vec<Value> = serde_json::from_str(&self.read("knowledge.json")).unwrap();
        rows.into_iter()
            .filter(|row| row["pattern"].as_str().unwrap().to_lowercase().contains(words))
            .collect()
    }
}

pub(super) fn distill(house: &Stillhouse) -> Distilled {
    house.distill(&DistillOptions::default()).unwrap()
}

pub(super) fn approve(house: &Stillhouse, proposals: &[Id]) -> Decided {
    house.approve(&proposals[0].to_string(), &Approval::default()).unwrap()
}

pub(super) fn replay(house: &Stillhouse, run: Id) -> Result<Replay> {
    house.replay(&ReplayOptions { run: Some(run.to_string()), ..ReplayOptions::default() })
}
