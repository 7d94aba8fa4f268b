//! `amend-constitution`: deepens clauses in place with what the agent has met in practice.
//!
//! A clause keeps its own words. What practice adds stands after a mark at its end, and the next amendment
//! replaces that, so a clause never grows by more than a fixed amount.

use std::collections::BTreeSet;

use super::layout::Sheet;
use super::lessons::{self, Lesson};
use super::plan::{Candidate, Drafting, MIN_INPUTS, Planned, Written};
use super::writer::{Brief, Line, Task};
use super::{group, role};
use crate::distill::Class;
use crate::engine::flow::Recorded;
use crate::engine::record::{Id, Item};
use crate::error::Result;
use crate::gate::amend::check_amendment;
use crate::gate::proposal::Proposal;
use crate::home::documents::{Author, Document};
use crate::home::layers::{AMENDMENT_MARK as MARK, Layer, without_amendment};
use crate::model::{Embedding, ONE, Similarity};
use crate::text::markdown;
use crate::text::phrasing::{counted, one_line};
use crate::text::words::content_stems;

pub(super) const NO_CLAUSE: &str = "the constitution has no clause to amend; write some in constitution/, or run `stillhouse init --template NAME`";
const MAX_ADDED_BYTES: usize = 400;
const MAX_LESSONS_PER_CLAUSE: usize = 2;
/// A further lesson must have this share of the best one's merit.
const RUNNER_UP_MERIT: f64 = 0.9;
/// What each word that a lesson shares with a clause adds to their cosine.
const SHARED_WORD: Similarity = 500;
/// Ethics told in plain words lie far from an abstract clause, so the bar is low.
const BEARS_COSINE: Similarity = 1200;
const REPEAT_COSINE: Similarity = 6000;

pub(super) struct Clause {
    file: usize,
    last_line: usize,
    /// Without what an earlier amendment added.
    pub text: String,
    lessons: Vec<Lesson>,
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
    Ok(drafting
        .queue
        .evidence_of_lines(&drafting.home.store, line)?
        .into_iter()
        .map(|(key, _)| key)
        .collect())
}

pub(super) fn clauses(files: &[Item<Document>]) -> Vec<Clause> {
    let mut clauses = Vec::new();
    for (file, document) in files.iter().enumerate() {
        let lines = || document.text().lines().zip(&document.lines);
        let is_ours = |author| matches!(author, Author::Quoted | Author::Worded);
        let unamended: String = lines()
            .map(|(line, origin)| {
                format!("{}\n", if is_ours(origin.author) { without_amendment(line) } else { line })
            })
            .collect();
        // Where a person has written after the mark, the clause is theirs and is left alone.
        let open =
            markdown::clauses(&unamended).into_iter().filter(|clause| !clause.text.contains(MARK.trim()));
        clauses.extend(open.map(|clause| Clause {
            file,
            last_line: clause.lines.end - 1,
            text: clause.text,
            lessons: Vec::new(),
        }));
    }
    clauses
}

pub(super) fn plan<'a>(drafting: &'a Drafting) -> Planned<'a> {
    let library = &drafting.library;
    let store = &drafting.home.store;
    let files = drafting.file_versions.layer(store, Layer::Constitution)?;
    let mut clauses = clauses(&files);
    if clauses.is_empty() {
        return Ok(Err(NO_CLAUSE.to_owned()));
    }
    let lessons = library.lessons(Class::Constitutional, Layer::Constitution, &drafting.queue)?;
    if lessons.len() < MIN_INPUTS {
        let has = counted(lessons.len(), "approved constitutional pattern");
        return Ok(Err(format!(
            "an amendment needs {MIN_INPUTS} patterns, and there are {has}; run `stillhouse distill` and approve its proposal"
        )));
    }

    let embeddings: Vec<_> =
        clauses.iter().map(|clause| library.embed(&clause.text)).collect::<Result<_>>()?;
    let stems: Vec<_> = clauses.iter().map(|clause| content_stems(&clause.text)).collect();
    // Some clauses are near to everything. Half of that nearness is taken off, or they would draw every lesson.
    let pull = |clause: &Item<Recorded<Embedding>>| {
        lessons.iter().map(|lesson| lesson.embedding.cosine(clause)).sum::<Similarity>()
            / lessons.len() as Similarity
            / 2
    };
    let pulls: Vec<Similarity> = embeddings.iter().map(pull).collect();
    for lesson in lessons.into_iter().filter(|lesson| lesson.text.len() <= MAX_ADDED_BYTES) {
        let own = content_stems(&lesson.text);
        let bearing = |at: usize| {
            lesson.embedding.cosine(&embeddings[at])
                + SHARED_WORD * stems[at].intersection(&own).take(3).count() as Similarity
        };
        if let Some(at) = (0..clauses.len())
            .max_by_key(|at| bearing(*at) - pulls[*at])
            .filter(|at| bearing(*at) >= BEARS_COSINE)
        {
            let merit = f64::from(bearing(at)) / f64::from(ONE)
                * (0.5 + lesson.strength)
                * role::readability(&lesson.text);
            clauses[at].lessons.push(Lesson { rank: merit, ..lesson });
        }
    }
    let mut deepened = Vec::new();
    for mut clause in clauses {
        clause.lessons.sort_by(|a, b| b.rank.total_cmp(&a.rank).then(a.key.cmp(&b.key)));
        let good =
            clause.lessons.iter().filter(|lesson| lesson.rank >= RUNNER_UP_MERIT * clause.lessons[0].rank);
        let mut chosen: Vec<Lesson> =
            group::varied(good, MAX_LESSONS_PER_CLAUSE, REPEAT_COSINE).into_iter().cloned().collect();
        keep_within_limit(&mut chosen, |lesson| lesson.text.len());
        let cited = cited_by(drafting, &files, &clause)?;
        if chosen.iter().any(|lesson| !cited.contains(&lesson.key)) {
            deepened.push(Clause { lessons: chosen, ..clause });
        }
    }
    let evidence = lessons::evidence(deepened.iter().flat_map(|clause| &clause.lessons));
    let any = !deepened.is_empty();
    Ok(Ok(Vec::from_iter(any.then(|| Candidate {
        weight: 1.0,
        evidence,
        write: Box::new(move || write(drafting, &files, deepened)),
    }))))
}

pub(super) fn keep_within_limit<T>(parts: &mut Vec<T>, bytes: impl Fn(&T) -> usize) {
    let mut room = MAX_ADDED_BYTES + 1;
    parts.retain(|part| room.checked_sub(bytes(part) + 1).map(|left| room = left).is_some());
}

fn write(drafting: &Drafting, files: &[Item<Document>], clauses: Vec<Clause>) -> Written {
    let mut deepenings = Vec::new();
    let total = clauses.len() as u64;
    for (mut clause, done) in clauses.into_iter().zip(0..) {
        drafting.home.events.progress("clauses", done, total);
        let lessons = std::mem::take(&mut clause.lessons);
        let brief = Brief { task: Task::Amendment(&clause.text), title: String::new(), lessons };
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
        let own = without_amendment(&sheet.lines[clause.last_line].0).to_owned();
        let added: Vec<_> = lines.iter().map(|line| one_line(&line.text)).collect();
        sheet.lines[clause.last_line] =
            (format!("{own}{MARK}{}", added.join(" ")), sheet.origin(&lessons, &lines));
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
