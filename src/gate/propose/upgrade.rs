//! Tells the operator what the first run after an upgrade has changed, and why.

use serde::Serialize;

use crate::distill::graph::RELEASE;
use crate::distill::runs::run::Run;
use crate::distill::runs::runner::Runner;
use crate::engine::record::Item;
use crate::error::Result;
use crate::gate::knowledge::Plan;
use crate::home::knowledge_file::RowChange;
use crate::source::turns::Turns;
use crate::text::phrasing::counted;

/// What is different about the first run after an upgrade.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Upgrade {
    /// The release that made the home's run before this one.
    pub before: String,
    /// This release.
    pub after: String,
    /// The stages whose logic differs.
    pub stages: Vec<String>,
    /// Why the history was distilled again, in one sentence.
    pub cause: String,
    /// What that means for the approved knowledge, in one sentence.
    pub effect: String,
}

impl Upgrade {
    /// `earlier` is the home's run before the one that `plan` is for. `None` where the program is the same.
    pub(super) fn since(runner: &Runner, earlier: Option<&Item<Run>>, plan: &Plan) -> Result<Option<Self>> {
        let Some(earlier) = earlier else { return Ok(None) };
        let recipe = runner.home.store.get(earlier.recipe)?;
        let stages = recipe.superseded(runner.home, runner.extensions)?;
        let superseded = Turns::load(&runner.home.store)?.superseded().count();
        let reread = superseded.saturating_sub(earlier.superseded.map_or(0, usize::from));
        let before = recipe.release();
        if stages.is_empty() && reread == 0 && before == RELEASE {
            return Ok(None);
        }
        let mut changes = Vec::new();
        if reread > 0 {
            changes.push(format!("better readers have replaced {}", counted(reread, "episode")));
        }
        if !stages.is_empty() {
            changes.push(format!(
                "the rules of {} ({}) have changed",
                counted(stages.len(), "stage"),
                stages.join(", ")
            ));
        }
        let since = if before == RELEASE {
            "Since the last run".to_owned()
        } else {
            format!("From Stillhouse {before} to {RELEASE}")
        };
        let cause = if changes.is_empty() {
            format!("{since}, no rule has changed.")
        } else {
            format!("{since}, {}, so the history was distilled again.", changes.join(" and "))
        };
        Ok(Some(Self {
            before: before.to_owned(),
            after: RELEASE.to_owned(),
            stages,
            cause,
            effect: effect(plan),
        }))
    }
}

fn effect(plan: &Plan) -> String {
    let count = |is_it: fn(&RowChange) -> bool| plan.changes.iter().filter(|change| is_it(change)).count();
    let refounded = count(|change| change.key_before() != change.key);
    let removed = count(|change| change.after.is_none());
    let updated = plan.changes.len() - plan.added.len() - refounded - removed;
    let parts = [
        (refounded, "approved row", "with another founding sentence"),
        (updated, "approved row", "with other evidence"),
        (removed, "approved row", "to remove"),
        (plan.added.len(), "pattern", "to add"),
        (plan.kept as usize, "row", "kept in your own wording"),
    ];
    let parts: Vec<_> = parts
        .iter()
        .filter(|(count, ..)| *count > 0)
        .map(|(count, noun, what)| format!("{} {what}", counted(*count, noun)))
        .collect();
    if parts.is_empty() {
        return "Your knowledge and your decisions are as they were.".to_owned();
    }
    format!(
        "That leaves {}; your decisions carry over, and nothing changes until you approve.",
        parts.join(", ")
    )
}
