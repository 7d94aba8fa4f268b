//! Where the purged text, or a telling part of it, would still stand afterwards.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;
use serde::Serialize;

use super::files;
use super::phrase::{Joined, Phrase, tokens};
use super::scrub::Scrub;
use crate::engine::record::Id;
use crate::error::{Error, Result};
use crate::gate::proposal::Proposal;
use crate::home::{Home, instruction_files, knowledge_file};
use crate::source::Episode;
use crate::source::locate::Locator;
use crate::source::turns::Turns;
use crate::text::{credentials, sentences, text_file};

const MIN_SENTENCE_WORDS: usize = 4;
const MIN_CODE_CHARS: usize = 4;
/// A name or a number that more places have is common talk.
const MAX_PLACES_OF_A_WORD: usize = 10;

/// What a place has in common with the purged text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Shared {
    /// A text that the purge names.
    Text,
    /// A password, key or token.
    Credential,
    /// A whole sentence.
    Sentence,
    /// A number or a code that few others have.
    Number,
    /// A name that few others have.
    Name,
}

/// A place that a purge leaves alone, although it has some of the text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OtherCopy {
    /// The episode; `None` for a line of one of the home's files.
    pub episode: Option<Id>,
    /// Its file, relative to the home when inside it.
    pub path: String,
    /// Counted from 1.
    pub line: u64,
    /// The most telling thing that it has.
    pub shares: Shared,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Line(String, u64),
    Episode(Id),
}

/// The sentences, numbers and names of one of an episode's texts.
fn particulars(text: &str) -> Vec<(&str, Shared)> {
    let mut found = Vec::new();
    for sentence in sentences::texts(text) {
        let tokens = tokens(sentence);
        if tokens.len() >= MIN_SENTENCE_WORDS {
            found.push((sentence, Shared::Sentence));
        }
        for (at, (word, span)) in
            tokens.into_iter().enumerate().filter(|(_, (word, _))| word.len() >= MIN_CODE_CHARS)
        {
            let written = &sentence[span];
            let is_year = word.len() == 4 && (word.starts_with("19") || word.starts_with("20"));
            if word.contains(|c: char| c.is_ascii_digit()) && !is_year {
                found.push((written, Shared::Number));
            } else if at > 0 && written.starts_with(char::is_uppercase) {
                found.push((
                    written.split(['\'', '’']).next().filter(|name| name.len() > 2).unwrap_or(written),
                    Shared::Name,
                ));
            }
        }
    }
    found
}

/// What to look for. A purge of credentials leaves the rest of each turn on purpose.
fn marks(scrub: &Scrub, only_credentials: bool) -> BTreeMap<Phrase, Shared> {
    let mut marks = BTreeMap::new();
    let mut note = |phrase: Option<Phrase>, shared: Shared| {
        phrase.into_iter().for_each(|phrase| {
            let known = marks.entry(phrase).or_insert(shared);
            *known = shared.min(*known);
        })
    };
    scrub.phrases.iter().for_each(|phrase| note(Some(phrase.clone()), Shared::Text));
    for episode in &scrub.episodes {
        for text in episode.strings() {
            credentials::find(&text)
                .into_iter()
                .for_each(|span| note(Phrase::new(&text[span]), Shared::Credential));
        }
        for (text, shared) in episode.texts().filter(|_| !only_credentials).flat_map(particulars) {
            note(Phrase::new(text), shared);
        }
    }
    marks
}

pub(crate) fn find(home: &Home, proposal: &Proposal) -> Result<Vec<OtherCopy>> {
    let (scrub, current) = Scrub::new(home, proposal)?;
    let (phrases, kinds): (Vec<Phrase>, Vec<Shared>) =
        marks(&scrub, proposal.of_credentials).into_iter().unzip();
    let finder = AhoCorasick::new(phrases.iter().map(|phrase| &phrase.letters)).map_err(|cause| {
        Error::invalid(format!("cannot look for other copies: {cause}"))
            .with_hint("purge fewer episodes at once")
    })?;
    let mut places = vec![BTreeSet::new(); phrases.len()];
    let is_common = |mark: usize, places: &BTreeSet<Place>| {
        let is_plain_password =
            kinds[mark] == Shared::Credential && !phrases[mark].letters.contains(char::is_numeric);
        (kinds[mark] > Shared::Sentence || is_plain_password) && places.len() > MAX_PLACES_OF_A_WORD
    };
    let mut look = |place: Place, text: &str| {
        let joined = Joined::of(&tokens(text));
        for found in finder.find_overlapping_iter(&joined.text) {
            let mark = found.pattern().as_usize();
            if !is_common(mark, &places[mark]) && phrases[mark].place_at(&joined, found.start()).is_some() {
                places[mark].insert(place.clone());
            }
        }
    };

    let turns = Turns::load(&home.store)?;
    home.store.scan(|record| {
        if record.is::<Episode>() && record.body.is_some() && !scrub.purged.contains(&record.id) {
            let place = Place::Episode(turns.current(record.id)[0]);
            let episode = record.decode::<Episode>()?;
            let call = episode.is_from_transcript().then(|| episode.value_at("call")).flatten();
            episode.texts().chain(call.as_deref()).for_each(|text| look(place.clone(), text));
        }
        Ok(())
    })?;
    for file in &current.files {
        for (line, number) in file.lines.iter().zip(1..) {
            if let Some((text, _)) = files::cleaned(&scrub, line) {
                look(Place::Line(file.document.path.clone(), number), &text);
            }
        }
    }
    let knowledge = text_file::read(&home.root.join(knowledge_file::FILE))?.unwrap_or_default();
    let changed: BTreeSet<Id> = proposal.changes().iter().map(|change| change.key).collect();
    let mut lines_of = knowledge_file::row_lines(&knowledge);
    for (row, statement, _) in current.rows.iter().filter(|(row, ..)| !changed.contains(&row.key)) {
        look(Place::Line(knowledge_file::FILE.to_owned(), *lines_of(row).start() as u64), statement);
    }
    for (path, text) in instruction_files::read(&home.root)? {
        let own = instruction_files::without_block(&text);
        own.lines().zip(1..).for_each(|(line, number)| look(Place::Line(path.clone(), number), line));
    }

    let mut shares = BTreeMap::<Place, Shared>::new();
    for (mark, places) in places.into_iter().enumerate().filter(|(mark, places)| !is_common(*mark, places)) {
        for place in places {
            let known = shares.entry(place).or_insert(kinds[mark]);
            *known = kinds[mark].min(*known);
        }
    }
    let mut locator = Locator::new(home)?;
    let mut copies = Vec::new();
    for (place, shares) in shares {
        copies.push(match place {
            Place::Line(path, line) => OtherCopy { episode: None, path, line, shares },
            Place::Episode(id) => {
                let location = locator.best(id)?;
                OtherCopy { episode: Some(id), path: location.path, line: location.line, shares }
            }
        });
    }
    copies.sort_by(|a, b| (a.shares, &a.path, a.line).cmp(&(b.shares, &b.path, b.line)));
    Ok(copies)
}
