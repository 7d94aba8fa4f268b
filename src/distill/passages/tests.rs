use super::{noise, standalone};
use crate::text::conflict::{Difference, Wording, difference};

fn kept(text: &str) -> Vec<String> {
    standalone::judge_all(text).into_iter().filter_map(|(_, outcome)| Some(outcome.ok()?.text)).collect()
}

#[test]
fn only_sentences_that_stand_alone_are_kept() {
    let text = "Thanks for the write-up! Your point about queues is fair. Is it worth the cost?\n\n## Findings\n\n\
        However, **cold caches** double the start-up time, e.g. after a deploy. That surprised everyone on the team.\n\
        ```\nlet warm = cache.fill(); // This line is not prose at all.\n```\n\
        > Quoted advice from somebody else goes here.\n\
        - Warm the cache before taking traffic\n\
        - Dr. Watson's dashboard shows version 1.2 as current.\n\n\
        Let me check the other region. Looked at the graphs again. The next sentence was cut in the";
    let expected = [
        "Cold caches double the start-up time, e.g. after a deploy.",
        "Warm the cache before taking traffic",
        "Dr. Watson's dashboard shows version 1.2 as current.",
    ];
    assert_eq!(kept(text), expected);
}

#[test]
fn a_reaction_to_something_unnamed_is_not_kept() {
    let text = "My first reaction was one of plain relief. What drew me in was the tidy layout. \
        Maybe that is the best part of the plan. My usual reaction to a flaky test is a rerun.";
    assert_eq!(kept(text), ["My usual reaction to a flaky test is a rerun."]);
}

#[test]
fn talk_about_people_views_figures_and_moods_is_no_lesson_unless_it_is_a_whole_note() {
    let lesson = "Stale locks in Postgres stall the nightly report by 40 minutes.";
    for talk in [
        "Good planning, as Ottoline argues in her latest post, takes more than a calendar.",
        "Many people assume that a longer prompt always gives a better answer.",
        "In my recent trials, 82% of agents answered more honestly after a pause.",
        "I've been grappling with whether a summary can ever be neutral.",
    ] {
        assert_eq!(kept(&format!("{talk} {lesson}")), [lesson]);
        assert_eq!(kept(talk), [talk]);
    }
}

#[test]
fn a_claim_is_kept_without_the_work_that_it_is_credited_to() {
    let text = "Thanks! In my work on billing, I've found that unsigned invoices get paid late.";
    assert_eq!(kept(text), ["Unsigned invoices get paid late."]);
}

#[test]
fn a_note_of_one_sentence_is_kept_as_it_is() {
    for note in [
        "You should never reuse a migration number.",
        "This project builds with make.",
        "It is safer to roll forward than back.",
        "lint before you push",
        "I noticed that the mirror lags by an hour.",
        "Backups need testing.",
        "重启之前先停止队列。",
    ] {
        assert_eq!(kept(note), [note]);
    }
}

#[test]
fn spans_fall_on_character_bounds_in_any_text() {
    let pieces = [
        "é",
        "。",
        ". ",
        "**",
        "`",
        "\n",
        "- ",
        "\"",
        "However, ",
        " that ",
        "Ω",
        "word ",
        "?",
        ":",
        "İ",
        "\r\n",
        "…",
        "1. ",
    ];
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let text: String = (0..random.usize(1..40)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        for (span, outcome) in standalone::judge_all(&text) {
            assert!(text.get(outcome.map_or(span, |statement| statement.span)).is_some(), "seed {seed}");
        }
        assert_eq!(difference(&Wording::new(&text), &Wording::new(&text), 10_000), None, "seed {seed}");
    }
}

#[test]
fn words_tell_a_contradiction_from_a_paraphrase() {
    use Difference::*;
    let cases = [
        ("Tag the image before pushing it.", "Never tag the image before pushing it.", Some(Negation)),
        ("Mock the clock in unit tests.", "Avoid mocking the clock in unit tests.", Some(Negation)),
        ("Cache the thumbnails on disk.", "Stop caching the thumbnails on disk.", Some(Negation)),
        ("Retry failed uploads at once.", "It is a mistake to retry failed uploads at once.", Some(Negation)),
        ("Use ruff, not flake8, for linting.", "Use flake8 for linting.", Some(Negation)),
        ("It is safe to restart the broker.", "It is unsafe to restart the broker.", Some(Opposite)),
        ("Compression makes uploads faster.", "Compression slows uploads.", Some(Opposite)),
        ("The retry limit is two attempts.", "The retry limit is 4 attempts.", Some(Number)),
        ("Leases expire after 15 minutes.", "Leases expire after 15 days.", Some(Number)),
        ("The backup runs every Monday.", "The backup runs every Thursday.", Some(Date)),
        ("We indent the scripts with tabs.", "We indent the scripts with spaces.", Some(Name)),
        (
            "Copy rows from the primary to the replica.",
            "Copy rows from the replica to the primary.",
            Some(RoleOrder),
        ),
        ("删除之前要确认。", "删除之前不要确认。", Some(Negation)),
        ("Don't skip the smoke tests.", "Always run the smoke tests.", None),
        ("Restarting the broker is not safe.", "Restarting the broker is unsafe.", None),
        ("Warm the cache before switching traffic.", "Switch traffic after warming the cache.", None),
        ("The proxy calls the cache.", "The cache is called by the proxy.", None),
        ("Files over 2GB fail.", "Files over two GB fail.", None),
        ("Use ruff, not flake8.", "Don't use flake8, use ruff.", None),
        ("I prefer asking to guessing.", "I would rather ask than guess.", None),
        ("Verify the checksum first.", "Check the checksum first.", None),
    ];
    for (a, b, expected) in cases {
        let ours = Wording::new(a);
        let theirs = Wording::new(b);
        assert_eq!(
            (difference(&ours, &theirs, 8500), difference(&theirs, &ours, 8500)),
            (expected, expected),
            "{a} | {b}"
        );
    }
}

#[test]
fn machine_output_is_noise_and_talk_about_it_is_not() {
    for text in [
        "keepalive 4471 OK",
        "{\"level\": \"warn\"}",
        "KeyError: 'id'",
        "2025-01-01 10:00:00 ERROR no route",
        "dummy post body 3",
    ] {
        assert!(noise::recognize(text).is_some(), "{text}");
    }
    for text in [
        "The heartbeat must be shorter than the lease.",
        "Tests hide timing bugs.",
        "KeyError: 'id' came up again. It means that the row was deleted.",
    ] {
        assert_eq!(noise::recognize(text), None, "{text}");
    }
}
