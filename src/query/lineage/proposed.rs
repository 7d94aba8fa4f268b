//! The episodes behind what a proposal would write.

use super::trace::{Trace, Tracer};
use crate::error::Result;
use crate::gate::review;
use crate::gate::reviewed::Review;
use crate::gate::shared::waiting;
use crate::home::Home;
use crate::home::knowledge_file::Row;

/// The review of the proposal that `name` begins the id of, with each new line's episodes.
pub(crate) fn review(home: &Home, name: &str) -> Result<Review> {
    let mut tracer = Tracer::new(home)?;
    review::review(home, name, &mut |edit, line| {
        tracer.line(&edit.path, edit.text(), &edit.lines, line, 0)?;
        Ok(tracer.finish()?.episodes)
    })
}

/// The trace of one `line` of a proposal, which is `FILE:LINE` or a pattern's key.
pub(crate) fn evidence(home: &Home, id: &str, line: &str) -> Result<Trace> {
    let proposal = waiting::named(home, &*home.history()?, id)?.proposal;
    let mut tracer = Tracer::new(home)?;
    for edit in &proposal.edits {
        if let Some(at) =
            line.strip_prefix(&format!("{}:", edit.path)).and_then(|number| number.parse::<usize>().ok())
        {
            tracer.line(&edit.path, edit.text(), &edit.lines, at.wrapping_sub(1), 0)?;
        }
    }
    if let Some(change) =
        proposal.changes().iter().find(|change| line.parse().is_ok_and(|key| change.key == key))
    {
        tracer
            .row(&Row::parse(change.after.as_deref().or(change.before.as_deref()).unwrap_or_default()), 0)?;
    }
    tracer.finish()
}
