//! `add-rule`: a rule in the operator's own words, linked to the turns that they name.

use super::layout::{self, Sheet};
use super::title;
use crate::distill::embeddings::Embeddings;
use crate::engine::record::{Id, Item};
use crate::error::{Error, ErrorKind, Result};
use crate::gate::amend;
use crate::gate::decision::Command;
use crate::gate::proposal::Proposal;
use crate::gate::queue::{self, Queue};
use crate::gate::retracted::Retracted;
use crate::home::Home;
use crate::home::documents::{Author, FileVersions, LineOrigin};
use crate::home::layers::{DO, Layer};
use crate::rulebook::file::RuleFile;
use crate::rulebook::pairs::{self, Relation};
use crate::rulebook::rule::Rule;
use crate::source::Episode;
use crate::source::catalog::Catalog;
use crate::time::Time;

/// Warns of each rule in force that says the same as `text`, or the opposite.
fn warn_of_related(home: &Home, text: &str) -> Result<()> {
    let rules: Vec<Rule> = RuleFile::all(home)?.into_iter().flat_map(|file| file.rules).collect();
    if rules.is_empty() {
        return Ok(());
    }
    let texts: Vec<&str> = rules.iter().map(|rule| rule.text.as_str()).chain([text]).collect();
    for pair in pairs::find(&Embeddings::new(home)?, &texts, rules.len())? {
        let says = match pair.relation {
            Relation::Duplicate => "says much the same",
            Relation::Contradiction => "says otherwise",
            Relation::Doubtful => continue,
        };
        let rule = &rules[pair.first];
        home.events.warn(format!("{} {says}: {}", rule.place(), rule.text));
    }
    Ok(())
}

pub(crate) fn add_rule(home: &Home, text: &str, turns: &[Item<Episode>]) -> Result<Vec<Id>> {
    let store = &home.store;
    let text = amend::typed_rule(text)?;
    let retracted = Retracted::load(store)?;
    if let Some(turn) = turns.iter().find(|turn| retracted.contains(turn.day(), turn.id())) {
        return Err(Error::invalid(format!("episode {} has been forgotten", turn.id().short()))
            .with_hint("name another, or `stillhouse revert` the decision that forgot it"));
    }
    match warn_of_related(home, &text) {
        Err(error) if error.kind() == ErrorKind::Model => {
            home.events.warn(format!("not compared with the rules in force: {error}"));
        }
        other => other?,
    }
    let mut cited: Vec<Id> = turns.iter().map(Item::id).collect();
    cited.sort();
    cited.dedup();
    let title = title::of_statement(&text);
    let mut sheet = Sheet::new(Author::Quoted, None);
    sheet.frame(&[&format!("# {title}"), ""]);
    sheet
        .lines
        .push((format!("{DO}{text}"), LineOrigin { patterns: cited, ..LineOrigin::bare(Author::Operator) }));

    let file_versions: FileVersions = store.slot()?;
    let today = store.slot::<Catalog>()?.latest().unwrap_or_else(Time::now).day();
    let (_, path) = layout::new_file(Layer::Rules, &title, today);
    let mut proposal = layout::creation(&file_versions, sheet, &path);
    let mut waiting = Vec::new();
    for listing in store.slot::<Queue>()?.pending {
        waiting.push(Proposal::clone(&*store.get(listing.proposal)?));
    }
    // To type the same rule again gives the proposal that waits already.
    waiting.retain(|other| other.edits.iter().all(|edit| edit.text != proposal.edits[0].text));
    layout::avoid_taken_paths(&file_versions, &mut proposal, waiting.iter());
    queue::offer(store, Command::AddRule, vec![(proposal, format!("Rule: {title}"))])
}
