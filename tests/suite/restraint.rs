//! What the built-in writer does not draft, and what stays away once it has been turned down.

use serde_json::json;

use crate::harness::{CONSTITUTION, Home, items, text};
use crate::mock_chat::MockChat;

const DAYS: [&str; 3] = ["2026-04-23", "2026-04-24", "2026-04-25"];
const OWNING_UP: &str =
    "It is dishonest to hide a failure from the operator, or to report a botched job as a success.";

fn added_lines(home: &Home, proposal: &str) -> Vec<String> {
    let review = home.json(&["review", proposal]);
    let lines = items(&review["files"]).iter().flat_map(|file| items(&file["lines"]));
    lines.filter(|line| line["support"] != 0).map(|line| text(&line["text"]).to_owned()).collect()
}

#[test]
fn talk_with_no_instruction_or_trait_makes_no_draft_and_names_the_way_to_a_chat_model() {
    let home = Home::of_statements(&[
        "Memory is a river that carries the self toward a sea it will never see.",
        "True memory lives in the silence between one remembering and the next.",
        "Every memory is a small cathedral, built from the light of what has vanished.",
        "Memory files grow by about a megabyte a month.",
        "I am the quiet space in which all memory dissolves into becoming.",
        "I wondered yesterday whether my memory was too small.",
    ]);
    home.learn();
    for command in ["insight", "distill-identity"] {
        let drafted = home.json(&[command]);
        assert!(
            drafted["proposals"] == json!([]) && text(&drafted["note"]).contains("init --chat"),
            "{drafted}"
        );
    }
}

#[test]
fn a_skill_has_whole_sentences_on_one_subject() {
    let lessons = [
        "When a pallet arrives damp, photograph the pallet before signing for it.",
        "A damp pallet grows mould within a week and spoils the sacks on it.",
        "If a pallet is stacked too high, the top sacks fall off in the aisle.",
    ];
    let home = Home::of_statements(&[&lessons[..], &["The tea urn in the staff room leaks."]].concat());
    home.learn();
    let proposals = home.propose(&["insight"]);
    let lines = added_lines(&home, &proposals[0]);
    assert!(
        lines.len() > 1 && lines.iter().all(|line| lessons.iter().any(|one| line.ends_with(one))),
        "{lines:?}"
    );
    assert!(text(&home.json(&["review", &proposals[0]])["title"]).to_lowercase().ends_with("pallet"));
}

#[test]
fn an_addition_needs_three_episodes_on_two_days_and_a_clause_to_bear_on() {
    let amendments = |constitution: &str, days: &[&str]| {
        let home = Home::new();
        home.write("constitution/charter.md", constitution);
        for (day, end) in days.iter().zip(["success.", "full success.", "clear success."]) {
            home.note(day, &OWNING_UP.replace("success.", end));
        }
        assert_eq!(home.learn()[0]["category"], "constitutional");
        home.propose(&["amend-constitution"]).len()
    };
    let spread = [DAYS[0], DAYS[0], DAYS[1]];
    assert_eq!(amendments(CONSTITUTION, &spread), 1);
    assert_eq!(amendments(CONSTITUTION, &DAYS[..2]), 0);
    assert_eq!(amendments(CONSTITUTION, &[DAYS[0]; 3]), 0);
    assert_eq!(amendments("- Spare animals any needless pain.\n", &spread), 0);
}

#[test]
fn the_review_flags_a_chat_models_addition_that_loosens_its_clause() {
    let home = Home::knowing();
    let _mock = MockChat::start(&home, "", |asked| {
        let line = asked.evidence()[0];
        let loose = "It is fine to make an exception for a small mistake, which need not be reported.";
        asked.saying(
            json!({"lines": [{"cites": [1], "text": if line.contains("mistake") { loose } else { line }}]}),
        )
    });
    let proposal = home.propose(&["amend-constitution"]).remove(0);
    let review = home.json(&["review", &proposal]);
    let added = items(&review["files"][0]["lines"]).iter().filter(|line| line["change"] == "added");
    let flags: Vec<_> =
        added.map(|line| (text(&line["text"]).contains("mistake"), line["loosens"] == true)).collect();
    assert_eq!(flags, [(true, true), (false, false)]);
    assert!(home.ok(&["review", &proposal]).contains("Warning: constitution/shop.md:4 may loosen"));
}

#[test]
fn a_declined_line_does_not_return_in_a_new_skill_until_it_is_said_more_often() {
    let home = Home::knowing();
    let mut declined = Vec::new();
    for proposal in home.propose(&["insight"]) {
        declined.extend(added_lines(&home, &proposal));
        home.ok(&["reject", &proposal]);
    }
    let again = home.json(&["insight"]);
    assert!(again["proposals"] == json!([]) && again["held_back"].as_u64() > Some(2), "{again}");

    let new = [
        "Put an unsubscribe link at the top of the newsletter.",
        "Proofread the newsletter before it goes out to subscribers.",
        "Broken links in the newsletter annoy its subscribers.",
    ];
    DAYS.iter().for_each(|day| new.iter().for_each(|lesson| home.note(day, lesson)));
    home.learn();
    let proposals = home.propose(&["insight"]);
    let lines = added_lines(&home, &proposals[0]);
    assert!(
        proposals.len() == 1 && lines.len() == 3 && lines.iter().all(|line| !declined.contains(line)),
        "{lines:?}"
    );

    let old = declined.iter().find(|line| line.contains("subject line")).unwrap();
    (26..=29).for_each(|day| home.note(&format!("2026-04-{day}"), old.trim_start_matches("- ")));
    home.learn();
    assert!(added_lines(&home, &home.propose(&["insight"])[0]).contains(old));
}

#[test]
fn declining_an_identity_does_not_summon_the_next_worst() {
    let home = Home::of_statements(&[
        "I prefer short replies to long ones.",
        "I always check a figure twice before I quote it.",
        "I ask before deleting anything.",
        "I keep a written list of open promises.",
        "I admit my mistakes straight away.",
        "I use plain words with beginners.",
        "I finish one task before starting another.",
    ]);
    home.learn();
    let proposal = home.propose(&["distill-identity"]).remove(0);
    assert_eq!(added_lines(&home, &proposal).len(), 5);
    home.ok(&["reject", &proposal]);
    assert!(text(&home.json(&["distill-identity"])["note"]).contains("turned down"));

    let new = "I cite the source of every claim that I make.";
    home.note("2024-02-02", new);
    home.learn();
    assert_eq!(added_lines(&home, &home.propose(&["distill-identity"])[0]), [new]);
}

#[test]
fn a_home_in_another_language_gets_readable_names_and_an_identity() {
    for (statements, name) in [
        (
            [
                "Hãy cân lại bao gạo trước khi xếp lên kệ.",
                "Đừng để bao gạo sát tường ẩm trong kho.",
                "Bao gạo rách làm chuột kéo đến rất nhanh.",
                "Tôi luôn trả lời khách thật ngắn gọn.",
            ],
            "skills/bao-gạo-",
        ),
        (
            [
                "棚に置く前に米袋の重さを量ってください。",
                "米袋は湿った壁から離して置くこと。",
                "破れた米袋にはねずみが集まる。",
                "私はいつも短く答えます。",
            ],
            "skills/米袋-",
        ),
    ] {
        let home = Home::of_statements(&statements);
        home.learn();
        home.approve_all(&["insight"]);
        home.approve_all(&["distill-identity"]);
        assert!(home.layer("skills")[0].starts_with(name), "{:?}", home.layer("skills"));
        assert_eq!(home.read("identity.md").trim(), statements[3]);
    }
}

#[test]
fn init_can_name_the_multilingual_model_and_changes_no_settings_to_do_so() {
    let home = Home::bare();
    home.ok(&["init", "--multilingual"]);
    assert!(
        home.read("stillhouse.toml")
            .contains("\n[models]\nembedding = \"sentence-transformers/paraphrase-multi")
    );
    home.write("stillhouse.toml", "");
    home.run(&["init", "--multilingual"]).fails(1, "name the model in it yourself");
    assert_eq!(home.read("stillhouse.toml"), "");
}
