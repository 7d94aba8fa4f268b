//! Answers requests in files as a test tells it to.

use serde_json::{Value, json};

use crate::harness::{Home, items, text};
use crate::mock_chat::numbered;
use crate::transcripts;

#[derive(Clone, Debug)]
pub struct Request {
    pub task: String,
    pub text: String,
}

impl Request {
    pub fn read(path: &str) -> Self {
        let name = std::path::Path::new(path).file_name().unwrap().to_str().unwrap();
        Self {
            task: name.rsplit_once('-').unwrap().0.to_owned(),
            text: std::fs::read_to_string(path).unwrap(),
        }
    }

    /// The numbers of the lines that have `words`.
    pub fn numbers(&self, words: &str) -> Vec<u64> {
        numbered(&self.text).filter(|(_, said)| said.contains(words)).map(|(number, _)| number).collect()
    }

    /// The label, such as R2, of the line with that first `letter` that has `words`.
    #[track_caller]
    pub fn label(&self, letter: char, words: &str) -> &str {
        let labelled =
            self.text.lines().filter(|line| line.contains(words)).filter_map(|line| line.split_once(": "));
        let is_it =
            |label: &&str| label.strip_prefix(letter).is_some_and(|number| number.parse::<u8>().is_ok());
        labelled
            .map(|(label, _)| label)
            .find(is_it)
            .unwrap_or_else(|| panic!("no {letter} with {words:?}: {}", self.text))
    }

    /// A reply with each of `lessons` whose words stand in a line. They are triples of words, kind and text.
    pub fn finding(&self, lessons: &[(&str, &str, &str)]) -> Value {
        let lesson = |(words, kind, text): &(&str, &str, &str)| {
            let cite = |number| json!({"number": number, "quote": words});
            let evidence: Vec<_> = self.numbers(words).into_iter().map(cite).collect();
            (!evidence.is_empty()).then(|| json!({"evidence": evidence, "kind": kind, "text": text}))
        };
        json!({"lessons": lessons.iter().filter_map(lesson).collect::<Vec<_>>()})
    }
}

pub fn reply(request: &str, bytes: impl AsRef<[u8]>) {
    std::fs::write(request.replace(".md", ".json"), bytes).unwrap();
}

/// Runs a command until none of its requests waits. Gives its last result, and all the requests.
#[track_caller]
pub fn answering(home: &Home, args: &[&str], answer: impl Fn(&Request) -> Value) -> (Value, Vec<Request>) {
    let mut asked = Vec::new();
    for _ in 0..10 {
        let result = home.json(args);
        if items(&result["requests"]).is_empty() {
            return (result, asked);
        }
        assert!(result["proposals"].as_array().is_none_or(Vec::is_empty), "proposed while requests wait");
        for path in items(&result["requests"]).iter().map(text) {
            let request = Request::read(path);
            reply(path, answer(&request).to_string());
            asked.push(request);
        }
    }
    panic!("{args:?} keeps asking");
}

/// A home whose model answers files, with a conversation for each of `typed`, a day apart.
pub fn told(typed: &[&str]) -> Home {
    let home = transcripts::told(typed);
    home.write("stillhouse.toml", "[chat]\napi = \"files\"\n");
    home
}
