//! What is held up besides the proposals in the queue.

use super::status;
use crate::error::Result;
use crate::export::refresh;
use crate::gate::queue::Queue;
use crate::home::Home;

pub(crate) struct Reminders {
    /// Drafts that were ready behind the queue when it was last filled.
    pub held_drafts: u64,
    /// The paths of the requests for a chat model that wait for a reply.
    pub requests: Vec<String>,
    pub outdated_exports: Vec<String>,
}

pub(crate) fn reminders(home: &Home) -> Result<Reminders> {
    Ok(Reminders {
        held_drafts: home.store.slot::<Queue>()?.held_drafts(),
        requests: status::requests(&home.root)?,
        outdated_exports: refresh::outdated(home)?,
    })
}
