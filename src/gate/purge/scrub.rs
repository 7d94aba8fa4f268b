//! Which text belongs to the episodes of a purge alone, and how it is struck out.

use std::collections::{BTreeMap, BTreeSet};

use crate::distill::instructions::wording;
use crate::distill::passages::{standalone, typed};
use crate::distill::{Passage, Pattern};
use crate::engine::record::Id;
use crate::engine::record::codec::Tree;
use crate::engine::store::Store;
use crate::error::Result;
use crate::home::documents::Document;
use crate::home::knowledge_file::{self, KnowledgeFile};
use crate::source::Episode;
use crate::text::word_list::WordList;
use crate::text::words::{FUNCTION, words};
use crate::text::{credentials, lists, markdown, sentences};

const STRUCK: &str = "[purged]";
/// A shorter text is too likely to be someone else's as well.
const MIN_SENTENCE_BYTES: usize = 12;
const MIN_WORD_CHARS: usize = 3;

static OUR_WORDS: WordList = lists::PURGE.list("our_words");
static LABELS: WordList = lists::PURGE.list("labels");

pub(super) struct Scrub {
    /// In each form in which we may have stored one, longest first.
    sentences: Vec<String>,
    /// Words that no other episode and no person used, each with what takes its place.
    words: BTreeMap<String, String>,
    /// The hash of each sentence of the episodes, whether or not others have it too.
    pub sentence_keys: BTreeSet<Id>,
}

/// A text's sentences as they stand, as passages, as rules, and as a chat model is shown them.
fn forms(text: &str) -> impl Iterator<Item = String> {
    let passages = standalone::judge_all(text)
        .into_iter()
        .chain(typed::judge_all(text))
        .filter_map(|(_, outcome)| Some(outcome.ok()?.text))
        .flat_map(|passage| wording::as_rule(&passage).into_iter().chain([passage]));
    sentences::texts(text)
        .flat_map(|sentence| [sentence.to_owned(), markdown::plain(&credentials::mask(sentence))])
        .chain(passages)
}

impl Scrub {
    pub fn new(store: &Store, purged: &BTreeSet<Id>) -> Result<Self> {
        let mut sentences = BTreeSet::new();
        let mut own_words = BTreeSet::new();
        for id in purged {
            // An earlier release may have cut its passages otherwise.
            for passage in store.child_refs::<Passage>(*id)? {
                sentences.extend(
                    store
                        .get_intact(passage)?
                        .filter(|passage| !passage.is_worded())
                        .map(|passage| passage.text.clone()),
                );
            }
            for text in store
                .get_intact::<Episode>(crate::engine::record::Ref::assume(*id))?
                .iter()
                .flat_map(|episode| episode.strings())
            {
                sentences.extend(forms(&text));
                own_words.extend(words(&text).iter().map(|word| bare(word).to_owned()));
            }
        }
        sentences.retain(|sentence| {
            sentence.len() >= MIN_SENTENCE_BYTES
                && words(sentence).iter().filter(|word| word.starts_with(char::is_alphabetic)).count() >= 3
        });
        let is_number = |word: &str| {
            word.bytes().all(|byte| byte.is_ascii_hexdigit() || b"tz".contains(&byte))
                && word.bytes().any(|byte| byte.is_ascii_digit())
        };
        own_words.retain(|word| {
            word.chars().count() >= MIN_WORD_CHARS
                && !FUNCTION.has(word)
                && !OUR_WORDS.has(word)
                && !is_number(word)
        });
        let sentence_keys = sentences.iter().map(|sentence| Pattern::key_of(sentence)).collect();

        let mut spare = |text: &str| words(text).iter().for_each(|word| _ = own_words.remove(bare(word)));
        store.scan(|record| {
            if record.body.is_some() && record.is::<Episode>() && !purged.contains(&record.id) {
                for text in record.decode::<Episode>()?.strings() {
                    spare(&text);
                    let plain = markdown::plain(&text).to_lowercase();
                    sentences.retain(|sentence| !plain.contains(&markdown::plain(sentence).to_lowercase()));
                }
            } else if record.body.is_some() && record.is::<Document>() {
                let document = record.decode::<Document>()?;
                by_people(&document)
                    .iter()
                    .filter(|text| !sentences.iter().any(|sentence| text.contains(sentence)))
                    .for_each(|text| spare(text));
            }
            Ok(())
        })?;

        // Within a row of knowledge a sentence is escaped, and a rule splits one at its condition.
        let escaped =
            |sentence: &String| serde_json::json!(sentence).to_string().trim_matches('"').to_owned();
        let mut sentences: Vec<String> = sentences
            .iter()
            .flat_map(|sentence| [sentence.clone(), escaped(sentence)].into_iter().chain(halves(sentence)))
            .collect();
        sentences.sort_by_key(|sentence| std::cmp::Reverse(sentence.len()));
        // Distinct words stay distinct, so that two file names never become one.
        let mark = Id::of_ids("purge", purged).short();
        let words = own_words
            .into_iter()
            .zip(1..)
            .map(|(word, number)| (word, format!("purged{}{number}", &mark[..3])))
            .collect();
        Ok(Self { sentences, words, sentence_keys })
    }

    pub fn has_sentence(&self, text: &str) -> bool {
        self.sentences.iter().any(|sentence| text.contains(sentence))
    }

    /// `text` without the episodes' sentences and words, if it had any. Its lines stay in place.
    pub fn strike(&self, text: &str) -> Option<String> {
        let replace = |text: String, sentence: &String| {
            if text.contains(sentence) {
                text.replace(sentence, &(STRUCK.to_owned() + &"\n".repeat(sentence.matches('\n').count())))
            } else {
                text
            }
        };
        let without_sentences = self.sentences.iter().fold(text.to_owned(), replace);
        let mut struck = String::with_capacity(text.len());
        for piece in without_sentences.split_inclusive(|c: char| !c.is_alphanumeric()) {
            let (word, separator) =
                piece.split_at(piece.trim_end_matches(|c: char| !c.is_alphanumeric()).len());
            struck.extend([self.words.get(&word.to_lowercase()).map_or(word, String::as_str), separator]);
        }
        (struck != text).then_some(struck)
    }

    /// Strikes every text in a record's body, and says whether there was anything to strike.
    pub fn strike_tree(&self, tree: &mut Tree) -> bool {
        let any = |parts: &mut dyn Iterator<Item = &mut Tree>| {
            parts.map(|part| self.strike_tree(part)).filter(|struck| *struck).count() > 0
        };
        match tree {
            Tree::Text(text) => self.strike(text).map(|struck| *text = struck).is_some(),
            Tree::List(items) => any(&mut items.iter_mut()),
            Tree::Map(pairs) => any(&mut pairs
                .iter_mut()
                .filter(|(key, _)| !matches!(key, Tree::Text(name) if LABELS.has(name)))
                .map(|(_, value)| value)),
            _ => false,
        }
    }
}

/// A word without a possessive or other ending after an apostrophe.
fn bare(word: &str) -> &str {
    word.split('\'').next().unwrap_or(word)
}

/// The two sides of a sentence's first comma, the second without its first letter, whose case may change.
fn halves(sentence: &str) -> Vec<String> {
    let is_long = |half: &String| half.len() >= 2 * MIN_SENTENCE_BYTES;
    standalone::at_first_comma(sentence)
        .into_iter()
        .flat_map(|(first, rest)| [format!("{first}."), rest.chars().skip(1).collect()])
        .filter(is_long)
        .collect()
}

/// The parts of a document that a person or another tool wrote.
fn by_people(document: &Document) -> Vec<String> {
    if document.path == knowledge_file::FILE {
        let rows = KnowledgeFile::parse(document.text()).unwrap_or_default().rows;
        return rows.into_iter().filter(|row| row.version.is_none()).map(|row| row.json).collect();
    }
    let is_theirs = |line: usize| {
        document.lines.get(line).map_or(document.path == crate::home::settings::FILE, |origin| {
            !origin.has_sources() && !origin.is_frame()
        })
    };
    let lines = document
        .text()
        .lines()
        .enumerate()
        .filter(|(line, _)| is_theirs(*line))
        .map(|(_, text)| text.to_owned());
    lines.chain(document.imported.then(|| document.path.clone())).collect()
}
