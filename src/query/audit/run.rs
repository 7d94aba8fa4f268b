//! Puts an audit together.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::confirm::{self, Confirmer, TASKS};
use super::counts::{self, Conversations};
use super::results::{Audit, AuditedRule, Corrections, RuleLine, RulePair};
use super::skills::{self, AuditedSkill};
use super::verdict::RuleVerdict;
use crate::distill::embeddings::Embeddings;
use crate::draft::chat_writer::ChatWriter;
use crate::error::{Error, ErrorKind, Result};
use crate::gate::amend::are_for_other_projects;
use crate::home::Home;
use crate::home::layers::Layer;
use crate::model::chat::{Use, client};
use crate::query::lineage::{exported, reference};
use crate::query::uptake::{self, Subject};
use crate::rulebook::asks::{Ask, Asks};
use crate::rulebook::file::RuleFile;
use crate::rulebook::pairs::{self, Pair, Relation};
use crate::rulebook::rule::Rule;
use crate::rulebook::since::{Dates, Since};
use crate::source::locate::Locator;
use crate::text::text_file;

/// The files in force, with the one that `name` names if it is not among them; and the paths that are asked about.
fn scope(home: &Home, name: Option<&str>) -> Result<(Vec<RuleFile>, HashSet<String>)> {
    let mut files = RuleFile::all(home)?;
    let Some(name) = name else {
        let all = files.iter().map(|file| file.path.clone()).collect();
        return Ok((files, all));
    };
    reference::note_namesake(home, name);
    let path = reference::own_path(home, name);
    let file = home.root.join(&path);
    let text = file.is_file().then(|| text_file::read(&file)).transpose()?.flatten().ok_or_else(|| {
        Error::not_found(format!("{path} is not a file"))
            .with_hint("name a layer file or one such as AGENTS.md, or none for all of them")
    })?;
    if files.iter().all(|file| file.path != path) {
        files.push(RuleFile::of_user(&path, &text));
    }
    Ok((files, exported::paths_in(home, &text)?.into_iter().chain([path]).collect()))
}

/// The date of each of `rules`, which are in the order of `files`.
fn dates(home: &Home, files: &[RuleFile], rules: &[Rule]) -> Result<Vec<Option<Since>>> {
    let mut all = Vec::new();
    for file in files {
        let dates = Dates::of(home, file)?;
        for rule in rules.iter().filter(|rule| rule.path == file.path) {
            all.push(dates.since(rule.lines.clone())?);
        }
    }
    Ok(all)
}

fn rank(rules: &mut [AuditedRule]) {
    rules.sort_by_key(|rule| {
        let latest = rule.quotations.first().map(|quotation| quotation.date);
        (rule.verdict, Reverse((rule.after, rule.before, latest)))
    });
}

/// Rules with all that they are judged by.
struct Cases {
    rules: Vec<Rule>,
    dates: Vec<Option<Since>>,
    asks: Vec<Vec<Ask>>,
}

impl Cases {
    /// Those rules of `files` that `is_wanted`. `asks` are those of all of them.
    fn pick(
        home: &Home,
        files: &[RuleFile],
        asks: &Asks,
        is_wanted: impl Fn(&Rule, &[Ask]) -> bool,
    ) -> Result<Self> {
        let all = files.iter().flat_map(|file| &file.rules).zip(&asks.by_rule);
        let wanted = all.filter(|(rule, asks)| is_wanted(rule, asks));
        let (rules, asks): (Vec<Rule>, _) = wanted.map(|(rule, asks)| (rule.clone(), asks.clone())).unzip();
        Ok(Self { dates: dates(home, files, &rules)?, rules, asks })
    }

    /// In their own order.
    fn judge(
        &self,
        home: &Home,
        conversations: &Conversations,
        confirmed: &[bool],
    ) -> Result<Vec<AuditedRule>> {
        let mut locator = Locator::new(home)?;
        let audited = |at: usize| {
            Ok(AuditedRule {
                quotations: counts::quotations(&mut locator, self.dates[at], &self.asks[at])?,
                confirmed: confirmed.get(at) == Some(&true),
                ..conversations.audit(&self.rules[at], self.dates[at], &self.asks[at])
            })
        };
        (0..self.rules.len()).map(audited).collect()
    }
}

/// Has the home's chat model, if it has one, do `work`, and notes in `audit` how that went.
/// Where the model cannot be asked, code's own matches stand.
fn with_chat_model(
    home: &Home,
    embeddings: &Embeddings,
    audit: &mut Audit,
    work: impl FnOnce(&Confirmer) -> Result<()>,
) -> Result<()> {
    let reading = home.settings.chat_for(Use::Extract);
    let Some(settings) = reading.or(home.settings.chat_for(Use::Draft)) else { return Ok(()) };
    if reading.is_none() && audit.conversations > 0 {
        home.events
            .notice("add \"extract\" to chat.stages to have the chat model confirm what you asked for");
    }
    let writer = ChatWriter::new(home, settings, &embeddings.recorder, false)?;
    match work(&Confirmer { writer: &writer, may_read: reading.is_some() }) {
        Err(error) if matches!(error.kind(), ErrorKind::Model | ErrorKind::Invalid) => {
            audit.failures.push(error.with_next_step());
        }
        other => other.and_then(|()| writer.chat.tidy(&TASKS))?,
    }
    audit.failures.extend(client::really_made(embeddings.recorder.finish()).1);
    audit.failures.append(&mut writer.losses().failures);
    audit.requests = writer.chat.requests();
    audit.chat = Some(writer.chat.usage(writer.losses().dropped_claims));
    Ok(())
}

/// The pairs that have a line of the `asked` files, and a rule. Skills are compared as wholes, and a constitution and an
/// identity restate themselves on purpose.
fn related(
    embeddings: &Embeddings,
    files: &[RuleFile],
    rules: &[Rule],
    asked: &HashSet<String>,
) -> Result<Vec<Pair>> {
    let own = files.iter().filter(|file| file.document.is_none());
    let copies: HashSet<&str> = own
        .clone()
        .enumerate()
        .filter(|(at, file)| own.clone().take(*at).any(|earlier| file.is_copy_of(earlier)))
        .map(|(_, file)| file.path.as_str())
        .collect();
    let mut pairs = pairs::find(embeddings, &Vec::from_iter(rules.iter().map(|rule| rule.text.as_str())), 0)?;
    pairs.retain(|pair| {
        let both = [&rules[pair.first], &rules[pair.second]];
        let is_of_copy =
            both[0].path != both[1].path && both.iter().any(|rule| copies.contains(rule.path.as_str()));
        both.iter().any(|rule| asked.contains(&rule.path))
            && (both.iter().any(|rule| matches!(rule.layer, None | Some(Layer::Rules))))
            && !are_for_other_projects(both[0].project.as_deref(), both[1].project.as_deref())
            && !(is_of_copy && both.iter().all(|rule| rule.layer.is_none()))
    });
    Ok(pairs)
}

/// Adds to the layers' lines in `audit`, which are those of `cases`, their uptake; and gives each skill's.
fn add_uptake(home: &Home, cases: &Cases, audit: &mut Audit) -> Result<()> {
    let lines: Vec<usize> = (0..cases.rules.len()).filter(|at| cases.rules[*at].layer.is_some()).collect();
    let subject = |of: &[usize]| Subject {
        lines: of.iter().map(|at| cases.rules[*at].text.as_str()).collect(),
        since: of.iter().map(|at| cases.dates[*at].map(|since| since.time)).min().flatten(),
    };
    let files = lines.chunk_by(|a, b| cases.rules[*a].path == cases.rules[*b].path);
    let skills = files.filter(|of| cases.rules[of[0]].layer == Some(Layer::Skills));
    let subjects: Vec<Subject> = lines.chunks(1).chain(skills).map(subject).collect();
    let mut uptakes = uptake::measure(&home.store, &subjects)?.unwrap_or_default().into_iter();
    lines.iter().for_each(|at| audit.rules[*at].uptake = uptakes.next());
    for (skill, subject) in audit.skills.iter_mut().zip(&subjects[lines.len()..]) {
        skill.since = subject.since.map(|since| since.day());
        skill.uptake = uptakes.next();
    }
    Ok(())
}

pub(crate) fn audit(home: &Home, name: Option<&str>) -> Result<Audit> {
    let (files, asked) = scope(home, name)?;
    let embeddings = Embeddings::new(home)?;
    let rules: Vec<Rule> = files.iter().flat_map(|file| file.rules.clone()).collect();
    let asks = Asks::find(&home.store, &embeddings, &rules)?;
    let conversations = Conversations::of(&asks.turns);
    let mut cases = Cases::pick(home, &files, &asks, |rule, _| asked.contains(&rule.path))?;
    let mut pairs = related(&embeddings, &files, &rules, &asked)?;

    let mut audit = Audit { conversations: conversations.count(), ..Audit::default() };
    let mut confirmed = Vec::new();
    with_chat_model(home, &embeddings, &mut audit, |model| {
        confirmed = model.asks(&home.store, &cases.rules, &mut cases.asks)?;
        model.pairs(&rules, &mut pairs)
    })?;
    audit.rules = cases.judge(home, &conversations, &confirmed)?;
    let line = |at: usize| RuleLine {
        path: rules[at].path.clone(),
        line: rules[at].lines.start + 1,
        text: rules[at].text.clone(),
    };
    let having = |relation| {
        let pairs = pairs.iter().filter(|pair| pair.relation == relation);
        pairs.map(|pair| RulePair { first: line(pair.first), second: line(pair.second) }).collect()
    };
    audit.duplicates = having(Relation::Duplicate);
    audit.contradictions = having(Relation::Contradiction);
    audit.tokens = files.iter().filter(|file| asked.contains(&file.path)).map(RuleFile::tokens).sum();

    let is_skill = |file: &&RuleFile| Layer::of(&file.path) == Some(Layer::Skills) && !file.rules.is_empty();
    let skills: Vec<&RuleFile> = files.iter().filter(is_skill).collect();
    for (skill, overlaps) in skills.iter().zip(skills::overlaps(&embeddings, &skills)?) {
        if asked.contains(&skill.path) {
            let (path, tokens) = (skill.path.clone(), skill.tokens());
            audit.skills.push(AuditedSkill { path, since: None, tokens, uptake: None, overlaps });
        }
    }
    add_uptake(home, &cases, &mut audit)?;
    rank(&mut audit.rules);
    audit
        .skills
        .sort_by_key(|skill| skill.uptake.as_ref().map(|uptake| (uptake.state, Reverse(uptake.after))));
    home.store.commit_if_writable()?;
    Ok(audit)
}

/// The rules of `files` that `is_wanted`, judged without asking a chat model. `asks` are those of all the rules there.
fn judged_by_code(
    home: &Home,
    files: &[RuleFile],
    asks: &Asks,
    is_wanted: impl Fn(&Rule, &[Ask]) -> bool,
) -> Result<Vec<AuditedRule>> {
    let mut cases = Cases::pick(home, files, asks, is_wanted)?;
    confirm::recall(&home.store, &cases.rules, &mut cases.asks);
    let mut rules = cases.judge(home, &Conversations::of(&asks.turns), &[])?;
    rank(&mut rules);
    Ok(rules)
}

pub(crate) fn still_corrected(home: &Home, files: &[RuleFile], asks: &Asks) -> Result<Vec<AuditedRule>> {
    // Git is not asked about a file in which no rule has come up twice.
    let mut rules = judged_by_code(home, files, asks, |_, asks| asks.len() > 1)?;
    rules.retain(|rule| rule.verdict == RuleVerdict::StillCorrected);
    Ok(rules)
}

/// It asks no chat model, but keeps to what one has answered in earlier audits.
pub(crate) fn corrections(home: &Home) -> Result<Corrections> {
    let files = RuleFile::all(home)?;
    let rules: Vec<Rule> = files.iter().flat_map(|file| file.rules.clone()).collect();
    let asks = Asks::find(&home.store, &Embeddings::new(home)?, &rules)?;
    home.store.commit_if_writable()?;
    let conversations = Conversations::of(&asks.turns).days();
    Ok(Corrections { rules: judged_by_code(home, &files, &asks, |_, _| true)?, conversations })
}
