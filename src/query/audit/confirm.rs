//! Has a chat model confirm the matches that code has found. It can only choose among those.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::distill::chat::asker::{self, Asker, LINE_TOKENS};
use crate::distill::chat::claims;
use crate::draft::chat_writer::ChatWriter;
use crate::engine::record::Id;
use crate::engine::store::Store;
use crate::error::Result;
use crate::model::chat::tokens_at_most;
use crate::rulebook::asks::{Ask, Ground};
use crate::rulebook::pairs::{Pair, Relation};
use crate::rulebook::rule::Rule;
use crate::text::phrasing::abridge;

pub(super) const TASKS: [&str; 2] = ["asked", "pairs"];
const ANSWERS_HINT: &str = "confirmed";
const RULE_CHARS: usize = 400;
const QUOTATION_CHARS: usize = 240;
/// The most sentences, or pairs, in one request. A longer list is read less closely.
const MAX_ITEMS: usize = 150;
/// Of a rule's doubtful matches, the closest so many are shown.
const MAX_DOUBTFUL: usize = 12;

pub(super) struct Confirmer<'a> {
    pub writer: &'a ChatWriter<'a>,
    /// Whether the settings let it read the history. Otherwise it is sent lines of the layers and nothing else.
    pub may_read: bool,
}

/// The positions that each of `fields` lists, unless one is no list. A number that was not shown is dropped and counted.
fn listed<const N: usize>(
    reply: &Value,
    fields: [&str; N],
    shown: usize,
) -> (Result<[BTreeSet<usize>; N], &'static str>, u64) {
    let checked =
        fields.map(|field| claims::Checked::of(&reply[field], |number| claims::position(number, shown)));
    let dropped = checked.iter().map(|checked| checked.dropped).sum();
    let lists = checked.map(|checked| checked.kept.into_iter().collect());
    let is_whole = fields.iter().all(|field| reply[field].is_array());
    (
        if is_whole { Ok(lists) } else { Err("the chat model's reply lacks a list that was asked for") },
        dropped,
    )
}

/// Whether the model took a quotation for asking for a rule, by the [`mark`] of the two.
type Answers = BTreeMap<Id, bool>;

fn mark(rule: &Rule, ask: &Ask) -> Id {
    Id::derive("asked", &[rule.text.as_bytes(), ask.quote.as_bytes()])
}

/// Makes each ask that the model has judged, in this audit or an earlier one, inferred or doubtful as it said.
pub(super) fn recall(store: &Store, rules: &[Rule], asks: &mut [Vec<Ask>]) {
    apply(&store.hint(ANSWERS_HINT).unwrap_or_default(), rules, asks);
}

fn apply(answers: &Answers, rules: &[Rule], asks: &mut [Vec<Ask>]) {
    for (rule, asks) in rules.iter().zip(asks) {
        for ask in asks.iter_mut().filter(|ask| ask.ground != Ground::Recorded) {
            if let Some(is_asking) = answers.get(&mark(rule, ask)) {
                ask.ground = if *is_asking { Ground::Inferred } else { Ground::Doubtful };
            }
        }
    }
}

impl Confirmer<'_> {
    fn may_see(&self, rule: &Rule) -> bool {
        self.may_read || rule.layer.is_some()
    }

    fn ask<const N: usize>(
        &self,
        asker: &Asker,
        (lines, about): (&[String], Vec<Id>),
        fields: [&str; N],
        shown: usize,
    ) -> Result<Option<[BTreeSet<usize>; N]>> {
        let list = json!({"type": "array", "items": claims::number_schema(shown), "maxItems": shown});
        let schema = claims::object_schema(Value::from_iter(fields.map(|field| (field, list.clone()))));
        self.writer.ask(asker.enclose(lines, about, &schema), |reply| listed(reply, fields, shown))
    }

    /// Makes each ask that is not recorded either inferred or doubtful, as the model says.
    /// Tells for each rule whether it has seen all of those.
    pub fn asks(&self, store: &Store, rules: &[Rule], asks: &mut [Vec<Ask>]) -> Result<Vec<bool>> {
        let asker = Asker::new(&self.writer.chat, &self.writer.prompts, &[TASKS[0]]);
        let mut items = Vec::new();
        for (rule, asks) in asks.iter().enumerate().filter(|_| self.may_read) {
            let of = |ground| (0..asks.len()).filter(move |at| asks[*at].ground == ground);
            let mut doubtful: Vec<usize> = of(Ground::Doubtful).collect();
            doubtful.sort_by(|a, b| asks[*b].score.total_cmp(&asks[*a].score));
            let shown: BTreeSet<usize> =
                of(Ground::Inferred).chain(doubtful.into_iter().take(MAX_DOUBTFUL)).collect();
            items.extend(shown.into_iter().map(|at| (rule, at, abridge(&asks[at].quote, QUOTATION_CHARS))));
        }
        let heading = |rule: usize| format!("R: {}", abridge(&rules[rule].text, RULE_CHARS));
        let tokens = |(rule, _, quote): &(usize, usize, String)| {
            tokens_at_most(&heading(*rule)) + tokens_at_most(quote) + 2 * LINE_TOKENS
        };
        let mut answers: Answers = store.hint(ANSWERS_HINT).unwrap_or_default();
        let mut is_confirmed = vec![self.may_read; rules.len()];
        for batch in asker::pack(items, asker.room(), MAX_ITEMS, tokens) {
            let mut lines = Vec::new();
            for (number, (rule, _, quote)) in batch.iter().enumerate() {
                if number == 0 || batch[number - 1].0 != *rule {
                    lines.push(heading(*rule));
                }
                lines.push(format!("[{}] {quote}", number + 1));
            }
            let about = batch.iter().map(|(rule, at, _)| asks[*rule][*at].turn.id).collect();
            let reply = self.ask(&asker, (&lines, about), ["asking"], batch.len())?;
            for (number, (rule, at, _)) in batch.into_iter().enumerate() {
                match &reply {
                    Some([asking]) => {
                        _ = answers.insert(mark(&rules[rule], &asks[rule][at]), asking.contains(&number))
                    }
                    None => is_confirmed[rule] = false,
                }
            }
        }
        apply(&answers, rules, asks);
        store.leave_hint(ANSWERS_HINT, &answers);
        Ok(is_confirmed)
    }

    /// Gives each of `pairs` the relation that the model says it has.
    pub fn pairs(&self, rules: &[Rule], pairs: &mut [Pair]) -> Result<()> {
        let asker = Asker::new(&self.writer.chat, &self.writer.prompts, &[TASKS[1]]);
        let shown = pairs
            .iter_mut()
            .filter(|pair| self.may_see(&rules[pair.first]) && self.may_see(&rules[pair.second]));
        let items = shown.map(|pair| {
            let [first, second] = [pair.first, pair.second].map(|at| abridge(&rules[at].text, RULE_CHARS));
            (format!("“{first}” and “{second}”"), pair)
        });
        for batch in
            asker::pack(items, asker.room(), MAX_ITEMS, |(text, _)| tokens_at_most(text) + LINE_TOKENS)
        {
            let lines: Vec<String> =
                batch.iter().zip(1..).map(|((text, _), number)| format!("[{number}] {text}")).collect();
            let Some([same, conflict]) =
                self.ask(&asker, (&lines, Vec::new()), ["same", "conflict"], batch.len())?
            else {
                continue;
            };
            for (number, (_, pair)) in batch.into_iter().enumerate() {
                pair.relation = match (same.contains(&number), conflict.contains(&number)) {
                    (true, false) => Relation::Duplicate,
                    (false, true) => Relation::Contradiction,
                    _ => Relation::Doubtful,
                };
            }
        }
        Ok(())
    }
}
