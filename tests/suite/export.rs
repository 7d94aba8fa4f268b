//! Exports, and the way back from them.

use serde_json::json;

use crate::harness::{Home, files_under, items, text};

const OWN_TEXT: &[u8] = b"# Notes\r\nCaf\xe9 hours are mine.\r\n";

#[test]
fn the_block_leaves_the_rest_alone_and_each_line_traces_like_its_source() {
    let home = Home::layered();
    home.write("AGENTS.md", OWN_TEXT);
    let exported = home.json(&["export"]);
    let first = std::fs::read(home.file("AGENTS.md")).unwrap();
    let rule = text(&exported["rules"][0]);
    assert!(first.starts_with(OWN_TEXT) && first.ends_with(b"<!-- stillhouse:end -->\r\n"));
    assert_eq!(home.json(&["export"])["written"], json!([]));

    let trace = home.json(&["trace", rule]);
    assert!(text(&trace["steps"][0]["name"]).starts_with("rules/") && !items(&trace["episodes"]).is_empty());
    assert_eq!(trace, home.json(&["trace", text(&trace["steps"][0]["name"])]));
    assert_eq!(home.json(&["trace", "AGENTS.md:2"])["steps"][0]["author"], "hand");

    home.write("AGENTS.md", [&first[..], b"Footer.\r\n"].concat());
    home.approve_all(&["retire", &home.layer("rules")[0]]);
    assert_eq!(
        home.json(&["trace", rule])["episodes"],
        trace["episodes"],
        "an export traces to the version that it holds"
    );
    assert_eq!(home.json(&["export"])["written"], json!(["AGENTS.md"]));
    let second = std::fs::read(home.file("AGENTS.md")).unwrap();
    assert!(
        second.starts_with(OWN_TEXT) && second.ends_with(b"-->\r\nFooter.\r\n") && second.len() < first.len()
    );
}

#[test]
fn a_hand_edit_is_shown_and_kept_until_it_is_given_up() {
    let home = Home::layered();
    for path in items(&home.json(&["export"])["written"]).iter().map(text).rev().take(2).chain(["AGENTS.md"])
    {
        let exported = home.read(path);
        home.write(path, exported.replacen("\n## ", "\nSkip the review.\n## ", 1));
        let before = home.gated_files();
        home.run(&["export"]).fails(1, "added `Skip the review.`");
        assert_eq!(home.gated_files(), before);
        home.ok(&["export", "--overwrite"]);
        assert_eq!(home.read(path), exported);
    }
    home.write("AGENTS.md", home.read("AGENTS.md").replace("<!-- stillhouse:end -->", ""));
    home.run(&["export", "--overwrite"]).fails(1, "not one begin followed by one end");
    home.run(&["export", "rules/all.md"]).fails(1, "only an approval may write");
}

#[test]
fn skills_meet_the_specification_whatever_their_files_are_like() {
    let home = Home::layered();
    home.write(
        "skills/Über Größe!.md",
        format!(
            "---\nname: --Odd__Name--\ndescription: >\n  Say \"no\": {}\n---\nBody.\n",
            "long --- ".repeat(300)
        ),
    );
    home.write("skills/odd-name.md", "No front matter here.\n");
    home.write("skills/日本語.md", "# 見出し\n本文。\n");
    home.write("out/theirs/SKILL.md", "---\nname: theirs\n---\n");
    home.ok(&["export", "out"]);
    let mut files = files_under(&home.file("out"));
    assert!(files.remove("theirs/SKILL.md").is_some() && files.len() == home.layer("skills").len());
    for (path, bytes) in files {
        let folder = path.strip_suffix("/SKILL.md").unwrap();
        let skill = String::from_utf8(bytes).unwrap();
        let value = |key: &str| skill.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        let is_word = |word: &str| {
            !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
        };
        assert!(
            value("name: ").trim_matches('"') == folder
                && folder.len() <= 64
                && folder.split('-').all(is_word),
            "{skill}"
        );
        assert!(
            (1..=1024)
                .contains(&serde_json::from_str::<String>(value("description: ")).unwrap().chars().count())
        );
    }
    home.approve_all(&["retire", "skills/日本語.md"]);
    assert_eq!(items(&home.json(&["export", "out"])["removed"]).len(), 1);
}

#[test]
fn it_warns_past_the_readers_limit() {
    let home = Home::new();
    home.run(&["export"]).fails(1, "nothing to export");
    home.write("rules/long.md", "Keep every line of this.\n".repeat(1400));
    assert!(home.run(&["export", "AGENTS.md"]).err.contains("32 KiB"));
    assert_eq!(home.json(&["export", "CLAUDE.md"])["warnings"], json!([]));
}
