//! The state of a home, and single records.

use super::by_class;
use crate::cli::page::{Page, bold, dim, green, red, say, yellow};
use crate::handle::{Diagnosis, Shown};
use crate::text::phrasing::{abridge, counted, duration, variant_name as name};
use crate::{Conversations, EpisodeRow, Exported, Repaired, Started, Status, Verified};

const SHOWN_LINKS: usize = 20;

fn conversations(page: &mut Page, found: &[Conversations]) {
    for Conversations { agent, conversations, paths, .. } in found {
        say!(
            page,
            green("  found   "),
            counted(*conversations, "conversation"),
            " with ",
            agent,
            " in ",
            paths.join(" and ")
        );
    }
    if found.is_empty() {
        say!(
            page,
            "No coding agent has a conversation to read yet; `learn` reads them as they come. To name \
             transcripts yourself, use `init --source PATH`, and for an agent that writes logs `init --template NAME`."
        );
    }
    let mut expiring = Vec::from_iter(found.iter().filter(|found| found.expires).map(|found| found.agent));
    if expiring.is_empty() {
        expiring.push("some agents");
    }
    say!(
        page,
        "Transcripts are deleted after 30 days by ",
        expiring.join(" and "),
        ". What `learn` has read by then is kept."
    );
}

pub(in crate::cli) fn started(page: &mut Page, started: &Started) {
    say!(page, "The home is ", bold(&started.home));
    started.created.iter().for_each(|path| say!(page, green("  created "), path));
    started.kept.iter().for_each(|path| say!(page, dim("  kept    "), path));
    match &started.found {
        Some(found) => {
            conversations(page, found);
            if started.is_personal {
                say!(page, "It reads all your projects, and proposes only what recurs in two or more.");
            } else if started
                .kept
                .iter()
                .any(|path| path.to_ascii_lowercase().ends_with(".md") && !path.starts_with('.'))
            {
                say!(
                    page,
                    yellow(
                        "The Markdown files that were kept count as instructions, and an export includes them."
                    )
                );
            }
        }
        None => started.sources.iter().for_each(|path| say!(page, green("  reads   "), path)),
    }
    if let Some(offer) = &started.offer {
        say!(page, offer);
    } else {
        consent(page, started.chat.as_ref());
    }
}

pub(in crate::cli) fn first_step(page: &mut Page, started: &Started) {
    let first = if started.awaits_logs { "put episodes in logs/YYYY-MM-DD.jsonl, then " } else { "" };
    say!(page, "Next: ", first, bold("stillhouse learn"));
}

pub(in crate::cli) fn consent(page: &mut Page, consent: Option<&crate::Consent>) {
    let Some(consent) = consent else {
        return say!(page, "This home has no chat model, so nothing is sent.");
    };
    if consent.is_lacking() {
        say!(
            page,
            "The settings name ",
            bold(&consent.to),
            ", which is not used without `stillhouse consent`."
        );
    } else {
        say!(page, "Requests go to ", bold(&consent.to), ".");
    }
    say!(page, "A request holds ", &consent.sends, ".");
}

pub(in crate::cli) fn diagnosis(page: &mut Page, diagnosis: &Diagnosis) {
    for check in &diagnosis.checks {
        say!(
            page,
            if check.ok { green("ok    ") } else { red("FAULT ") },
            bold(format!("{:<10}", check.name)),
            &check.detail
        );
        check.hint.iter().for_each(|hint| say!(page, " ".repeat(16), hint));
    }
}

pub(in crate::cli) fn status(page: &mut Page, status: &Status) {
    let label = |text: &str| bold(format!("{text:<11}"));
    say!(page, label("Home"), &status.home);
    let span = status
        .first_day
        .zip(status.last_day)
        .map_or(String::new(), |(first, last)| format!(", {first} to {last}"));
    say!(page, label("Episodes"), status.episodes, " in ", counted(status.days, "day"), span);
    if status.forgotten > 0 {
        say!(page, label("Forgotten"), counted(status.forgotten, "episode"));
    }
    if let (Some(run), Some(root)) = (status.run, status.root) {
        say!(page, label("Run"), run.short(), ", root ", root.short(), ": ", by_class(&status.classes));
        say!(page, label("Patterns"), by_class(&status.patterns));
    }
    if status.runs.len() > 1 {
        say!(
            page,
            label("Runs"),
            status.runs.iter().map(|run| run.short()).collect::<Vec<_>>().join(" "),
            dim("  (newest first)")
        );
    }
    say!(
        page,
        label("Knowledge"),
        status.knowledge_rows.map_or("unreadable".to_owned(), |rows| counted(rows, "row"))
    );
    let layers: Vec<_> = status.layers.iter().map(|(layer, files)| format!("{layer} {files}")).collect();
    say!(
        page,
        label("Layers"),
        if layers.is_empty() {
            "none".to_owned()
        } else {
            format!("{}; a prompt of about {} tokens", layers.join(", "), status.prompt_tokens)
        }
    );
    status
        .edited_by_hand
        .iter()
        .for_each(|path| say!(page, label("By hand"), yellow(path), " was edited outside the gate"));
    status.requests.iter().for_each(|path| say!(page, label("Request"), path, " waits for a reply"));
    for pending in &status.pending {
        let stale = pending.stale.as_ref().map_or(String::new(), |reason| format!("  stale: {reason}"));
        say!(
            page,
            label("Pending"),
            pending.id.short(),
            "  ",
            &pending.title,
            dim(format!("  for {}", duration(pending.waiting_seconds))),
            if pending.needed > 0 {
                format!("  {} of {} signatures", pending.signatures, pending.needed)
            } else {
                String::new()
            },
            red(stale)
        );
    }
    if !status.pending.is_empty() {
        say!(page, "Next: ", bold("stillhouse review"));
    } else if status.undistilled > 0 || status.run.is_none() {
        say!(page, "Next: ", bold("stillhouse distill"));
    }
}

pub(in crate::cli) fn episodes(page: &mut Page, rows: &[EpisodeRow]) {
    if rows.is_empty() {
        say!(page, "No such episode is stored. `stillhouse ingest` reads the logs.");
    }
    for row in rows {
        let class = row.class.map_or("not distilled", |class| class.name());
        let score = row.score.map_or("    ".to_owned(), |score| format!("{score:.2}"));
        let reason = row.reason.as_ref().map_or(String::new(), |reason| format!("  ({reason})"));
        say!(
            page,
            dim(row.id.short()),
            format!(" {:<19.19} {class:<14} {score} ", row.ts),
            abridge(&row.excerpt, 60),
            dim(reason)
        );
    }
}

pub(in crate::cli) fn record(page: &mut Page, shown: &Shown) {
    say!(page, bold(&shown.kind), " ", shown.id);
    shown.locations.iter().for_each(|place| {
        say!(page, "at ", &place.path, ":", place.line, dim(format!(" ({})", name(&place.source))))
    });
    shown
        .body
        .as_ref()
        .map_or("(purged)".to_owned(), |body| format!("{body:#}"))
        .lines()
        .for_each(|line| say!(page, line));
    shown.parents.iter().take(SHOWN_LINKS).for_each(|parent| say!(page, dim("parent "), parent.short()));
    shown
        .children
        .iter()
        .take(SHOWN_LINKS)
        .for_each(|child| say!(page, dim("child  "), child.id.short(), " ", &child.kind));
    if shown.parents.len().max(shown.children.len()) > SHOWN_LINKS {
        say!(
            page,
            dim(format!(
                "{} and {} children in all; --json lists them",
                counted(shown.parents.len(), "parent"),
                shown.children.len()
            ))
        );
    }
}

pub(in crate::cli) fn verified(page: &mut Page, verified: &Verified) {
    say!(
        page,
        green("The store is sound"),
        ": ",
        counted(verified.records, "record"),
        ", their links, the index and the ledger agree."
    );
    verified.edited_by_hand.iter().for_each(|path| {
        say!(page, yellow(path), " is not as it was last approved or imported; it was edited by hand.")
    });
    say!(page, "head ", verified.head);
    say!(
        page,
        dim(
            "Keep the head elsewhere; `stillhouse verify --head HASH` later shows that nothing before it has changed."
        )
    );
}

pub(in crate::cli) fn repaired(page: &mut Page, repaired: &Repaired) {
    let Some((damage, kept)) = repaired.damage.as_ref().zip(repaired.kept.as_ref()) else {
        return say!(page, green("The store is sound"), "; there is nothing to repair.");
    };
    say!(page, "Found that ", damage, ". A copy of it is in ", kept, ".");
    say!(
        page,
        green("The store is rebuilt"),
        repaired.root.map_or(".".to_owned(), |root| format!(", with the root {}.", root.short()))
    );
    if repaired.lost.is_empty() {
        say!(page, "Nothing was lost.");
    }
    repaired.lost.iter().for_each(|lost| say!(page, yellow("Not brought back: "), lost));
}

pub(in crate::cli) fn exported(page: &mut Page, exported: &Exported) {
    exported.written.iter().for_each(|path| say!(page, green("wrote      "), path));
    exported.removed.iter().for_each(|path| say!(page, red("removed    "), path));
    exported.unchanged.iter().for_each(|path| say!(page, dim("up to date "), path));
    if let Some(line) = exported.rules.first() {
        say!(page, "To see why a line is there: ", bold(format!("stillhouse trace {line}")));
    }
}
