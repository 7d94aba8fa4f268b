//! The folder as text files. A command works out the whole of a new state, and then saves what differs.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::disk;
use crate::engine::record::Id;
use crate::error::{Error, Result};
use crate::text::{phrasing, text_file};

pub(crate) const FOLDER: &str = "provenance";
pub(crate) const CHANGES: &str = "provenance/changes/";
pub(crate) const EVIDENCE: &str = "provenance/evidence/";
pub(crate) const EXPORTS: &str = "provenance/exports/";
/// Tells the folder from any other of that name.
pub(crate) const GUIDE: &str = "provenance/STILLHOUSE.md";
/// A change has its files one level below `CHANGES`.
const DEPTH: usize = 2;
const NAME_DIGITS: usize = 20;

/// Texts, by their paths from the home.
#[derive(Clone, Default)]
pub(crate) struct Files(pub BTreeMap<String, String>);

pub(crate) fn exists(root: &Path) -> bool {
    root.join(GUIDE).is_file() || root.join(CHANGES).is_dir()
}

/// SHA-256, and not the store's hash, so that `sha256sum` can check it.
pub(crate) fn hash(text: &str) -> Id {
    Id::from_bytes(Sha256::digest(text).into())
}

/// The hash of a file, whether or not its last line is ended.
pub(crate) fn digest(text: &str) -> Id {
    hash(&phrasing::ended(text.lines()))
}

/// What a file or a folder is called after `id`.
pub(crate) fn name(id: Id) -> String {
    id.to_string()[..NAME_DIGITS].to_owned()
}

/// JSON in which a line of a layer, or a quotation, takes one line of a diff.
pub(crate) fn render(record: &impl Serialize) -> String {
    fn lay_out(value: &Value, indent: &str) -> String {
        let inner = format!("{indent}  ");
        let (open, parts, close): (_, Vec<String>, _) = match value {
            Value::Object(fields) if !fields.contains_key("author") && !fields.contains_key("ts") => {
                let field = |(name, value): (&String, _)| format!("\"{name}\": {}", lay_out(value, &inner));
                ('{', fields.iter().map(field).collect(), '}')
            }
            Value::Array(items) if !items.is_empty() => {
                ('[', items.iter().map(|item| lay_out(item, &inner)).collect(), ']')
            }
            other => return other.to_string(),
        };
        format!("{open}\n{inner}{}\n{indent}{close}", parts.join(&format!(",\n{inner}")))
    }
    lay_out(&serde_json::json!(record), "") + "\n"
}

impl Files {
    pub fn read(root: &Path) -> Result<Self> {
        let mut files = Self::default();
        if exists(root) {
            files.read_folder(root, FOLDER, DEPTH)?;
        }
        Ok(files)
    }

    /// Links are not followed: a repository can bring one to any file of the user's.
    fn read_folder(&mut self, root: &Path, folder: &str, depth: usize) -> Result<()> {
        for entry in disk::list(&root.join(folder))?.into_iter().filter(|entry| !entry.is_symlink()) {
            let path = format!("{folder}/{}", disk::file_name(&entry));
            if entry.is_file() {
                self.0.extend(text_file::read(&entry)?.map(|text| (path, text)));
            } else if depth > 0 {
                self.read_folder(root, &path, depth - 1)?;
            }
        }
        Ok(())
    }

    /// The paths and texts of those whose path starts with `folder`.
    pub fn under<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let from = self.0.range(folder.to_owned()..).map(|(path, text)| (path.as_str(), text.as_str()));
        from.take_while(move |(path, _)| path.starts_with(folder))
    }

    /// Adds the files that every such folder has. They are the same for everyone, so that two branches can both add them.
    pub fn begin(&mut self) {
        let guide = include_str!("../../../templates/provenance.md");
        // A signature is of bytes, so git must not change their line ends.
        for (path, text) in [(GUIDE, guide), ("provenance/changes/.gitattributes", "* -text\n")] {
            self.0.entry(path.to_owned()).or_insert_with(|| text.to_owned());
        }
    }

    /// Adds `record` to `folder`, under its hash.
    pub fn add_by_hash(&mut self, folder: &str, record: &impl Serialize) {
        let text = render(record);
        self.0.insert(format!("{folder}{}.json", name(hash(&text))), text);
    }

    /// The paths of the files that `old` lacks, or has with another text.
    pub fn written_since<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = &'a String> {
        self.0.iter().filter(|(path, text)| old.0.get(*path) != Some(text)).map(|(path, _)| path)
    }

    pub fn removed_since<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = &'a String> {
        old.0.keys().filter(|path| !self.0.contains_key(*path))
    }

    /// Brings the folder from `old` to these. They are written in name order, which has a change's statement last,
    /// so a kill leaves no change half there.
    pub fn save(&self, root: &Path, old: &Self) -> Result<()> {
        let place = |path: &str| {
            let place = root.join(path);
            if disk::resolve(&place) == place {
                return Ok(place);
            }
            Err(Error::invalid(format!("cannot write {path}: a symbolic link is in the way"))
                .with_hint(format!("remove the link; {FOLDER} holds only plain files and folders")))
        };
        for path in self.written_since(old) {
            disk::replace_shared(&place(path)?, self.0[path].as_bytes())?;
        }
        self.removed_since(old).try_for_each(|path| disk::remove_file(&place(path)?))
    }
}
