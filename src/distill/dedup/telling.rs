//! Which of the passages behind a sentence say it.

use std::cell::OnceCell;

use crate::home::layers::split_amendment;
use crate::model::{Embedding, Vector};
use crate::text::conflict::Wording;
use crate::text::{markdown, saying, sentences};

/// A statement, ready to be compared with others.
pub(crate) struct Telling<'a> {
    pub text: &'a str,
    vector: Option<&'a Vector>,
    wording: OnceCell<Wording>,
}

impl<'a> Telling<'a> {
    pub fn new(text: &'a str, embedding: Option<&'a Embedding>) -> Self {
        Self { text, vector: embedding.map(Embedding::vector), wording: OnceCell::new() }
    }

    pub fn with_vector(text: &'a str, vector: &'a Vector) -> Self {
        Self { text, vector: Some(vector), wording: OnceCell::new() }
    }

    fn wording(&self) -> &Wording {
        self.wording.get_or_init(|| Wording::new(self.text))
    }

    pub fn cosine(&self, other: &Self) -> Option<i32> {
        Some(self.vector?.cosine(other.vector?))
    }

    /// Whether it says what `claim` says.
    pub fn says(&self, claim: &Self) -> bool {
        let cosine = self.cosine(claim);
        // The first test spares most passages of a large history from being taken apart.
        cosine.is_none_or(|cosine| cosine >= saying::LEAST_COSINE)
            && (self.text == claim.text
                || saying::is_part_of(claim.wording(), self.wording())
                || saying::rewords(claim.wording(), self.wording(), cosine))
    }
}

/// What a line of a layer claims: each of its sentences or quotations, without its label or the clause that it amends.
fn claims(line: &str) -> Vec<String> {
    let line = markdown::plain(markdown::unlabelled(split_amendment(line).map_or(line, |(_, added)| added)));
    let parts: Vec<&str> = if line.starts_with('“') && line.ends_with('”') {
        line.split(['“', '”']).map(|part| part.trim_end_matches('…')).collect()
    } else {
        sentences::texts(&line).collect()
    };
    parts.into_iter().filter(|part| !part.trim().is_empty()).map(str::to_owned).collect()
}

/// For each of `tellings`, whether it says `line` or one of its sentences.
///
/// It needs no model: a sentence that is quoted from one of them goes by the embedding of that one.
pub(crate) fn which_say(line: &str, tellings: &[Telling]) -> Vec<bool> {
    if let Some(own) = tellings.iter().find(|telling| telling.text == line) {
        return tellings.iter().map(|telling| telling.says(own)).collect();
    }
    let claims = claims(line);
    let claim = |text| {
        let claim = Telling::new(text, None);
        let source = tellings.iter().find(|telling| telling.text == text).or_else(|| {
            tellings.iter().find(|telling| saying::is_part_of(claim.wording(), telling.wording()))
        });
        Telling { vector: source.and_then(|source| source.vector), ..claim }
    };
    let claims: Vec<Telling> = claims.iter().map(String::as_str).map(claim).collect();
    tellings.iter().map(|telling| claims.iter().any(|claim| telling.says(claim))).collect()
}

/// How many of `tellings` say `line`.
pub(crate) fn count_saying(line: &str, tellings: &[Telling]) -> u32 {
    which_say(line, tellings).into_iter().map(u32::from).sum()
}
