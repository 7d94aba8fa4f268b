//! Recognises the agent quoting its own layers back, which would otherwise confirm them for ever.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::engine::record::{Body, Id};
use crate::text::conflict::{Wording, difference};
use crate::text::word_list::Word;
use crate::text::words::{content_stems, stems_of_content, words};
use crate::text::{markdown, sentences};

/// This many words in a row are a quotation.
const RUN_WORDS: usize = 8;
/// And so are this many, where quotation marks enclose them.
const MARKED_WORDS: usize = 5;

/// The layer text in force for an episode.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Echoes {
    /// Each file whole. A run of its words is an echo even in a sentence that disagrees with it.
    constitution: Vec<String>,
    sentences: BTreeSet<String>,
    /// Passages that the layers were made from. They are sources, not echoes.
    pub cited: BTreeSet<Id>,
    #[serde(skip)]
    index: OnceLock<Index>,
}

impl Body for Echoes {
    const KIND: &'static str = "echoes";
}

#[derive(Default)]
struct Index {
    constitution_runs: HashSet<Vec<Word>>,
    sentences: Vec<(Vec<Word>, Wording)>,
    by_stem: HashMap<Word, Vec<usize>>,
}

impl Echoes {
    pub fn add(&mut self, text: &str, is_constitution: bool) {
        if is_constitution {
            self.constitution.push(words(text).join(" "));
        }
        // A label such as "**Do:**" starts a line of its own, and is not part of what gets repeated.
        let unlabelled = text.lines().map(|line| {
            if line.contains(":**") { format!("\n{}", markdown::unlabelled(line)) } else { line.to_owned() }
        });
        for block in markdown::blocks(&unlabelled.collect::<Vec<_>>().join("\n")) {
            self.sentences.extend(
                sentences::split(&block.text)
                    .into_iter()
                    .map(|sentence| block.text[sentence.span].to_owned()),
            );
        }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for file in &self.constitution {
                index.constitution_runs.extend(words(file).windows(RUN_WORDS).map(<[Word]>::to_vec));
            }
            for (at, sentence) in self.sentences.iter().enumerate() {
                content_stems(sentence)
                    .into_iter()
                    .for_each(|stem| index.by_stem.entry(stem).or_default().push(at));
                index.sentences.push((words(sentence), Wording::new(sentence)));
            }
            index
        })
    }

    fn quotes_constitution(&self, text: &str) -> bool {
        let marked = text.split(['"', '“', '”']).skip(1).step_by(2).map(words);
        marked
            .filter(|quoted| quoted.len() >= MARKED_WORDS)
            .map(|quoted| quoted.join(" "))
            .any(|quoted| self.constitution.iter().any(|file| file.contains(&quoted)))
    }

    /// Whether `text` repeats a layer, word for word or nearly. To contradict one is not to repeat it.
    pub fn is_echo(&self, text: &str) -> bool {
        if self.sentences.is_empty() && self.constitution.is_empty() {
            return false;
        }
        let index = self.index();
        let said = words(text);
        if said.windows(RUN_WORDS).any(|run| index.constitution_runs.contains(run))
            || self.quotes_constitution(text)
        {
            return true;
        }
        let stems: HashSet<Word> = stems_of_content(&said).collect();
        let mut shared = BTreeMap::<usize, usize>::new();
        stems
            .iter()
            .filter_map(|stem| index.by_stem.get(stem))
            .flatten()
            .for_each(|at| *shared.entry(*at).or_default() += 1);
        shared.into_iter().filter(|(_, shared)| *shared >= 2).any(|(at, shared)| {
            let (line, wording) = &index.sentences[at];
            let run = line.len().min(RUN_WORDS);
            let verbatim =
                run >= 3 && said.windows(run).any(|ours| line.windows(run).any(|theirs| ours == theirs));
            let reworded = shared * 4 >= wording.content_words() * 3 && shared * 2 >= stems.len();
            (verbatim || reworded) && difference(&Wording::new(text), wording, 0).is_none()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_words_of_a_clause_are_an_echo_only_in_quotation_marks() {
        let mut echoes = Echoes::default();
        echoes.add("- Guard what people entrust to you, and deal evenly with all of them.", true);
        let saying =
            |phrase: &str| echoes.is_echo(&format!("Refund queues work best under {phrase} on busy days."));
        assert!(saying("“deal evenly with all of them”"));
        assert!(!saying("a plan to deal evenly with all of them"));
        assert!(!saying("\"deal evenly\""));
        assert!(!saying("\"first come and first served\""));
    }
}
