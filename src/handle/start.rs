//! Making a home: from a template, or from the sample history.

use std::io::Write;
use std::path::Path;

use serde::Serialize;

use crate::disk;
use crate::error::{At, Error, Result};
use crate::home::layers::{self, Layer};
use crate::home::{self, settings};

macro_rules! embedded {
    ($folder:literal, $extension:literal, $($name:literal)+) => {
        &[$(($name, include_str!(concat!("../../", $folder, $name, $extension)))),+]
    };
}

pub(crate) const TEMPLATES: &[(&str, &str)] = embedded!("templates/constitutions/", ".md", "contemplative" "care" "consequences" "duties" "virtues" "blank");

const SAMPLE_LOGS: &[(&str, &str)] = embedded!(
    "fixtures/sample/logs/", ".jsonl",
    "2026-04-06" "2026-04-07" "2026-04-08" "2026-04-09" "2026-04-10" "2026-04-11" "2026-04-12" "2026-04-13" "2026-04-14"
    "2026-04-15" "2026-04-16" "2026-04-17" "2026-04-18" "2026-04-19" "2026-04-20" "2026-04-21" "2026-04-22"
);
const SAMPLE_README: &str = include_str!("../../fixtures/sample/README.md");

#[derive(Default, Serialize)]
pub(crate) struct Started {
    pub home: String,
    pub created: Vec<String>,
    /// Files that were already there, and were left as they are.
    pub kept: Vec<String>,
}

impl Started {
    fn begin(folder: &Path) -> Result<Self> {
        std::fs::create_dir_all(folder.join(home::LOGS)).at("create", &folder.join(home::LOGS))?;
        Ok(Self { home: folder.canonicalize().at("find", folder)?.display().to_string(), ..Self::default() })
    }

    fn create(&mut self, folder: &Path, name: &str, text: &str) -> Result<()> {
        let path = folder.join(name);
        let write = || {
            std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
            std::fs::File::create_new(&path)?.write_all(text.as_bytes())
        };
        match write() {
            Err(cause)
                if cause.kind() == std::io::ErrorKind::AlreadyExists && path.symlink_metadata().is_ok() =>
            {
                self.kept.push(name.to_owned())
            }
            written => written.at("create", &path).map(|()| self.created.push(name.to_owned()))?,
        }
        Ok(())
    }
}

/// Creates what `folder` lacks. A home that has any constitution keeps it and gets no second one.
pub(crate) fn init(folder: &Path, template: &str) -> Result<Started> {
    let (name, text) = TEMPLATES
        .iter()
        .find(|(name, _)| *name == template)
        .ok_or_else(|| Error::invalid(format!("there is no template `{template}`")))?;
    let mut started = Started::begin(folder)?;
    started.create(folder, settings::FILE, include_str!("../../templates/stillhouse.toml"))?;
    let constitution: Vec<_> = layers::present(folder)?
        .into_iter()
        .filter(|path| Layer::of(path) == Some(Layer::Constitution))
        .collect();
    if constitution.is_empty() {
        started.create(folder, &format!("constitution/{name}.md"), text)?;
    }
    started.kept.extend(constitution);
    Ok(started)
}

/// Writes the sample into `folder`, which must be new, empty or an earlier demo.
pub(crate) fn sample(folder: &Path) -> Result<Started> {
    let is_demo = disk::read_optional(&folder.join("README.md"))
        .is_ok_and(|readme| readme.as_deref() == Some(SAMPLE_README.as_bytes()));
    if !is_demo && !disk::list(folder)?.is_empty() {
        return Err(Error::invalid(format!("{} is not empty", folder.display()))
            .with_hint("name a new folder: `stillhouse demo DIR`"));
    }
    let mut started = Started::begin(folder)?;
    started.create(folder, "README.md", SAMPLE_README)?;
    started.create(
        folder,
        "constitution/shop.md",
        include_str!("../../fixtures/sample/constitution/shop.md"),
    )?;
    SAMPLE_LOGS
        .iter()
        .try_for_each(|(day, lines)| started.create(folder, &format!("logs/{day}.jsonl"), lines))?;
    Ok(started)
}
