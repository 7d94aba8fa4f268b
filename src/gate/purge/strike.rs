//! Strikes a purge's text out of prose, file names, JSON and records, and leaves their form intact.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::scrub::Scrub;
use crate::engine::record::Id;
use crate::engine::record::codec::Tree;
use crate::home::provenance::records::STRUCK;
use crate::text::lists;
use crate::text::word_list::WordList;

/// The titles of these commands' proposals are counts.
const COUNTING: [&str; 3] = ["distill", "reprocess", "forget"];

static LABELS: WordList = lists::PURGE.list("labels");

impl Scrub {
    /// `text` without what is to go, if it had any. Its lines stay in place.
    pub fn strike(&self, text: &str) -> Option<String> {
        let strike_line = |line: &str| {
            let mut struck = line.to_owned();
            self.find(line).into_iter().rev().for_each(|stretch| struck.replace_range(stretch, STRUCK));
            struck
        };
        Some(text.split_inclusive('\n').map(strike_line).collect()).filter(|struck: &String| struck != text)
    }

    /// The path that takes the place of one whose name has to go. Distinct paths stay distinct.
    pub fn strike_path(&self, path: &str) -> Option<String> {
        let (folder, name) = path.rsplit_once('/')?;
        let mark =
            Id::derive("struck path", &[Id::of_ids("purge", &self.purged).as_bytes(), path.as_bytes()]);
        (!self.find(name).is_empty()).then(|| format!("{folder}/purged-{}.md", &mark.short()[..6]))
    }

    /// Changes nothing but the strings that are text, so that a row of knowledge keeps its ids and dates.
    fn strike_json(&self, json: &str) -> Option<String> {
        static STRING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"("(?:[^"\\]|\\.)*")(\s*:)?"#).expect("the built-in expression is valid")
        });
        let mut is_label = false;
        let struck = STRING.replace_all(json, |found: &Captures| {
            let text: String = serde_json::from_str(&found[1]).unwrap_or_default();
            if found.get(2).is_some() {
                is_label = LABELS.has(&text.replace('_', " "));
            }
            let struck = (!is_label && found.get(2).is_none()).then(|| self.strike(&text)).flatten();
            struck.map_or_else(|| found[0].to_owned(), |text| serde_json::json!(text).to_string())
        });
        (struck != json).then(|| struck.into_owned())
    }

    /// Strikes every text in a record's body, and says whether there was anything to strike. The paths that are
    /// `in_use` stay.
    pub fn strike_tree(&self, tree: &mut Tree, in_use: &BTreeSet<String>) -> bool {
        let mut is_struck = false;
        match tree {
            Tree::Text(text) => {
                let is_json = text.trim_start().starts_with(['{', '[', '"'])
                    && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
                let struck = if is_json { self.strike_json(text) } else { self.strike(text) };
                is_struck = struck.map(|struck| *text = struck).is_some();
            }
            Tree::List(items) => {
                items.iter_mut().for_each(|item| is_struck |= self.strike_tree(item, in_use))
            }
            Tree::Map(pairs) => {
                let is_counting = pairs.iter().any(|pair| {
                    matches!(pair, (Tree::Text(key), Tree::Text(name)) if key == "command" && COUNTING.contains(&name.as_str()))
                });
                for (key, value) in pairs {
                    is_struck |= match (&*key, value) {
                        (Tree::Text(key), _) if LABELS.has(key) || is_counting && key == "title" => false,
                        (Tree::Text(key), Tree::Text(path)) if key == "path" => {
                            let struck = self.strike_path(path).filter(|_| !in_use.contains(path));
                            struck.map(|struck| *path = struck).is_some()
                        }
                        (_, value) => self.strike_tree(value, in_use),
                    };
                }
            }
            _ => {}
        }
        is_struck
    }
}
