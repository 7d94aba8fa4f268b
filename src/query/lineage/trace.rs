//! From a line, a pattern or any other record back to the quoted episodes behind it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet, VecDeque};

use serde::Serialize;

use super::colleagues::{self, Colleagues};
use super::infer::Sleuth;
use super::reference::{self, Target};
use super::written::{Guess, Guesser};
use crate::distill::dedup::telling::{self, Telling};
use crate::distill::{Passage, Pattern};
use crate::engine::record::{Id, Item, Record, Ref};
use crate::error::{ErrorKind, Result};
use crate::gate::decided::{self, Decided};
use crate::gate::decision::{Command, Decision};
use crate::gate::proposal::Proposal;
use crate::gate::queue::Queue;
use crate::gate::retracted::Retracted;
use crate::home::Home;
use crate::home::documents::{Author, Document, FileVersions, LineOrigin};
use crate::home::knowledge_file::{self, ImportedRow, Row};
use crate::model::{ONE, Similarity, to_fraction, to_similarity};
use crate::rulebook::file::RuleFile;
use crate::rulebook::since::{Dates, Since};
use crate::source::citation::{Link, Source};
use crate::source::locate::Locator;
use crate::source::quote::best_quote;
use crate::source::turns::Turns;
use crate::source::{Episode, Origin, TURN};
use crate::text::phrasing::abridge;
use crate::text::{credentials, markdown};
use crate::time::Day;

const CONTEXT_CHARS: usize = 400;
const PURGED: &str = "(purged)";
const OPENING_CHARS: usize = 240;

/// A line, a pattern or another record on the way.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// 0 for what was asked about, and one more for each link followed.
    pub depth: usize,
    /// `line`, or the kind of record.
    pub kind: String,
    /// `FILE:LINE`, a pattern's key or a record's id.
    pub name: String,
    /// What it says.
    pub text: String,
    /// For a line or a pattern: who wrote it.
    pub author: Option<Author>,
    /// For a pattern: how many episodes support it.
    pub support: Option<u32>,
    /// For a pattern: how many of those say it.
    pub said: Option<u32>,
    /// For a line without stored links: the day on which it was written, if that is known.
    pub since: Option<Day>,
    /// The approvals that brought it in.
    pub decisions: Vec<Id>,
    /// For a pattern: the version that was followed, which need not be today's.
    #[serde(skip)]
    pub(crate) version: Option<Id>,
    /// For a line that another was drawn from: that no layer has it any more. Its name is then where it stood.
    #[serde(skip)]
    pub(crate) is_gone: bool,
}

/// The way from something back to its episodes.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Trace {
    /// The steps, each followed by those that it rests on.
    pub steps: Vec<Step>,
    /// The episodes: first those that say it, and each kind best first.
    pub episodes: Vec<Source>,
    /// The approvals on the way.
    pub decisions: Vec<Decided>,
}

pub(crate) fn trace(home: &Home, name: &str) -> Result<Trace> {
    let mut tracer = Tracer::new(home)?;
    let target = match reference::resolve(home, name) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            tracer.proposal(&colleagues::proposal(home, name)?.ok_or(error)?, 0)?;
            return tracer.finish();
        }
        other => other?,
    };
    match target {
        Target::Record(record) => tracer.record(record, 0)?,
        Target::Layer(document, Some(line)) => {
            tracer.line(&document.path, document.text(), &document.lines, line, 0)?
        }
        Target::Layer(document, None) => tracer.file(&document.path, document.text(), &document.lines, 0)?,
        Target::Own(file, line) => tracer.own(&file, line)?,
        Target::Rows(rows) => rows.iter().try_for_each(|row| tracer.row(row, 0))?,
    }
    tracer.finish()
}

pub(crate) struct Tracer<'a> {
    home: &'a Home,
    locator: Locator<'a>,
    /// The approval of each proposal that was written.
    approvals: HashMap<Id, Ref<Decision>>,
    queue: Queue,
    file_versions: FileVersions,
    retracted: Retracted,
    turns: Turns,
    sleuth: Sleuth<'a>,
    /// While the way from a line is followed: that line, which the quotations are to say.
    asked: Option<String>,
    guesser: Guesser<'a>,
    colleagues: Colleagues<'a>,
    trace: Trace,
}

impl<'a> Tracer<'a> {
    pub fn new(home: &'a Home) -> Result<Self> {
        let queue: Queue = home.store.slot()?;
        let approvals =
            queue.decisions.iter().filter_map(|entry| Some((entry.applied?.id(), entry.decision))).collect();
        Ok(Self {
            home,
            locator: Locator::new(home)?,
            approvals,
            queue,
            file_versions: home.store.slot()?,
            retracted: Retracted::load(&home.store)?,
            turns: Turns::load(&home.store)?,
            sleuth: Sleuth::new(&home.store)?,
            asked: None,
            guesser: Guesser::new(home),
            colleagues: Colleagues::new(home)?,
            trace: Trace::default(),
        })
    }

    /// Hands over what has been traced so far, and starts afresh.
    pub fn finish(&mut self) -> Result<Trace> {
        self.guess()?;
        let mut trace = std::mem::take(&mut self.trace);
        let is_quoted =
            |source: &Source| trace.steps.first().is_some_and(|first| first.text.contains(&source.quote));
        trace.episodes.sort_by_key(|source| {
            let score = (source.score * f64::from(ONE)) as i32;
            (!source.says, source.forgotten, source.link, !is_quoted(source), Reverse(score))
        });
        let mut seen = HashSet::new();
        trace.episodes.retain(|source| {
            seen.insert((
                trace.steps.get(source.step).map(|step| &step.name),
                source.id,
                source.quote.clone(),
            ))
        });
        trace.decisions.sort_by_key(|decided| decided.at);
        Ok(trace)
    }

    fn guess(&mut self) -> Result<()> {
        for Guess { step, episode, quote, origin, score, says } in self.guesser.finish(&mut self.sleuth)? {
            self.source(&episode, (&quote, origin), Link::Inferred, score, says)?.step = step;
        }
        Ok(())
    }

    fn step(&mut self, depth: usize, kind: &str, name: String, text: &str) -> &mut Step {
        let step = Step {
            depth,
            kind: kind.to_owned(),
            name,
            text: text.to_owned(),
            author: None,
            support: None,
            said: None,
            since: None,
            decisions: Vec::new(),
            version: None,
            is_gone: false,
        };
        self.trace.steps.push_mut(step)
    }

    /// Adds an approval to the latest step.
    fn decision(&mut self, decision: Ref<Decision>) -> Result<()> {
        if let Some(step) =
            self.trace.steps.last_mut().filter(|step| !step.decisions.contains(&decision.id()))
        {
            step.decisions.push(decision.id());
        }
        if self.trace.decisions.iter().all(|known| known.id != decision.id()) {
            self.trace.decisions.extend(decided::find(self.home, decision.id())?);
        }
        Ok(())
    }

    /// The episode that has taken the place of `episode`: of several, the one with `quote` in it.
    fn as_read_today(&self, episode: &Item<Episode>, quote: &str) -> Result<Item<Episode>> {
        if !self.turns.is_superseded(episode.id()) {
            return Ok(episode.clone());
        }
        let best = self.turns.current_with(&self.home.store, episode.id(), quote)?;
        Ok(best.unwrap_or_else(|| episode.clone()))
    }

    /// Adds an episode to the latest step.
    fn source(
        &mut self,
        episode: &Item<Episode>,
        (quote, origin): (&str, Origin),
        link: Link,
        score: Similarity,
        says: bool,
    ) -> Result<&mut Source> {
        let episode = &self.as_read_today(episode, quote)?;
        let place = self.locator.best(episode.id())?;
        let outside = episode.fields().iter().find(|field| field.origin == Origin::External);
        let occasion = if episode.kind() == TURN && origin == Origin::Operator {
            self.locator.own_before(episode.id())?
        } else {
            None
        };
        let occasion = occasion.filter(|own| !self.retracted.contains(own.day(), own.id()));
        Ok(self.trace.episodes.push_mut(Source {
            id: episode.id(),
            ts: episode.ts().to_owned(),
            path: place.path,
            line: place.line,
            source: place.source,
            forgotten: self.retracted.contains(episode.day(), episode.id()),
            quote: episode.masked(quote),
            says,
            origin,
            link,
            score: to_fraction(score),
            context: outside.map(|field| abridge(&credentials::mask(&field.text), CONTEXT_CHARS)),
            prompted_by: occasion
                .and_then(|own| Some(abridge(&credentials::mask(own.texts().next()?), CONTEXT_CHARS))),
            step: self.trace.steps.len().saturating_sub(1),
        }))
    }

    fn passage(&mut self, passage: &Item<Passage>, score: Similarity, says: bool) -> Result<()> {
        let Some((episode, quote)) = Passage::source(&self.home.store, &self.turns, passage)? else {
            return Ok(());
        };
        self.source(&episode, (&quote, passage.origin), Link::Recorded, score, says).map(drop)
    }

    fn file(&mut self, path: &str, text: &str, origins: &[LineOrigin], depth: usize) -> Result<()> {
        let has_sources = |line: &usize| origins.get(*line).is_some_and(LineOrigin::has_sources);
        let written = markdown::blocks(text).into_iter().flat_map(|block| block.lines);
        let mut lines: Vec<usize> =
            written.filter(|line| origins.get(*line).is_some_and(|origin| !origin.is_frame())).collect();
        lines.extend((0..origins.len()).filter(has_sources));
        lines.sort_unstable();
        lines.dedup();
        lines.into_iter().try_for_each(|line| self.line(path, text, origins, line, depth))
    }

    pub fn line(
        &mut self,
        path: &str,
        text: &str,
        origins: &[LineOrigin],
        line: usize,
        depth: usize,
    ) -> Result<()> {
        let (Some(origin), Some(words)) = (origins.get(line), text.lines().nth(line)) else { return Ok(()) };
        self.step(depth, "line", format!("{path}:{}", line + 1), words).author = Some(origin.author);
        origin.decision.map_or(Ok(()), |decision| self.decision(Ref::assume(decision)))?;
        if origin.is_frame() {
            // A title or a heading rests on everything under it.
            let cited = (0..origins.len()).filter(|line| origins[*line].has_sources());
            return cited.into_iter().try_for_each(|line| self.line(path, text, origins, line, depth + 1));
        }
        let outer = self.asked.clone();
        self.asked.get_or_insert_with(|| words.to_owned());
        let followed = self.follow((path, words), text, origin, depth);
        self.asked = outer;
        followed
    }

    /// Each rule of a file of the user's own, or what stands at `line` of it.
    fn own(&mut self, file: &RuleFile, line: Option<usize>) -> Result<()> {
        let dates = Dates::of(self.home, file)?;
        let statements = line.map_or_else(
            || Ok(Vec::from_iter(file.rules.iter().map(|rule| (rule.lines.clone(), rule.text.clone())))),
            |line| file.statements_at(line),
        )?;
        for (lines, text) in statements {
            let since = dates.since(lines.clone())?;
            self.step(0, "line", format!("{}:{}", file.path, lines.start + 1), &text).author =
                Some(Author::Hand);
            self.leave_to_guess(text, since);
        }
        Ok(())
    }

    /// Has the latest step's sources guessed at.
    fn leave_to_guess(&mut self, text: String, since: Option<Since>) {
        let step = self.trace.steps.len() - 1;
        self.trace.steps[step].since = since.map(|since| since.time.day());
        self.guesser.add(step, text, since);
    }

    /// From the line `words` of the file at `path`, which has `text`, to what it rests on.
    fn follow(
        &mut self,
        (path, words): (&str, &str),
        text: &str,
        origin: &LineOrigin,
        depth: usize,
    ) -> Result<()> {
        if !origin.has_sources() {
            let plain = markdown::plain(markdown::unlabelled(words));
            let named = self.sleuth.named(&plain, &super::infer::names_in(words, text))?;
            if named.is_empty() {
                let since = self.guesser.date_of(path, words)?;
                self.leave_to_guess(plain.clone(), since);
            }
            return self.cite(&named, &plain, Link::Recorded);
        }
        self.shared(words, origin)?;
        for (document, line) in &origin.via {
            if let Some(document) = self.home.store.get_intact(*document)? {
                let step = self.trace.steps.len();
                self.line(&document.path, document.text(), &document.lines, *line as usize, depth + 1)?;
                if let Some(step) = self.trace.steps.get_mut(step) {
                    let today = self.file_versions.place_of(&self.home.store, &document.path, &step.text)?;
                    step.is_gone = today.is_none();
                    step.name = today.unwrap_or(step.name.clone());
                }
            }
        }
        if origin.via.is_empty() {
            let cited = origin.patterns.iter().filter_map(|cited| self.home.store.find(*cited).transpose());
            let (turns, others): (Vec<_>, Vec<_>) =
                cited.collect::<Result<Vec<_>>>()?.into_iter().partition(Record::is::<Episode>);
            for turn in turns {
                // A purge may have erased only an earlier reading of it.
                let turn = self.turns.current_with(&self.home.store, turn.id, words)?;
                self.cite(&Vec::from_iter(turn.map(|turn| (turn, ONE))), words, Link::Recorded)?;
            }
            others.into_iter().try_for_each(|record| self.record(record, depth + 1))?;
        }
        Ok(())
    }

    /// Adds to the latest step what the `provenance` folder has for the line `words`, and for a colleague's line this
    /// person's own turns that ask for it.
    fn shared(&mut self, words: &str, origin: &LineOrigin) -> Result<()> {
        let own = if origin.has_own_sources() { Vec::new() } else { self.colleagues.support(words)? };
        let cited = self.colleagues.cited(words, origin)?;
        let step = self.trace.steps.len() - 1;
        let is_recorded = |id| cited.iter().any(|cited| cited.id == id && cited.link == Link::Recorded);
        let own = Vec::from_iter(own.into_iter().filter(|ask| !is_recorded(ask.turn.id)));
        let theirs = cited.iter().filter(|cited| own.iter().all(|ask| ask.turn.id != cited.id));
        self.trace.episodes.extend(theirs.map(|cited| cited.to_source(step)));
        for ask in own {
            let episode = self.home.store.get(Ref::assume(ask.turn.id))?;
            self.source(
                &episode,
                (&ask.quote, Origin::Operator),
                Link::Inferred,
                to_similarity(ask.score),
                true,
            )?;
        }
        Ok(())
    }

    pub fn row(&mut self, row: &Row, depth: usize) -> Result<()> {
        match row.version.map(|version| self.home.store.find(version)).transpose()?.flatten() {
            Some(version) => {
                // The operator may have reworded the row.
                self.asked = Some(knowledge_file::statement(&row.value()).to_owned());
                let followed = self.record(version, depth);
                self.asked = None;
                followed
            }
            None => self.imported(row.key, &row.value(), depth),
        }
    }

    fn imported(&mut self, id: Id, row: &serde_json::Value, depth: usize) -> Result<()> {
        let text = knowledge_file::statement(row);
        self.step(depth, "pattern", id.to_string(), text).author = Some(Author::Imported);
        let named = row["provenance"]["source_episode_ids"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|name| Some(name.as_str()?.to_owned()));
        let named = self.sleuth.named(text, &Vec::from_iter(named))?;
        if !named.is_empty() {
            return self.cite(&named, text, Link::Recorded);
        }
        let likeliest = self.sleuth.likeliest(text, knowledge_file::days(row), &|_| true)?;
        self.cite(&likeliest, text, Link::Inferred)
    }

    /// Adds episodes to the latest step, each with its sentence that is most like `text`.
    fn cite(&mut self, found: &[(Item<Episode>, Similarity)], text: &str, link: Link) -> Result<()> {
        found.iter().try_for_each(|(episode, score)| {
            let (quote, origin) = best_quote(episode, text);
            let says =
                telling::count_saying(self.asked.as_deref().unwrap_or(text), &[Telling::new(quote, None)]);
            self.source(episode, (quote, origin), link, *score, says > 0).map(drop)
        })
    }

    fn pattern(&mut self, pattern: &Item<Pattern>, depth: usize) -> Result<()> {
        let kind = if pattern.established.is_some() { "pattern" } else { "candidate" };
        let key = self.queue.current_key(pattern.key);
        let said = Pattern::count_saying(&self.home.store, pattern, &pattern.text)?;
        let step = self.step(depth, kind, key.to_string(), &pattern.text);
        step.support = Some(pattern.support);
        step.said = Some(said);
        step.version = Some(pattern.id());
        step.author = Some(if pattern.worded { Author::Worded } else { Author::Quoted });
        let line = self.asked.clone().unwrap_or_else(|| pattern.text.clone());
        self.evidence(pattern.id(), pattern.key, &line)
    }

    /// A version whose wording a purge has erased still rests on its other episodes.
    fn purged_pattern(&mut self, version: &Record, depth: usize) -> Result<()> {
        let key = version.tags.first().copied().unwrap_or(version.id);
        self.step(depth, "pattern", self.queue.current_key(key).to_string(), PURGED).version =
            Some(version.id);
        let (step, first) = (self.trace.steps.len() - 1, self.trace.episodes.len());
        self.evidence(version.id, key, &self.asked.clone().unwrap_or_default())?;
        let (said, support) = Source::said_and_support(&self.trace.episodes[first..]);
        self.trace.steps[step].said = Some(said as u32);
        self.trace.steps[step].support = Some(support as u32);
        Ok(())
    }

    /// Adds to the latest step the episodes and the approvals behind `version`, which may say `line`.
    fn evidence(&mut self, version: Id, key: Id, line: &str) -> Result<()> {
        let mut versions = Vec::new();
        // The approval of a lesson under an earlier founding sentence is this one's too.
        for former in self.queue.former_keys(key) {
            versions.extend(self.home.store.tagged_ids(former)?);
        }
        let supports = Pattern::supports(&self.home.store, Ref::assume(version))?;
        let saying = Pattern::which_behind_say(&self.home.store, version, line, &supports)?;
        for (support, says) in supports.iter().zip(saying) {
            self.passage(&support.passage, support.similarity, says)?;
            versions.push(support.version.id());
        }
        versions.dedup();
        for version in versions {
            for proposal in self.home.store.child_refs::<Proposal>(version)? {
                let Some(decision) = self.approvals.get(&proposal.id()).copied() else { continue };
                let Some(decided) = self.home.store.get_intact(decision)? else { continue };
                let command = decided.listing.command;
                // A rule may have brought its pattern with it.
                if command.writes_knowledge()
                    || command == Command::RulesDistill && self.home.store.get(proposal)?.rows.is_some()
                {
                    self.decision(decision)?;
                }
            }
        }
        Ok(())
    }

    fn proposal(&mut self, proposal: &Item<Proposal>, depth: usize) -> Result<()> {
        self.step(depth, "proposal", proposal.id().to_string(), "");
        self.approvals.get(&proposal.id()).copied().map_or(Ok(()), |decision| self.decision(decision))?;
        proposal
            .edits
            .iter()
            .try_for_each(|edit| self.file(&edit.path, edit.text(), &edit.lines, depth + 1))?;
        proposal
            .changes()
            .iter()
            .filter_map(|change| change.after.as_deref())
            .try_for_each(|row| self.row(&Row::parse(row), depth + 1))
    }

    fn record(&mut self, record: Record, depth: usize) -> Result<()> {
        if record.body.is_none() && record.is::<Pattern>() {
            self.purged_pattern(&record, depth)
        } else if record.body.is_none() {
            self.step(depth, &record.kind, record.id.to_string(), PURGED);
            Ok(())
        } else if record.is::<Pattern>() {
            self.pattern(&record.decode()?, depth)
        } else if record.is::<ImportedRow>() {
            self.imported(
                record.id,
                &serde_json::from_str(&record.decode::<ImportedRow>()?.json).unwrap_or_default(),
                depth,
            )
        } else if record.is::<Proposal>() {
            self.proposal(&record.decode()?, depth)
        } else if record.is::<Decision>() {
            let decision = record.decode::<Decision>()?;
            self.record(
                self.home.store.record(decision.applied.unwrap_or(decision.listing.proposal).id())?,
                depth,
            )
        } else if record.is::<Document>() {
            let document = record.decode::<Document>()?;
            self.file(&document.path, document.text(), &document.lines, depth)
        } else {
            self.ancestors(record, depth)
        }
    }

    /// For a record of any other kind, such as a custom stage's: whatever its parents lead to.
    fn ancestors(&mut self, start: Record, depth: usize) -> Result<()> {
        self.step(depth, &start.kind, start.id.to_string(), "");
        let is_passage = start.is::<Passage>();
        let mut queue = VecDeque::from([start]);
        let mut seen = HashSet::new();
        let mut episodes = Vec::new();
        let mut patterns = Vec::new();
        while let Some(record) = queue.pop_front() {
            match record.body {
                Some(_) if record.is::<Passage>() => self.passage(&record.decode()?, ONE, is_passage)?,
                Some(_) if record.is::<Episode>() => episodes.push(record.decode::<Episode>()?),
                Some(_) if record.is::<Pattern>() => patterns.push(record.decode::<Pattern>()?),
                _ => {
                    for parent in record.parents.iter().filter(|parent| seen.insert(**parent)) {
                        queue.extend(self.home.store.find(*parent)?);
                    }
                }
            }
        }
        let quoted: HashSet<Id> = self.trace.episodes.iter().map(|source| source.id).collect();
        for episode in episodes.iter().filter(|episode| !quoted.contains(&episode.id())) {
            self.source(episode, opening(episode), Link::Recorded, ONE, false)?;
        }
        patterns.iter().try_for_each(|pattern| self.pattern(pattern, depth + 1))
    }
}

/// What stands for an episode where no span of it is named.
fn opening(episode: &Episode) -> (&str, Origin) {
    let field = episode.spoken().next();
    field.map_or(("", Origin::Own), |field| {
        (&field.text[..field.text.floor_char_boundary(OPENING_CHARS)], field.origin)
    })
}
