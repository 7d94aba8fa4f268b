//! One entry for each group of parsers, for the targets under `.fuzz/`. Each panics only on a fault.

use crate::distill::chat::claims;
use crate::distill::passages::{noise, stage, standalone, typed};
use crate::distill::runs::filter::Filter;
use crate::engine::record::Prefix;
use crate::engine::record::codec::{self, Tree};
use crate::home::knowledge_file::{self, KnowledgeFile};
use crate::home::provenance::policy::Policy;
use crate::home::settings::{self, Settings};
use crate::model::chat::reply;
use crate::model::chat::settings::Api;
use crate::source::Episode;
use crate::source::reader::Reader;
use crate::source::scan::Scanner;
use crate::source::terms::Terms;
use crate::text::conflict::{Wording, difference};
use crate::text::{credentials, markdown, timestamp};

/// The scanner, JSON, times and transcripts. An episode's canonical JSON must read back as the same episode.
pub fn logs(bytes: &[u8]) {
    let terms = Terms { at: Some(crate::Day::default()), ..Terms::default() };
    let episodes = |bytes: &[u8]| {
        let records = Scanner::new(bytes, 0)
            .into_iter()
            .flat_map(|scanner| Reader::new(scanner, &terms, crate::source::Keep(64)).episodes());
        records
            .map(|(_, record)| record.decode::<Episode>().expect("what we seal, we can read"))
            .collect::<Vec<_>>()
    };
    for episode in episodes(bytes) {
        assert_eq!(episodes(episode.json().as_bytes()).first().map(|again| again.id()), Some(episode.id()));
        assert_eq!(episode.day().to_string().parse().ok(), Some(episode.day()));
        for passage in stage::judge(&episode, None).into_iter().filter_map(|judged| judged.outcome.ok()) {
            assert!(!passage.quote(&episode).is_empty());
        }
    }
    let _ = timestamp::parse(&String::from_utf8_lossy(bytes).into());
}

/// Sentences, noise, credentials and contradictions.
pub fn prose(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let _ = (noise::recognize(&text), credentials::mask(&text));
    let statements: Vec<_> = standalone::judge_all(&text)
        .into_iter()
        .chain(typed::judge_all(&text))
        .filter_map(|(_, outcome)| outcome.ok())
        .collect();
    assert!(
        statements
            .iter()
            .all(|statement| text.get(statement.span.clone()).is_some()
                && !credentials::taints(&statement.text))
    );
    for pair in statements.windows(2) {
        let a = Wording::new(&pair[0].text);
        let b = Wording::new(&pair[1].text);
        let _ = difference(&a, &b, 8000);
        assert_eq!(difference(&a, &a, 10_000), None);
    }
}

/// Markdown layers and `knowledge.json`, whose rows must survive being written back.
pub fn layers(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    assert!(markdown::blocks(&text).iter().all(|block| block.lines.end <= text.lines().count()));
    assert_eq!(markdown::check_same_structure(&text, &text), Ok(()));
    text.lines().for_each(|line| drop(markdown::plain(markdown::unlabelled(line))));
    if let Ok(file) = KnowledgeFile::parse(&text) {
        let again = KnowledgeFile::parse(&file.render()).expect("what we write, we can read");
        assert!(again.rows.iter().map(|row| &row.json).eq(file.rows.iter().map(|row| &row.json)));
        file.rows.iter().for_each(|row| _ = knowledge_file::days(&row.value()));
    }
}

/// Settings, a list of approvers, and the assignments, filters and ids of the command line.
pub fn settings(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (argument, source) = text.split_once('\n').unwrap_or((&text, ""));
    let _ =
        (Settings::parse(source), settings::assign(source, &[argument.to_owned()]), Filter::parse(argument));
    let _ = Policy::new(Some(&text), Default::default());
    let _ = Prefix::parse(argument).map(|prefix| prefix.leading_bits());
}

/// What a chat server sends.
pub fn replies(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let _ = [Api::Ollama, Api::Openai].map(|api| reply::content(api, &text, bytes.len()));
    let schema = claims::object_schema(serde_json::json!({ "lines": claims::schema(2, 0..=3, None) }));
    if let Ok(object) = reply::object_in(&text, &schema) {
        let checked = claims::Checked::of(&object["lines"], |claim| {
            claims::check(claim, &["one fact here", "another fact"])
        });
        assert!(checked.kept.iter().flat_map(|claim| &claim.cites).all(|cited| *cited < 2));
    }
}

/// Record bodies and the ledger.
pub fn records(bytes: &[u8]) {
    if let Ok(tree) = codec::unpack::<Tree>(bytes) {
        let _ = (tree.to_json(), Tree::from_exact_json(&tree.to_exact_json()));
    }
    let _ = codec::decode::<serde_json::Value>(bytes);
    assert!(crate::engine::store::ledger::salvage(bytes).0.iter().all(|record| record.check().is_ok()));
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_target_passes_on_the_samples() {
        let samples: [&[u8]; 3] = [
            include_bytes!("../fixtures/sample/logs/2026-04-06.jsonl"),
            include_bytes!("../fixtures/sample/constitution/shop.md"),
            include_bytes!("../templates/stillhouse.toml"),
        ];
        for input in samples {
            [super::logs, super::prose, super::layers, super::settings, super::replies, super::records]
                .iter()
                .for_each(|target| target(input));
        }
    }
}
