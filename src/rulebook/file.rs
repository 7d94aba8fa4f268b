//! The files that tell the agent what to do: the layers, and the user's own.

use std::ops::Range;

use super::rule::{self, Rule};
use crate::engine::record::Item;
use crate::error::{Error, Result};
use crate::home::documents::{Document, FileVersions};
use crate::home::prompt::tokens_of;
use crate::home::{Home, instruction_files};
use crate::text::{markdown, prose};

#[derive(Clone)]
pub(crate) struct RuleFile {
    /// Relative to the home when inside it.
    pub path: String,
    /// In a file of the user's own, the lines that `export` wrote are blank.
    pub text: String,
    /// `None` for a file of the user's own.
    pub document: Option<Item<Document>>,
    pub rules: Vec<Rule>,
}

impl RuleFile {
    pub fn of_layer(document: Item<Document>) -> Self {
        let rules = rule::rules_in(&document.path, document.text(), &document.lines);
        Self {
            path: document.path.clone(),
            text: document.text().to_owned(),
            document: Some(document),
            rules,
        }
    }

    /// A file of the user's own, whose whole text is `text`.
    pub fn of_user(path: &str, text: &str) -> Self {
        let text = instruction_files::without_block(text);
        Self { rules: rule::rules_in(path, &text, &[]), path: path.to_owned(), text, document: None }
    }

    /// The layers in the prompt's order, and then the instruction files.
    pub fn all(home: &Home) -> Result<Vec<Self>> {
        let layers = home.store.slot::<FileVersions>()?.layers(&home.store)?.into_iter().map(Self::of_layer);
        let own = instruction_files::read(&home.root)?;
        Ok(layers.chain(own.iter().map(|(path, text)| Self::of_user(path, text))).collect())
    }

    /// An estimate of what it takes in a prompt.
    pub fn tokens(&self) -> u64 {
        let body =
            self.text.lines().skip(markdown::front_matter_lines(&self.text)).collect::<Vec<_>>().join("\n");
        tokens_of(body.trim().len())
    }

    /// Whether most of its rules are `other`'s word for word, as when one file is kept for each agent.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        let shared = self
            .rules
            .iter()
            .filter(|rule| other.rules.iter().any(|theirs| theirs.text == rule.text))
            .count();
        shared > 1 && 2 * shared > self.rules.len()
    }

    /// What a question about `line` is about, as lines and their words: its rule, the rules under it if it is a heading,
    /// or else the line itself, as in a block of code.
    pub fn statements_at(&self, line: usize) -> Result<Vec<(Range<usize>, String)>> {
        let statement = |rule: &Rule| (rule.lines.clone(), rule.text.clone());
        if let Some(rule) = self.rule_at(line) {
            return Ok(vec![statement(rule)]);
        }
        let lines: Vec<&str> = self.text.lines().collect();
        let headings = Vec::from_iter(
            prose::lines(&self.text).into_iter().filter(|line| line.is_heading).map(|line| line.number),
        );
        let end = headings.iter().copied().find(|next| *next > line).unwrap_or(lines.len());
        let under = self
            .rules
            .iter()
            .filter(|rule| headings.contains(&line) && (line..end).contains(&rule.lines.start));
        let under: Vec<_> = under.map(statement).collect();
        let words = rule::wording_of(&lines[line..=line]);
        if under.is_empty() && !words.contains(char::is_alphanumeric) {
            return Err(Error::not_found(format!("{}:{} has no words", self.path, line + 1))
                .with_hint(format!("`stillhouse audit {} --full` lists its lines", self.path)));
        }
        Ok(if under.is_empty() { vec![(line..line + 1, words)] } else { under })
    }

    /// The rule that `line`, counted from 0, is a part of.
    pub fn rule_at(&self, line: usize) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.extent.contains(&line))
    }
}
