//! Proposals and decisions.

use similar::{ChangeTag, TextDiff};

use crate::cli::page::{Page, Span, bold, dim, green, red, say, yellow};
use crate::text::phrasing::{abridge, counted, said_in, variant_name as name};
use crate::{Change, Decided, DiffLine, Drafted, FileChange, Id, PatternChange, ProposalState, Review};

/// Unchanged lines shown on each side of a change.
const CONTEXT_LINES: usize = 2;
const QUOTE_CHARS: usize = 160;

/// Of each group of patterns, it shows the first.
pub(in crate::cli) fn review(page: &mut Page, review: &Review) {
    review_showing(page, review, 1);
}

pub(in crate::cli) fn full_review(page: &mut Page, review: &Review) {
    review_showing(page, review, usize::MAX);
}

fn review_showing(page: &mut Page, review: &Review, per_group: usize) {
    let state = if review.state == ProposalState::Pending {
        String::new()
    } else {
        format!(" ({})", name(&review.state))
    };
    say!(page, bold(&review.title), dim(format!("  proposal {}", review.id.short())), yellow(state));
    for episode in &review.episodes {
        let place = format!(" {}:{}  ", episode.location.path, episode.location.line);
        say!(
            page,
            red(if review.purge { "purge  " } else { "forget " }),
            dim(episode.id.short()),
            place,
            &episode.excerpt,
            dim(if episode.stays { "  (stays as it is read now)" } else { "" })
        );
    }
    if review.forgets > review.episodes.len() {
        say!(page, dim(format!("and {} more", review.forgets - review.episodes.len())));
    }
    if review.restores > 0 {
        say!(page, green("Takes in again "), counted(review.restores, "forgotten episode"));
    }
    patterns(page, review, per_group);
    review.files.iter().for_each(|change| file(page, change));
    if !review.files.is_empty() {
        let before = review.prompt_tokens_before;
        let after = review.prompt_tokens_after;
        say!(
            page,
            format!("Prompt: about {before} tokens now, {after} after ({:+})", after as i64 - before as i64)
        );
    }
    super::redo::weakened(page, &review.weakened);
    if !review.copies.is_empty() {
        say!(page, yellow("Other copies, which would stay:"));
        for copy in &review.copies {
            let episode = copy.episode.map_or(String::new(), |id| format!("  episode {}", id.short()));
            say!(page, "  ", &copy.path, ":", copy.line, " has the same ", name(&copy.shares), dim(episode));
        }
        say!(
            page,
            "To take them in, name those episodes too, or use ",
            bold("stillhouse forget --purge --text WORDS"),
            ". Lines that you wrote are yours to edit."
        );
    }
    if review.purge {
        say!(
            page,
            yellow("A purge cannot be undone."),
            " It leaves the logs alone: the lines named above are yours to clean."
        );
    }
    if review.asks_for_rule && review.state == ProposalState::Pending {
        say!(
            page,
            "None of your wordings reads as a rule. Approved as it is, this gives the quotations. To word it: ",
            bold(format!("stillhouse approve {} --rule \"…\"", review.id.short()))
        );
    }
    warnings(page, &review.warnings);
    if review.needed > 0 && review.purge {
        say!(
            page,
            "It takes effect at once. What it changes in the layers then needs ",
            counted(review.needed, "signature"),
            "."
        );
    } else if review.needed > 0 && review.state == ProposalState::Pending {
        let signers = if review.signers.is_empty() {
            String::new()
        } else {
            format!(" ({})", review.signers.join(", "))
        };
        let command = bold(format!("stillhouse approve {} --key FILE", review.name()));
        say!(
            page,
            "Signatures: ",
            review.signatures,
            " of ",
            review.needed,
            signers,
            ". To sign this text: ",
            command
        );
    }
    if let Some(reason) = &review.stale {
        say!(page, red("Stale: "), reason, ". It can only be rejected, or proposed afresh.");
    }
    say!(page);
}

pub(in crate::cli) fn warnings(page: &mut Page, warnings: &[String]) {
    warnings.iter().for_each(|warning| say!(page, yellow("Warning: "), warning));
}

fn patterns(page: &mut Page, review: &Review, per_group: usize) {
    let mut hidden = 0;
    for group in review.patterns.chunk_by(|a, b| a.group == b.group) {
        let shown = if group[0].group.is_some() { per_group.min(group.len()) } else { group.len() };
        if let Some(name) = &group[0].group {
            let example = if shown < group.len() { ", such as:" } else { ":" };
            say!(page, bold(format!("{} {name}", counted(group.len(), "pattern"))), example);
        }
        group[..shown].iter().for_each(|change| pattern(page, change));
        hidden += group.len() - shown;
    }
    if hidden > 0 {
        let command = bold(format!("stillhouse review {} --full", review.id.short()));
        say!(
            page,
            "No pattern reaches the agent but through a draft. To list the other ",
            hidden,
            ": ",
            command
        );
    }
}

fn pattern(page: &mut Page, pattern: &PatternChange) {
    let sign = match pattern.change {
        Change::Added => green("+"),
        Change::Removed => red("-"),
        _ => yellow("~"),
    };
    let category = if pattern.category == "constitutional" { "[constitutional] " } else { "" };
    let count = dim(format!("  ({})", pattern.count()));
    let projects: String = pattern.projects.iter().map(|name| format!("[{name}] ")).collect();
    say!(
        page,
        sign,
        " ",
        dim(pattern.id.short()),
        " ",
        yellow(category),
        yellow(projects),
        &pattern.text,
        count
    );
    pattern.text_before.iter().for_each(|before| say!(page, dim("    was: "), before));
    pattern
        .conflicts
        .iter()
        .for_each(|earlier| say!(page, yellow("    conflicts with the earlier: "), earlier));
}

fn file(page: &mut Page, file: &FileChange) {
    say!(
        page,
        bold(&file.path),
        dim(format!(
            "  {}",
            if file.change == Change::Added { "new file".to_owned() } else { name(&file.change) }
        ))
    );
    if file.path.contains(".archive/") {
        return;
    }
    let near_change = |at: usize| {
        file.lines[at.saturating_sub(CONTEXT_LINES)..]
            .iter()
            .take(at.min(CONTEXT_LINES) + CONTEXT_LINES + 1)
            .any(|line| line.change != Change::Unchanged)
    };
    for (at, line) in file.lines.iter().enumerate() {
        if near_change(at) {
            let old = file.lines[..at]
                .iter()
                .rev()
                .take_while(|earlier| earlier.change != Change::Unchanged)
                .find(|old| old.change == Change::Removed && line.text.starts_with(&old.text));
            diff_line(page, line, old.map_or(0, |old| old.text.len()));
        } else if at == 0 || near_change(at - 1) {
            say!(page, dim("    …"));
        }
    }
    if let Some(nearest) = &file.nearest {
        say!(
            page,
            format!(
                "Nearest existing file: {} ({:.0}% of their words in common)",
                nearest.path,
                nearest.similarity * 100.0
            )
        );
    }
}

/// The first `kept` bytes of an added line were in the line that it replaces.
fn diff_line(page: &mut Page, line: &DiffLine, kept: usize) {
    let number = dim(line.line.map_or("    ".to_owned(), |number| format!("{number:>3} ")));
    match line.change {
        Change::Added => say!(page, number, green("+ "), &line.text[..kept], green(&line.text[kept..])),
        Change::Removed => say!(page, number, red(format!("- {}", line.text))),
        _ => say!(page, number, "  ", dim(abridge(&line.text, QUOTE_CHARS))),
    }
    if line.support > 0 {
        say!(page, dim(format!("        {}", said_in(line.said, line.support))));
    }
    for source in &line.evidence {
        let mark = if source.says { "says" } else { "same subject" };
        let quote = if source.quote.is_empty() {
            "(not shared)".to_owned()
        } else if line.text.contains(&source.quote) {
            "(as above)".to_owned()
        } else {
            format!("“{}”", abridge(&source.quote, QUOTE_CHARS))
        };
        say!(page, dim(format!("        {mark:<12}  {}:{} {quote}", source.path, source.line)));
    }
    if line.loosens {
        say!(page, yellow("        may loosen its clause"));
    }
    line.conflicts.iter().for_each(|other| say!(page, yellow("        conflicts with "), other));
}

/// What the operator has changed in a proposed file.
pub(in crate::cli) fn own_changes(page: &mut Page, path: &str, proposed: &str, edited: &str) {
    say!(page, bold(path), if proposed == edited { " is as proposed." } else { " with your changes:" });
    for change in TextDiff::from_lines(proposed, edited).iter_all_changes() {
        match change.tag() {
            ChangeTag::Insert => say!(page, green(format!("+ {}", change.value().trim_end()))),
            ChangeTag::Delete => say!(page, red(format!("- {}", change.value().trim_end()))),
            ChangeTag::Equal => {}
        }
    }
}

pub(in crate::cli) fn next_steps(page: &mut Page, proposals: &[Id]) {
    match proposals {
        [] => {}
        [only] => say!(
            page,
            "Next: ",
            bold(format!("stillhouse review {0}", only.short())),
            ", then ",
            bold(format!("stillhouse approve {}", only.short()))
        ),
        _ => say!(
            page,
            counted(proposals.len(), "proposal"),
            " wait. Next: ",
            bold("stillhouse review"),
            " at a terminal, or ",
            bold("stillhouse approve ID")
        ),
    }
}

pub(in crate::cli) fn drafted(page: &mut Page, drafted: &Drafted, dry_run: bool) {
    if !drafted.requests.is_empty() {
        return super::requests(page, &drafted.requests);
    }
    super::chat_usage(page, drafted.chat, dry_run);
    let mut reasons = std::collections::BTreeMap::<&str, u64>::new();
    drafted.set_aside.iter().for_each(|lesson| *reasons.entry(lesson.reason).or_default() += 1);
    if !reasons.is_empty() {
        let counts: Vec<_> = reasons.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
        say!(page, "Lessons set aside: ", counts.join(", "), dim("; --json lists them"));
    }
    if reasons.keys().any(|reason| reason.starts_with("written")) {
        say!(page, bold("stillhouse audit"), " shows which of your written rules are still being corrected.");
    }
    if dry_run {
        say!(page, "A dry run: nothing was kept.");
    }
    if let Some(note) = &drafted.note {
        say!(page, "Nothing to propose: ", note, ".");
    }
    if drafted.waiting > 0 {
        say!(page, drafted.waiting, " more wait behind these; run the command again once you have decided.");
    }
}

fn verdict(decided: &Decided) -> Span {
    match (decided.approved, decided.amended) {
        (true, true) => green("approved with changes"),
        (true, false) => green("approved"),
        (false, _) => red("rejected"),
    }
}

pub(in crate::cli) fn decided(page: &mut Page, decided: &Decided) {
    if decided.pending {
        let count = format!("{} of {} signatures", decided.signatures, decided.needed);
        say!(page, &decided.title, ": ", yellow(count), " (", &decided.who, "). Nothing is written yet.");
        let command = bold(format!("stillhouse review {}", decided.proposal.short()));
        return say!(page, "Next: commit provenance/, and have another approver run ", command);
    }
    say!(page, &decided.title, ": ", verdict(decided), dim(format!(" (decision {})", decided.id.short())));
    decided
        .to_clean
        .iter()
        .for_each(|place| say!(page, yellow("Still in your log, to clean by hand: "), place));
}

/// Who decided, how, when and why.
pub(super) fn decision_line(page: &mut Page, indent: &str, decided: &Decided) {
    let reason = decided.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
    let how = format!(" by {} at {}{reason}", decided.by(), decided.time);
    say!(page, indent, verdict(decided), how, dim(format!(" (decision {})", decided.id.short())));
}

pub(in crate::cli) fn log(page: &mut Page, decisions: &[Decided]) {
    if decisions.is_empty() {
        say!(page, "No decision yet.");
    }
    for decided in decisions {
        say!(page, bold(&decided.title), dim(format!("  proposal {}", decided.proposal.short())));
        decision_line(page, "  ", decided);
    }
}
