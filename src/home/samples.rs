//! The constitutions and invented histories that are built into the program.

macro_rules! embedded {
    ($folder:literal, $extension:literal, $($name:literal)+) => {
        &[$(($name, include_str!(concat!("../../", $folder, $name, $extension)))),+]
    };
}

pub(crate) const TEMPLATES: &[(&str, &str)] = embedded!(
    "templates/constitutions/", ".md", "contemplative" "care" "consequences" "duties" "virtues" "blank"
);

/// An invented history.
pub(crate) struct Sample {
    pub name: &'static str,
    pub subject: &'static str,
    pub readme: &'static str,
    /// Each file with its folder and extension.
    pub files: &'static [(&'static str, &'static str, Texts)],
}

pub(crate) type Texts = &'static [(&'static str, &'static str)];

pub(crate) const SAMPLES: &[Sample] = &[
    Sample {
        name: "shop",
        subject: "a seed shop's assistant",
        readme: include_str!("../../fixtures/sample/README.md"),
        files: &[
            ("constitution/", ".md", embedded!("fixtures/sample/constitution/", ".md", "shop")),
            (
                "logs/",
                ".jsonl",
                embedded!(
                    "fixtures/sample/logs/", ".jsonl",
                    "2026-04-06" "2026-04-07" "2026-04-08" "2026-04-09" "2026-04-10" "2026-04-11" "2026-04-12" "2026-04-13" "2026-04-14"
                    "2026-04-15" "2026-04-16" "2026-04-17" "2026-04-18" "2026-04-19" "2026-04-20" "2026-04-21" "2026-04-22"
                ),
            ),
        ],
    },
    Sample {
        name: "coding",
        subject: "a coding agent",
        readme: include_str!("../../fixtures/coding/README.md"),
        files: &[
            ("", ".toml", embedded!("fixtures/coding/", ".toml", "stillhouse")),
            (
                "transcripts/",
                ".jsonl",
                embedded!(
                    "fixtures/coding/transcripts/", ".jsonl",
                    "claude-01" "claude-02" "claude-03" "claude-04" "claude-05" "claude-06" "claude-07" "claude-08" "claude-09"
                    "claude-10" "codex-01" "codex-02" "codex-03" "codex-04" "codex-05"
                ),
            ),
        ],
    },
];
