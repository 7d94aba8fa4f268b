//! What went wrong beside a result, on stderr.

use std::collections::BTreeMap;

use console::style;

use super::{Exit, Front};
use crate::Ingested;
use crate::error::Error;
use crate::text::phrasing::counted;

const SHOWN_SKIPS: usize = 20;

pub(super) fn report_skips(front: &Front, ingested: &Ingested, strict: bool) -> Exit {
    for skipped in ingested.skipped.iter().take(SHOWN_SKIPS) {
        front.warn(&format!("skipped {}:{}: {}", skipped.path, skipped.line, skipped.reason));
    }
    if ingested.skipped.len() > SHOWN_SKIPS {
        front.warn(&format!("and {} more; --json lists them all", ingested.skipped.len() - SHOWN_SKIPS));
    }
    if !ingested.unknown_types.is_empty() {
        let types: Vec<_> = ingested
            .unknown_types
            .iter()
            .map(|(name, count)| format!("{name} ({})", counted(*count, "line")))
            .collect();
        front.warn(&format!("left out lines of unknown types: {}", types.join(", ")));
    }
    if !ingested.passed_over.is_empty() {
        front.reporter.tell(
            style("note:").cyan(),
            &format!(
                "passed over, since only YYYY-MM-DD.jsonl and transcripts hold episodes: {}",
                ingested.passed_over.join(", ")
            ),
        );
    }
    if strict && !ingested.skipped.is_empty() { Exit::Failure } else { Exit::Success }
}

/// Failed model calls are never mistaken for "nothing learned".
pub(super) fn report_failures(front: &Front, failures: &[String]) -> Exit {
    let mut causes = BTreeMap::<&str, u64>::new();
    failures.iter().for_each(|cause| *causes.entry(cause).or_default() += 1);
    for (cause, count) in causes {
        let error = Error::model(format!("{} failed: {cause}", counted(count, "model call")));
        front.complain(&error.with_hint("the rest was kept; run the command again to retry what failed"));
    }
    if failures.is_empty() { Exit::Success } else { Exit::Failure }
}
