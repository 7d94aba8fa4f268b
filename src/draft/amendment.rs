//! `amend-constitution`: deepens clauses in place with what the agent has met in practice.
//!
//! A clause keeps its own words. What practice adds stands after a mark at its end, and the next amendment
//! replaces that, so a clause never grows by more than a fixed amount.

use std::collections::BTreeSet;

use super::identity::is_generated;
use super::layout::Sheet;
use super::lessons::{self, Lesson};
use super::plan::{Candidate, Drafting, Planned, Written};
use super::quotable;
use super::role::Role;
use super::sourced::Sourced;
use super::writer::{Brief, Line, Task};
use crate::distill::Class;
use crate::engine::flow::Recorded;
use crate::engine::record::{Id, Item};
use crate::error::Result;
use crate::gate::amend::check_amendment;
use crate::gate::proposal::Proposal;
use crate::home::documents::Document;
use crate::home::layers::{Layer, split_amendment, with_amendment, without_amendment};
use crate::model::{Embedding, Similarity};
use crate::text::phrasing::{counted, one_line};
use crate::text::words::{content_stems, words};
use crate::text::{language, markdown};

pub(super) const NO_CLAUSE: &str = "the constitution has no clause to amend; write some in constitution/, or run `stillhouse init --template NAME`";
const MAX_ADDED_BYTES: usize = 400;
/// The evidence that an addition needs.
const MIN_EPISODES: usize = 3;
const MIN_DAYS: usize = 2;
/// What each word that a lesson shares with a clause adds to their cosine.
const SHARED_WORD: Similarity = 500;
/// How close an addition must be to its clause, with those words counted in. Plain ethics lie far from an abstract clause.
const BEARS_COSINE: Similarity = 2200;
/// It must also be this much closer than nine in ten ordinary patterns are.
const ABOVE_ORDINARY: Similarity = 300;

pub(super) struct Clause {
    file: usize,
    last_line: usize,
    /// Without what an earlier amendment added.
    pub text: String,
}

/// What is to follow a clause.
pub(super) struct Deepening {
    pub clause: Clause,
    /// What the lines cite.
    pub lessons: Vec<Lesson>,
    pub lines: Vec<Line>,
}

/// The keys of the patterns behind what follows `clause` now.
pub(super) fn cited_by(
    drafting: &Drafting,
    files: &[Item<Document>],
    clause: &Clause,
) -> Result<BTreeSet<Id>> {
    let line = files[clause.file].lines.get(clause.last_line);
    drafting.queue.keys_of_lines(&drafting.home.store, line)
}

pub(super) fn clauses(files: &[Item<Document>]) -> Vec<Clause> {
    let mut clauses = Vec::new();
    for (file, document) in files.iter().enumerate() {
        let lines = || document.text().lines().zip(&document.lines);
        let unamended: String = lines()
            .map(|(line, origin)| {
                format!("{}\n", if is_generated(origin) { without_amendment(line) } else { line })
            })
            .collect();
        // Where a person has written after the mark, or a colleague's evidence stands there, the clause is left alone.
        let open = markdown::clauses(&unamended)
            .into_iter()
            .filter(|clause| split_amendment(&clause.text).is_none());
        clauses.extend(open.map(|clause| Clause {
            file,
            last_line: clause.lines.end - 1,
            text: clause.text,
        }));
    }
    clauses
}

/// Whether `cited` have enough episodes, on enough days, to change a constitution. Another tool's row counts as one.
pub(super) fn is_well_founded(cited: &[&Sourced]) -> bool {
    let imported = cited.iter().filter(|one| one.lesson.is_imported()).map(|one| &one.lesson.key);
    let episodes: BTreeSet<_> = cited.iter().flat_map(|one| &one.episodes).chain(imported).collect();
    let days: BTreeSet<_> = cited.iter().flat_map(|one| &one.days).collect();
    episodes.len() >= MIN_EPISODES && days.len() >= MIN_DAYS
}

/// For each of `lessons`, the position of the clause that it bears on, if it bears on any.
fn bearings(drafting: &Drafting, clauses: &[Clause], lessons: &[&Lesson]) -> Result<Vec<Option<usize>>> {
    let embed = |clause: &Clause| drafting.library.embeddings.of(&clause.text);
    let embeddings: Vec<_> = clauses.iter().map(embed).collect::<Result<_>>()?;
    let stems: Vec<_> = clauses.iter().map(|clause| content_stems(&clause.text)).collect();
    // Some clauses, and under some models all, are near to everything. Ordinary patterns show how near.
    let ordinary = drafting.library.lessons(Class::Uncategorized, Layer::Constitution, &drafting.queue)?;
    let bar = |clause: &Item<Recorded<Embedding>>| {
        let mut cosines = Vec::from_iter(ordinary.iter().map(|lesson| lesson.embedding.cosine(clause)));
        cosines.sort_unstable();
        cosines.get(cosines.len() * 9 / 10).map_or(0, |usual| usual + ABOVE_ORDINARY).max(BEARS_COSINE)
    };
    let bars: Vec<Similarity> = embeddings.iter().map(bar).collect();
    let nearest = |lesson: &&Lesson| {
        // In other languages, what two texts share is mostly grammar.
        let own = if language::is_foreign(&words(&lesson.text)) {
            BTreeSet::new()
        } else {
            content_stems(&lesson.text)
        };
        let margin = |at: &usize| {
            let shared = stems[*at].intersection(&own).take(3).count() as Similarity;
            lesson.embedding.cosine(&embeddings[*at]) + SHARED_WORD * shared - bars[*at]
        };
        (0..clauses.len()).filter(|at| margin(at) >= 0).max_by_key(margin)
    };
    Ok(lessons.iter().map(nearest).collect())
}

pub(super) fn plan<'a>(drafting: &'a Drafting) -> Planned<'a> {
    let Drafting { home, library, declines, .. } = drafting;
    let files = drafting.file_versions.layer(&home.store, Layer::Constitution)?;
    let clauses = clauses(&files);
    if clauses.is_empty() {
        return Ok(Err(NO_CLAUSE.to_owned()));
    }
    let mut lessons = Vec::new();
    let approved = library.lessons(Class::Constitutional, Layer::Constitution, &drafting.queue)?;
    // Most have a single episode, which there is then no need to read.
    for lesson in approved.into_iter().filter(|lesson| lesson.support as usize >= MIN_EPISODES) {
        let sourced = Sourced::of(&home.store, lesson)?;
        lessons.extend(is_well_founded(&[&sourced]).then_some(sourced.lesson));
    }
    if lessons.is_empty() {
        return Ok(Err(drafting.nothing_to_quote(&format!(
            "an amendment needs an approved constitutional pattern with {MIN_EPISODES} episodes on {MIN_DAYS} days, and there is none"
        ))));
    }
    let mut quotable =
        quotable::of(drafting, &drafting.outside(Layer::Identity, lessons)?, &[Role::Practice])?;
    quotable.retain(|one| one.lesson.text.len() <= MAX_ADDED_BYTES);
    let bearings = bearings(drafting, &clauses, &Vec::from_iter(quotable.iter().map(|one| &one.lesson)))?;

    let mut deepened = Vec::new();
    for (at, clause) in clauses.into_iter().enumerate() {
        let cited = cited_by(drafting, &files, &clause)?;
        let bearing = quotable.iter().zip(&bearings).filter(|(_, on)| **on == Some(at)).map(|(one, _)| one);
        // Only what is better than the clause's present addition may take its place.
        let better: Vec<_> = bearing.take_while(|one| !cited.contains(&one.lesson.key)).collect();
        match better.iter().find(|one| !one.is_declined && declines.is_due(one.lesson.key)) {
            Some(best) => deepened.push((clause, best.lesson.clone())),
            None if !better.is_empty() => declines.hold_back(),
            None => {}
        }
    }
    if deepened.is_empty() {
        return Ok(Err(drafting.nothing_to_quote(
            "no approved pattern with enough evidence says plainly what a clause asks for in practice, beyond what it has",
        )));
    }
    Ok(Ok(vec![Candidate {
        weight: 1.0,
        evidence: lessons::evidence(deepened.iter().map(|(_, lesson)| lesson)),
        from_operator: false,
        write: Box::new(move || write(drafting, &files, deepened)),
    }]))
}

pub(super) fn keep_within_limit<T>(parts: &mut Vec<T>, bytes: impl Fn(&T) -> usize) {
    let mut room = MAX_ADDED_BYTES + 1;
    parts.retain(|part| room.checked_sub(bytes(part) + 1).map(|left| room = left).is_some());
}

fn write(drafting: &Drafting, files: &[Item<Document>], clauses: Vec<(Clause, Lesson)>) -> Written {
    let mut deepenings = Vec::new();
    let total = clauses.len() as u64;
    for ((clause, lesson), done) in clauses.into_iter().zip(0..) {
        drafting.home.events.progress("clauses", done, total);
        let brief =
            Brief { task: Task::Amendment(&clause.text), title: String::new(), lessons: vec![lesson] };
        let Some(mut draft) = drafting.writer.write(&brief)? else { continue };
        keep_within_limit(&mut draft.lines, |line| line.text.len());
        let lessons = brief.lessons;
        deepenings.push(Deepening { clause, lessons, lines: draft.lines });
    }
    lay_out(drafting, files, deepenings)
}

pub(super) fn lay_out(
    drafting: &Drafting,
    files: &[Item<Document>],
    mut deepenings: Vec<Deepening>,
) -> Written {
    let mut sheets: Vec<Sheet> =
        files.iter().map(|file| Sheet::new(drafting.writer.author(), Some(file))).collect();
    deepenings.retain(|deepening| !deepening.lines.is_empty());
    let count = deepenings.len();
    for Deepening { clause, lessons, lines } in deepenings {
        let sheet = &mut sheets[clause.file];
        let added: Vec<_> = lines.iter().map(|line| one_line(&line.text)).collect();
        sheet.lines[clause.last_line] = (
            with_amendment(&sheet.lines[clause.last_line].0, &added.join(" ")),
            sheet.origin(&lessons, &lines),
        );
    }
    let mut edits = Vec::new();
    for (sheet, file) in sheets.into_iter().zip(files) {
        let edit = sheet.into_edit(&drafting.file_versions, &file.path);
        check_amendment(&file.path, file.text(), edit.text())?;
        if !edit.text().lines().eq(file.text().lines()) {
            edits.push(edit);
        }
    }
    Ok((!edits.is_empty())
        .then(|| (Proposal::of_edits(edits), format!("Amendment: {} deepened", counted(count, "clause")))))
}
