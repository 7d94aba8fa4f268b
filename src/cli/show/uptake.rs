//! How often the agent's own text has carried a line or a skill.

use crate::cli::page::{Page, bold, cyan, dim, say};
use crate::text::phrasing::{abridge, counted, grouped};
use crate::{AuditedSkill, RisenWord, Uptake, UptakeState};

const TEXT_CHARS: usize = 110;
/// Of the skills that were not taken up, this many of each kind are named unless all are asked for.
const SHOWN_SKILLS: usize = 3;

fn name(state: UptakeState) -> &'static str {
    match state {
        UptakeState::TakenUp => "taken up",
        UptakeState::AlreadyUsed => "in use before as well",
        UptakeState::NotTakenUp => "not taken up",
        UptakeState::TooEarly => "too early to tell",
        UptakeState::Undated => "undated",
    }
}

/// "in 3 of 3,886 episodes before 2026-03-27, and 950 of 18,308 after".
fn counts(uptake: &Uptake) -> String {
    let after = format!("{} of {}", grouped(uptake.after), grouped(uptake.episodes_after));
    let Some(day) = uptake.since else { return format!("in {after} episodes") };
    format!(
        "in {} of {} up to {day}, and {after} after",
        grouped(uptake.before),
        counted(uptake.episodes_before, "episode")
    )
}

fn risen(page: &mut Page, uptake: &Uptake) {
    let word = |RisenWord { word, first_used, before, after }: &RisenWord| match uptake.since {
        Some(_) => format!("“{word}” {} → {}", grouped(*before), grouped(*after)),
        None => format!("“{word}” in none before {first_used} and {} since", grouped(*after)),
    };
    if !uptake.risen.is_empty() {
        say!(page, dim(format!("    {}", Vec::from_iter(uptake.risen.iter().map(word)).join(", "))));
    }
}

pub(super) fn line(page: &mut Page, (path, line, text): (&str, usize, &str), uptake: &Uptake) {
    say!(page, "  ", cyan(format!("{path}:{line}")), "  ", abridge(text, TEXT_CHARS));
    say!(page, "    ", name(uptake.state), ": ", counts(uptake));
    risen(page, uptake);
}

pub(super) fn skills(page: &mut Page, skills: &[AuditedSkill], full: bool) {
    let state = |skill: &AuditedSkill| skill.uptake.as_ref().map(|uptake| uptake.state);
    for group in skills.chunk_by(|a, b| state(a) == state(b)) {
        let Some(state) = state(&group[0]) else { continue };
        let tokens = counted(group.iter().map(|skill| skill.tokens).sum::<u64>(), "token");
        say!(
            page,
            bold(format!("Skills {}: {} of {}", name(state), group.len(), skills.len())),
            dim(format!(", about {tokens}"))
        );
        let shown = if full || state == UptakeState::TakenUp { group.len() } else { SHOWN_SKILLS };
        for (skill, uptake) in
            group.iter().take(shown).filter_map(|skill| Some((skill, skill.uptake.as_ref()?)))
        {
            say!(page, "  ", cyan(&skill.path));
            say!(page, "    ", counts(uptake));
        }
        if group.len() > shown {
            say!(page, dim(format!("  and {} more", group.len() - shown)));
        }
        say!(page);
    }
    let is_audited = |path: &String| skills.iter().any(|skill| skill.path == *path);
    let pairs = skills.iter().flat_map(|skill| skill.overlaps.iter().map(move |other| (&skill.path, other)));
    let pairs: Vec<_> = pairs.filter(|(one, other)| one < other || !is_audited(other)).collect();
    if !pairs.is_empty() {
        say!(page, bold(format!("Skills that overlap: {}", counted(pairs.len(), "pair"))));
        pairs.iter().for_each(|(one, other)| say!(page, "  ", cyan(one), " and ", cyan(other)));
        say!(page);
    }
}
