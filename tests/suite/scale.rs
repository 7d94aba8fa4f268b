//! What keeps work small as a history grows must change no result.

use serde_json::json;
use stillhouse::{DistillOptions, Stillhouse};

use crate::harness::{Home, files_under, items, text};

/// Texts are as close as their long words are alike, and no model is needed.
fn by_words(home: &Home) -> Stillhouse {
    Stillhouse::open(home.path()).unwrap().with_embedder("words", |text| {
        let mut sum = vec![0.0; 96];
        for word in text.split([' ', '.']).filter(|word| word.len() > 4) {
            let mut random = fastrand::Rng::with_seed(
                word.bytes().fold(0, |seed: u64, byte| seed.wrapping_mul(31).wrapping_add(byte.into())),
            );
            sum.iter_mut().for_each(|component| *component += random.f32() - 0.5);
        }
        Ok(sum)
    })
}

fn lesson(number: usize, wording: usize) -> String {
    let mut random = fastrand::Rng::with_seed(number as u64);
    let [a, b, c, d, e] = [(); 5].map(|()| {
        (0..3).map(|_| format!("{}o", char::from(b"bdfgklmnprtvz"[random.usize(..13)]))).collect::<String>()
    });
    format!("The {a} {b} is {c} for the {d} {e}{}.", [" too", "", " as well"][wording])
}

#[test]
fn dormant_patterns_are_found_and_saved_indexes_can_be_lost() {
    let settings = |active: u32| {
        format!("[dedup]\nworking_set = 40\nactive_patterns = {active}\n[knowledge]\nmin_support = 2\n")
    };
    let [daily, at_once, exact] = [3, 3, 1000].map(|active| {
        let home = Home::new();
        home.write("stillhouse.toml", settings(active));
        home
    });
    let mut random = fastrand::Rng::with_seed(4);
    let options = DistillOptions::default();
    for day in 1..=12 {
        for _ in 0..30 {
            let said = lesson(random.usize(..120), random.usize(..3));
            [&daily, &at_once, &exact].iter().for_each(|home| home.note(&format!("2025-06-{day:02}"), &said));
        }
        by_words(&daily).distill(&options).unwrap();
        for (path, bytes) in
            files_under(daily.path()).into_iter().filter(|(path, _)| path.contains("/hints/") && day % 3 == 0)
        {
            daily.write(&path, &bytes[..random.usize(..bytes.len())]);
        }
    }
    let [daily_run, at_once, exact] =
        [&daily, &at_once, &exact].map(|home| by_words(home).distill(&options).unwrap());
    assert!(exact.patterns.values().sum::<u64>() > 40);
    assert_eq!((daily_run.root, &daily_run.days), (at_once.root, &at_once.days));
    assert_eq!(daily_run.days, exact.days);
    assert_eq!(daily.json(&["replay"])["matches"], true);
}

#[test]
fn a_day_that_grows_episode_by_episode_is_not_listed_whole_each_time() {
    const AT_FIRST: usize = 1000;
    let [growing, at_once] = [(); 2].map(|()| Home::new());
    let options = DistillOptions::default();
    for number in 0..AT_FIRST + 30 {
        let time = format!("2025-06-01T10:00:00.{number:04}Z");
        let episode = json!({"ts": time, "type": "note", "data": {"content": format!("Done {number}")}});
        [&growing, &at_once]
            .iter()
            .for_each(|home| home.append("logs/2025-06-01.jsonl", &episode.to_string()));
        if number >= AT_FIRST {
            by_words(&growing).distill(&options).unwrap();
        }
    }
    let [(grown, grown_bytes), (whole, whole_bytes)] = [&growing, &at_once].map(|home| {
        let run = by_words(home).distill(&options).unwrap();
        (run, files_under(&home.file(".stillhouse")).values().map(Vec::len).sum::<usize>())
    });
    assert_eq!((grown.root, &grown.days), (whole.root, &whole.days));
    assert_eq!(grown.days[0].episodes, AT_FIRST as u64 + 30);
    // The day's lists alone are about 200 bytes for each episode.
    assert!(grown_bytes < whole_bytes + 30 * AT_FIRST * 80, "{grown_bytes} and {whole_bytes}");
}

#[test]
fn a_large_knowledge_file_is_read_in_part_and_an_edit_of_the_same_size_still_shows() {
    let home = Home::knowing();
    let mut rows = vec![json!({"pattern": "Étiquettes go on last.", "embedding": vec![0.25; 200_000]})];
    rows.extend(home.knowledge());
    home.write("knowledge.json", serde_json::to_string_pretty(&rows).unwrap());
    let known = text(&rows[1]["pattern"]);
    for day in ["2026-04-23", "2026-04-24"] {
        home.note(day, known);
        let review = home.json(&["review", &home.propose(&["distill"])[0]]);
        assert!(
            matches!(items(&review["patterns"]), [only] if only["change"] == "updated" && only["text"] == known),
            "{review}"
        );
        home.ok(&["approve", text(&review["id"])]);
    }
    assert_eq!((home.knowledge().len(), &home.knowledge()[0]), (rows.len(), &rows[0]));
    assert_eq!(home.json(&["status"])["edited_by_hand"], json!([]));
    home.write("knowledge.json", home.read("knowledge.json").replace("go on last", "go on fast"));
    assert_eq!(home.json(&["status"])["edited_by_hand"], json!(["knowledge.json"]));
}
