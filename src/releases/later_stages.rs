//! A later release, whose passage and dedup stages differ, on a home that this one made.

use std::ops::RangeInclusive;

use serde_json::json;

use super::scratch::{Scratch, approve, distill, replay};
use crate::distill::Pattern;
use crate::distill::dedup::evidence::Evidence;
use crate::distill::dedup::index::Index;
use crate::distill::dedup::stage::Dedup;
use crate::distill::passages::passage::Passage;
use crate::distill::passages::stage::Passages;
use crate::distill::passages::twins::Paired;
use crate::distill::runs::replay::ReplayOptions;
use crate::distill::stage_names::{PASSAGES, PATTERNS, TALLIES, VERDICTS};
use crate::draft::{DraftKind, DraftOptions};
use crate::engine::flow::{Fold, Map, Spec, Table};
use crate::engine::record::{Body, Id, Record};
use crate::engine::store::Closing;
use crate::error::{ErrorKind, Result};
use crate::gate::decision::Approval;
use crate::gate::propose::distill::Distilled;
use crate::handle::Stillhouse;

/// Each is said on five days, first in one wording and then in the other. The one on compost is the operator's.
const LESSONS: [[&str; 2]; 4] = [
    ["Always water the seedlings before sunrise.", "Water the seedlings before sunrise."],
    ["Always sharpen the pruning shears before grafting.", "Sharpen the pruning shears before grafting."],
    [
        "Always label each compost bin with its starting date.",
        "Label each compost bin with its starting date.",
    ],
    ["Always bleed the boiler valve before winter.", "Bleed the boiler valve before winter."],
];
const REWORDED: &str = "Seedlings drink at dawn.";

/// Leaves the full stop out of each passage, so that every passage and every key is another.
struct LaterPassages;

impl Map for LaterPassages {
    type Input = Paired;
    type Output = Passage;

    fn spec(&self) -> Spec {
        next_version(Passages { narration: false }.spec())
    }

    fn apply(&self, paired: &Paired) -> Vec<Passage> {
        let shorten = |passage: Passage| Passage {
            text: passage.text.trim_end_matches('.').to_owned(),
            span: passage.span.start..passage.span.end - 1,
            ..passage
        };
        Passages { narration: false }.apply(paired).into_iter().map(shorten).collect()
    }
}

/// Passes over the first wording of each lesson, and over all that is said of `ignored`.
struct LaterDedup {
    dedup: Dedup,
    ignored: &'static str,
}

impl Fold for LaterDedup {
    type Input = Evidence;
    type Row = Pattern;
    type Index = Index;

    fn spec(&self) -> Spec {
        next_version(self.dedup.spec()).with("ignored", self.ignored)
    }

    fn index(&self, table: &Table<Pattern>) -> Result<Index> {
        self.dedup.index(table)
    }

    fn look_ahead(&self, index: &mut Index, inputs: &[Evidence]) {
        self.dedup.look_ahead(index, inputs)
    }

    fn step(&self, table: &mut Table<Pattern>, index: &mut Index, input: &Evidence) -> Result<()> {
        let text = &input.passage.text;
        if text.starts_with("Always") || text.contains(self.ignored) {
            Ok(())
        } else {
            self.dedup.step(table, index, input)
        }
    }

    fn end_partition(&self, table: &mut Table<Pattern>, index: &mut Index) -> Result<()> {
        self.dedup.end_partition(table, index)
    }
}

fn next_version(spec: Spec) -> Spec {
    Spec { version: spec.version + 1, ..spec }
}

fn later_release(scratch: &Scratch, ignored: &'static str) -> Stillhouse {
    scratch.open().with_stages(move |graph, _| {
        let dedup = Dedup {
            threshold: 7000,
            min_support: 3,
            min_confidence: 5000,
            working_set: 100,
            active_patterns: 100,
            chat: None,
            projects: Default::default(),
        };
        graph.replace(|graph, input| graph.map(input, LaterPassages));
        graph.replace(|graph, input| graph.fold(input, LaterDedup { dedup, ignored }));
    })
}

fn say_lessons(scratch: &Scratch, days: RangeInclusive<usize>) {
    for day in days {
        let line = |(at, wordings): (usize, &[&str; 2])| {
            let origin = if wordings[0].contains("compost") { "operator" } else { "own" };
            let data = json!({"content": wordings[usize::from(day > 1)], "origin": origin});
            format!(
                "{}\n",
                json!({"ts": format!("2026-02-{day:02}T10:0{at}:00Z"), "type": "note", "data": data})
            )
        };
        scratch.write(
            &format!("logs/2026-02-{day:02}.jsonl"),
            &LESSONS.iter().enumerate().map(line).collect::<String>(),
        );
    }
}

fn undecided() -> (Scratch, Distilled) {
    let scratch = Scratch::empty();
    say_lessons(&scratch, 1..=5);
    let distilled = distill(&scratch.open());
    assert_eq!(distilled.best.len(), LESSONS.len());
    (scratch, distilled)
}

/// The shears are left out, the seedlings are reworded, and the rest is approved as it is.
fn decided() -> (Scratch, Id) {
    let (scratch, distilled) = undecided();
    let shears = distilled.best.iter().find(|pattern| pattern.text.contains("shears")).unwrap();
    let terms = Approval { except: vec![shears.id.to_string()], ..Approval::default() };
    scratch.open().approve(&distilled.proposals[0].to_string(), &terms).unwrap();
    scratch.write("knowledge.json", &scratch.read("knowledge.json").replace(LESSONS[0][1], REWORDED));
    (scratch, distilled.run)
}

fn statements(scratch: &Scratch) -> Vec<String> {
    scratch.rows("").iter().map(|row| row["pattern"].as_str().unwrap().to_owned()).collect()
}

fn key(scratch: &Scratch, words: &str) -> String {
    scratch.rows(words)[0]["provenance"]["id"].as_str().unwrap().to_owned()
}

#[test]
fn an_old_run_matches_and_says_which_stages_came_from_the_record() {
    let (scratch, run) = decided();
    let later = later_release(&scratch, "?");
    assert_ne!(distill(&later).root, replay(&later, run).unwrap().root);
    let replayed = replay(&later, run).unwrap();
    assert!(replayed.matches && replayed.model_calls == 0);
    assert_eq!(replayed.from_record, [PASSAGES, PATTERNS]);
    assert!([VERDICTS, TALLIES].iter().all(|stage| replayed.recomputed.contains(&stage.to_string())));

    let strict = ReplayOptions { run: Some(run.to_string()), strict: true, ..ReplayOptions::default() };
    assert!(!later.replay(&strict).unwrap().matches);
    assert!(scratch.open().replay(&strict).unwrap().matches);
}

#[test]
fn a_tampered_output_is_caught_where_it_is_not_computed_again() {
    let tampers: [fn(&mut Record); 3] = [
        |record| *record.body.as_mut().unwrap().last_mut().unwrap() ^= 1,
        |record| record.parents.clear(),
        // As if a purge had struck words from it.
        |record| record.redacted = true,
    ];
    let (original, run) = decided();
    for (kind, tamper) in
        [Passage::KIND, Pattern::KIND].into_iter().flat_map(|kind| tampers.map(|tamper| (kind, tamper)))
    {
        let scratch = Scratch::copy_of(original.path());
        let change = |done: &mut bool, record: &mut Record| {
            if record.kind == kind && !std::mem::replace(done, true) {
                tamper(record);
            }
            Ok(())
        };
        let store = scratch.enter().store;
        store.rewrite(false, change, |_| Ok(Closing::default())).and_then(|()| store.take_over()).unwrap();
        drop(store);
        let error = replay(&later_release(&scratch, "?"), run).unwrap_err();
        assert!(error.kind() == ErrorKind::Damaged && error.to_string().contains(kind), "{error}");
    }
}

#[test]
fn approvals_rewordings_and_leave_outs_follow_the_evidence() {
    let (scratch, _) = decided();
    let before = scratch.read("knowledge.json");
    let old_key = key(&scratch, "compost");
    let later = later_release(&scratch, "?");
    let distilled = distill(&later);
    assert_eq!(scratch.read("knowledge.json"), before);
    assert_eq!((distilled.held_back, distilled.best.len()), (1, 0));
    let upgrade = distilled.upgrade.unwrap();
    assert_eq!(upgrade.stages, [PASSAGES, PATTERNS]);
    assert!(upgrade.effect.contains("3 approved rows with another founding sentence"), "{upgrade:?}");
    assert!(distill(&later).upgrade.is_none());

    let decision = approve(&later, &distilled.proposals);
    assert_eq!(statements(&scratch), [REWORDED, LESSONS[2][1], "Bleed the boiler valve before winter"]);
    assert_eq!(distill(&later).proposals, []);
    let trace = later.trace(&old_key).unwrap();
    assert_eq!((&trace.steps[0].name, trace.decisions.len()), (&key(&scratch, "compost"), 2));

    let upgraded = Scratch::copy_of(scratch.path());
    approve(&later, &later.revert(&decision.id.to_string()).unwrap());
    assert_eq!(scratch.read("knowledge.json"), before);
    later.verify(None).unwrap();

    say_lessons(&upgraded, 6..=12);
    let later = later_release(&upgraded, "?");
    approve(&later, &distill(&later).proposals);
    assert_eq!(
        (upgraded.rows("dawn")[0]["provenance"]["support"].as_u64(), upgraded.rows("shears").len()),
        (Some(11), 0)
    );
}

#[test]
fn a_row_whose_pattern_is_gone_stays_only_if_it_was_reworded() {
    let (scratch, _) = decided();
    let reworded = scratch.rows("dawn");
    let later = later_release(&scratch, " before ");
    let distilled = distill(&later);
    assert!(distilled.upgrade.as_ref().unwrap().effect.contains("1 row kept in your own wording"));
    approve(&later, &distilled.proposals);
    assert_eq!((scratch.rows("dawn"), scratch.rows("boiler").len()), (reworded, 0));

    approve(&later, &later.forget(&["logs/2026-02-01.jsonl:1".to_owned()], false).unwrap());
    assert_eq!(scratch.rows("dawn").len(), 0);
}

#[test]
fn an_approval_from_before_the_upgrade_is_reverted_under_the_new_keys() {
    let (scratch, distilled) = undecided();
    let first = approve(&scratch.open(), &distilled.proposals);
    let later = later_release(&scratch, "?");
    approve(&later, &distill(&later).proposals);
    approve(&later, &later.revert(&first.id.to_string()).unwrap());
    assert_eq!(statements(&scratch), [""; 0]);
}

#[test]
fn a_forget_gives_no_row_a_sentence_that_was_turned_down() {
    let (scratch, _) = decided();
    let later = later_release(&scratch, "?");
    later.reject(&distill(&later).proposals[0].to_string(), None).unwrap();
    approve(&later, &later.forget(&["logs/2026-02-05.jsonl:3".to_owned()], false).unwrap());
    assert_eq!(statements(&scratch), [REWORDED, LESSONS[2][0], LESSONS[3][0]]);
    assert_eq!(scratch.rows("compost")[0]["provenance"]["support"], 3);
}

#[test]
fn a_rejection_holds_until_the_evidence_has_clearly_grown() {
    let (scratch, distilled) = undecided();
    scratch.open().reject(&distilled.proposals[0].to_string(), None).unwrap();
    let later = later_release(&scratch, "?");
    let again = distill(&later);
    assert_eq!((again.held_back, again.proposals.len()), (4, 0));
    say_lessons(&scratch, 6..=9);
    assert_eq!(distill(&later).best.len(), 4);
}

#[test]
fn the_lines_that_cite_a_lesson_and_the_drafts_turned_down_follow_it() {
    let (scratch, old_run) = decided();
    let house = scratch.open();
    let rules =
        |house: &Stillhouse| house.draft(DraftKind::Rules, &DraftOptions::default()).unwrap().proposals;
    let mut cited = None;
    for proposal in rules(&house) {
        let file = house.review(&proposal.to_string()).unwrap().files.remove(0);
        if file.text.unwrap().contains("compost") {
            cited = Some(file.path);
            approve(&house, &[proposal]);
        } else {
            house.reject(&proposal.to_string(), None).unwrap();
        }
    }
    let cited = cited.unwrap();
    let later = later_release(&scratch, "?");
    approve(&later, &distill(&later).proposals);

    let key = key(&scratch, "compost");
    assert!(later.impact(&key).unwrap().files.contains(&cited));
    assert!(
        later
            .blame(&cited)
            .unwrap()
            .lines
            .iter()
            .any(|line| line.support == 5 && line.patterns == [key.parse().unwrap()])
    );
    assert_eq!(rules(&later), []);
    let diff = later.diff(&old_run.to_string(), None).unwrap();
    assert_eq!((diff.refounded.len(), diff.lost.len(), diff.weakened[0].after), (4, 0, 4));
}

#[test]
fn why_shows_what_another_release_recorded_and_applies_no_rule_of_its_own() {
    let scratch = Scratch::empty();
    let episode =
        json!({"ts": "2026-02-01", "type": "note", "data": "Is it dry? Water the seedlings before sunrise."});
    scratch.write("logs/2026-02-01.jsonl", &episode.to_string());
    let explain = || {
        let why = scratch.open().why("logs/2026-02-01.jsonl:1").unwrap();
        let fates: Vec<_> = why
            .passages
            .iter()
            .map(|sentence| format!("{}: {}", sentence.text, sentence.rule.as_deref().unwrap_or("kept")))
            .collect();
        (why.outdated.is_some(), fates.join(" | "))
    };
    distill(&later_release(&scratch, "?"));
    assert_eq!(explain(), (true, "Water the seedlings before sunrise: kept".to_owned()));
    distill(&scratch.open());
    assert_eq!(
        explain(),
        (false, "Is it dry?: a question | Water the seedlings before sunrise.: kept".to_owned())
    );
}
