//! Pins what each reader and each stage makes of `fixtures/corpus`, so that a change of logic needs a new version.
//!
//! A pin says: this logic, given this input, gave this output. New logic or a new input needs a new pin, which
//! `STILLHOUSE_UPDATE_PINS=1 cargo test --lib digests` writes. Another output under the same pin is always refused.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::scratch::{Scratch, distill, fixture};
use crate::disk;
use crate::distill::Class;
use crate::distill::classify::case::{Case, Embedded, Hearing};
use crate::distill::classify::verdict::{Fate, Verdict};
use crate::distill::instructions::head::{Chances, Heard};
use crate::distill::passages::passage::Passage;
use crate::distill::passages::twins::Paired;
use crate::distill::runs::run::Runs;
use crate::distill::stage_names::{PASSAGES, STATEMENTS, TURNS, VERDICTS};
use crate::engine::flow::graph::Graph;
use crate::engine::flow::{Checkpoint, Declared, Map, Spec, StageInfo};
use crate::engine::record::{Id, Item, codec};
use crate::home::documents::FileVersions;
use crate::home::settings::Settings;
use crate::source::Episode;
use crate::source::reader::{Parsed, Reader};
use crate::source::terms::Terms;
use crate::source::versions::{KEPT, ReaderVersions};
use crate::source::{Keep, Origin};

const FILE: &str = "pins.txt";
const HEADER: &str =
    "# scenario, stage or reader, version, and the digests of its spec and its input = that of its output\n";

/// The output's digest, by everything that should decide it.
type Pins = BTreeMap<String, String>;

fn pin(pins: &mut Pins, scenario: &str, spec: &Spec, input: Id, output: Id) {
    let key = format!(
        "{scenario} {} v{} {} {}",
        spec.name,
        spec.version,
        spec.fingerprint().short(),
        input.short()
    );
    pins.insert(key, output.short());
}

fn digest_of(value: &impl Serialize) -> Id {
    Id::derive("pin", &[&codec::encode(value).unwrap()])
}

fn pin_readers(pins: &mut Pins) {
    let corpus = fixture("corpus");
    let logs = disk::list(&corpus.join("logs")).unwrap().into_iter().map(|path| (path, Terms::default()));
    let sources = Settings::read(&corpus).unwrap().source.into_iter();
    let sources = sources.map(|source| {
        (
            source.place(&corpus),
            Terms { format: source.format, at: source.at, fields: source.fields, ..Terms::default() },
        )
    });
    let mut read = BTreeMap::<&str, (Vec<Id>, Vec<Id>)>::new();
    let mut episodes = Vec::new();
    let keep = Keep::under(&Settings::default());
    for (path, terms) in logs.chain(sources) {
        let lines: Vec<_> = Reader::open(&path, &terms, keep, None).unwrap().flatten().collect();
        let (_, reader) = lines.iter().find_map(|(_, parsed)| parsed.time_and_reader()).unwrap();
        let (inputs, outputs) = read.entry(reader).or_default();
        inputs.push(digest_of(&(fs::read(&path).unwrap(), &terms)));
        for (line, parsed) in lines {
            if let Parsed::Episode { record, .. } = parsed {
                outputs.push(digest_of(&(line, record.id, &record.tags)));
                episodes.push(record.decode::<Episode>().unwrap());
            }
        }
    }
    for (reader, version) in ReaderVersions::today(keep).0.into_iter().filter(|(name, _)| name != KEPT) {
        let (inputs, outputs) =
            read.get(reader.as_str()).unwrap_or_else(|| panic!("give fixtures/corpus a file for `{reader}`"));
        pin(pins, "reader", &Spec::new(reader, version), digest_of(inputs), digest_of(outputs));
    }
    let ids: Vec<_> = episodes.iter().map(Item::id).collect();
    let views: Vec<_> =
        episodes.iter().map(|e| (e.ts(), e.kind(), e.origin(), e.title(), e.post_id(), e.fields())).collect();
    pin(pins, "episode", &Spec::new("view", Episode::VIEW_VERSION), digest_of(&ids), digest_of(&views));
}

fn pin_stages(pins: &mut Pins, scenario: &str, scratch: &Scratch, replace: fn(&mut Graph)) {
    let distilled = distill(&scratch.open().with_stages(move |graph, _| replace(graph)));
    assert_eq!(distilled.failures, [""; 0]);
    let home = scratch.enter();
    let run = Runs::named(&home.store, None).unwrap();
    let days = run.chain(&home.store).unwrap();
    let layers = home.store.slot::<FileVersions>().unwrap().layers(&home.store).unwrap();
    let episodes = output(&days, "episodes");
    let sources = digest_of(&(episodes, Vec::from_iter(layers.iter().map(|layer| layer.text()))));
    let recipe = home.store.get(run.recipe).unwrap();
    pin_graph(pins, scenario, recipe.declared(), &days, sources);
    if let Some((graph, reading)) = recipe.reading.clone().zip(run.reading(&home.store).unwrap()) {
        let picked = digest_of(&[TURNS, STATEMENTS].map(|stage| output(&days, stage)));
        pin_graph(pins, scenario, graph, &[reading], picked);
    }
}

fn output(chain: &[Item<Checkpoint>], stage: &str) -> Id {
    digest_of(&Vec::from_iter(chain.iter().map(|day| day.digest(stage).unwrap())))
}

/// `sources` is the digest of what the graph was fed.
fn pin_graph(pins: &mut Pins, scenario: &str, graph: Declared, chain: &[Item<Checkpoint>], sources: Id) {
    let nothing = digest_of(&vec![Id::derive("inputs", &[&[0; 8]]); chain.len()]);
    for StageInfo { spec, inputs, .. } in graph.stages {
        assert_ne!(
            output(chain, &spec.name),
            nothing,
            "`{}` gives nothing in `{scenario}`, so its pin would prove nothing",
            spec.name
        );
        let input = if inputs.is_empty() {
            sources
        } else {
            digest_of(&Vec::from_iter(inputs.iter().map(|name| output(chain, name))))
        };
        pin(pins, scenario, &spec, input, output(chain, &spec.name));
    }
}

/// Stands in for the passage stage and never changes. The stages after it then keep their inputs, and so their
/// pins, in the very change that gives the real one a new version.
struct FixedPassages;

impl Map for FixedPassages {
    type Input = Paired;
    type Output = Passage;

    fn spec(&self) -> Spec {
        Spec::new(PASSAGES, 0)
    }

    fn apply(&self, paired: &Paired) -> Vec<Passage> {
        let short = paired.episode.spoken().filter(|field| field.text.len() < 160);
        short
            .map(|field| Passage {
                text: field.text.clone(),
                origin: field.origin,
                field: field.name.clone(),
                span: 0..field.text.len(),
                worded_from: None,
                typed: false,
            })
            .collect()
    }
}

/// The same for step 0.
struct FixedVerdicts;

impl Map for FixedVerdicts {
    type Input = Hearing;
    type Output = Verdict;

    fn spec(&self) -> Spec {
        Spec::new(VERDICTS, 0)
    }

    fn apply(&self, Hearing { case: Case { paired, embedded, .. }, .. }: &Hearing) -> Vec<Verdict> {
        let fate = |(passage, _): &Embedded| {
            let class =
                if passage.text.starts_with("I ") { Class::Constitutional } else { Class::Uncategorized };
            let heard = (passage.origin == Origin::Operator).then(|| Heard {
                chances: Chances { rule: 9000, ..Chances::default() },
                conversation: paired.episode.conversation().map(str::to_owned),
                usual_cosine: 700,
            });
            (
                passage.id(),
                Fate { category: Ok(class), score: 0, unreadable: !passage.text.is_ascii(), heard },
            )
        };
        vec![Verdict {
            class: Class::Uncategorized,
            reason: String::new(),
            score: 0,
            ts: paired.episode.ts().to_owned(),
            time: paired.episode.time(),
            passages: embedded.iter().map(fate).collect(),
        }]
    }
}

fn fix_passages(graph: &mut Graph) {
    graph.replace(|graph, input| graph.map(input, FixedPassages));
}

fn fix_passages_and_verdicts(graph: &mut Graph) {
    fix_passages(graph);
    graph.replace(|graph, input| graph.map(input, FixedVerdicts));
}

/// One reply for every task, with claims that pass their checks and claims that do not.
fn answer(request: &Value) -> Value {
    let data = request["messages"][1]["content"].as_str().unwrap();
    let texts: Vec<&str> =
        data.lines().filter_map(|line| Some(line.strip_prefix('[')?.split_once("] ")?.1)).collect();
    let relation = ["same", "conflict", "different"][texts.concat().len() % 3];
    let lesson = |cited: &[(usize, &str)], kind: &str, text: &str| {
        let evidence =
            Vec::from_iter(cited.iter().map(|(number, quote)| json!({"number": number, "quote": quote})));
        json!({"evidence": evidence, "kind": kind, "text": text})
    };
    let (first, last) = ((1, texts[0]), (texts.len(), texts[texts.len() - 1]));
    json!({
        "lessons": [
            lesson(&[first], "rule", &format!("**Bear in mind:** {}", first.1)),
            lesson(&[last, first, (1, "not said")], "habit", &format!("Write this down: {}", last.1)),
            lesson(&[(1, "words that nobody said")], "rule", first.1),
            lesson(&[(texts.len() + 1, first.1)], "rule", first.1),
            lesson(&[first], "rule", "Zebras borrow citations."),
        ],
        "same": [[1, texts.len()], [1, 2], [0, 1]],
        "rulings": [{"number": 1, "class": "constitutional"}, {"number": 2, "class": "uncategorized"}, {"number": 1, "class": "noise"}],
        "relation": relation,
    })
}

fn pin_chat_stages(pins: &mut Pins, scratch: &Scratch) {
    let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
    let chat = format!(
        "[chat]\nurl = \"http://{}\"\nmodel = \"fixed\"\ncontext = 1600\nreply_tokens = 300\n\
         stages = [\"extract\", \"classify\", \"dedup\"]\n",
        server.server_addr()
    );
    scratch.write("stillhouse.toml", &(scratch.read("stillhouse.toml") + &chat));
    let listener = Arc::clone(&server);
    std::thread::spawn(move || {
        for mut request in listener.incoming_requests() {
            let content = answer(&serde_json::from_reader(request.as_reader()).unwrap()).to_string();
            let body = json!({"message": {"role": "assistant", "content": content}, "done": true, "done_reason": "stop"});
            request.respond(tiny_http::Response::from_string(body.to_string())).unwrap();
        }
    });
    pin_stages(pins, "chat", scratch, fix_passages);
    server.unblock();
}

/// The pins under which `computed` has another output than `pinned`.
fn broken<'a>(pinned: &Pins, computed: &'a Pins) -> Vec<&'a String> {
    computed.keys().filter(|key| pinned.get(*key).is_some_and(|output| *output != computed[*key])).collect()
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "the pins hold the vectors of the x86-64 kernels")]
fn no_output_changes_without_a_new_version() {
    let mut pins = Pins::new();
    let scratch = Scratch::copy_of(&fixture("corpus"));
    pin_readers(&mut pins);
    pin_stages(&mut pins, "whole", &scratch, |_| {});
    pin_stages(&mut pins, "fixed-passages", &scratch, fix_passages);
    pin_stages(&mut pins, "fixed-verdicts", &scratch, fix_passages_and_verdicts);
    pin_chat_stages(&mut pins, &scratch);

    let text = fs::read_to_string(fixture(FILE)).unwrap();
    let lines = text.lines().skip(1).filter_map(|line| line.split_once(" = "));
    let pinned: Pins = lines.map(|(key, output)| (key.to_owned(), output.to_owned())).collect();
    let broken = broken(&pinned, &pins);
    assert!(
        broken.is_empty(),
        "these give another output for the same input, so raise their versions as CONTRIBUTING.md describes: {broken:#?}"
    );
    if std::env::var_os("STILLHOUSE_UPDATE_PINS").is_some() {
        let lines: String = pins.iter().map(|(key, output)| format!("{key} = {output}\n")).collect();
        fs::write(fixture(FILE), format!("{HEADER}{lines}")).unwrap();
    } else {
        assert!(
            pinned == pins,
            "a version, a word list or the corpus has changed; run this test with STILLHOUSE_UPDATE_PINS=1"
        );
    }
}
