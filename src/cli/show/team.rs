//! `share` and `check`.

use crate::cli::page::{Page, bold, cyan, dim, green, red, say};
use crate::text::phrasing::counted;
use crate::{Checked, Published};

pub(in crate::cli) fn published(page: &mut Page, published: &Published, dry_run: bool) {
    let Published { changes, remarks, quotations, .. } = published;
    if changes.len() + remarks.len() + quotations.len() > 0 {
        say!(
            page,
            "A commit of ",
            bold("provenance/"),
            " would make this public, with the text of the layers:"
        );
    }
    let parts = [("Changes", changes), ("Names and reasons", remarks), ("Quotations", quotations)];
    for (what, all) in parts.into_iter().filter(|(_, all)| !all.is_empty()) {
        say!(page, bold(what), " (", all.len(), ")");
        all.iter().for_each(|text| say!(page, "  ", text));
    }
    if !quotations.is_empty() {
        say!(
            page,
            dim("Credentials are masked. `stillhouse share --no-quotations` leaves your quotations out.")
        );
    }
    let files = counted(published.written.len() + published.removed.len(), "file");
    match (published.written.len() + published.removed.len(), dry_run) {
        (0, _) => say!(page, "provenance/ is up to date."),
        (_, true) => say!(page, "A dry run: it would change ", files, "."),
        (_, false) => say!(page, "Changed ", files, ". Next: commit them."),
    }
    for id in &published.proposals {
        say!(page, "Waits for signatures: ", bold(format!("stillhouse review {}", id.short())));
    }
}

pub(in crate::cli) fn checked(page: &mut Page, checked: &Checked) {
    for problem in &checked.problems {
        say!(page, cyan(format!("{}:{}", problem.path, problem.line)), ": ", &problem.reason);
    }
    if !checked.problems.is_empty() {
        return say!(page, red(format!("Not as approved: {}.", counted(checked.problems.len(), "problem"))));
    }
    let (files, decisions) = (counted(checked.files, "layer file"), counted(checked.decisions, "decision"));
    say!(page, green("As approved: "), files, ", ", decisions, ". Head ", checked.head);
    if !checked.signed {
        say!(page, "There is no list of approvers, so this shows what was recorded and not who approved it.");
    }
}
