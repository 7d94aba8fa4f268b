//! What became of an episode's sentences where a chat model read the history.

use super::sentence::{Neighbour, Sentence};
use crate::distill::passages::passage::{Place, overlap};
use crate::distill::reading::utterance::{self, Utterance};
use crate::distill::{Passage, Pattern};
use crate::engine::flow::Checkpoint;
use crate::engine::record::{Id, Item};
use crate::engine::store::Store;
use crate::error::Result;
use crate::model::ONE;
use crate::text::credentials;

pub(super) struct Read {
    sent: Vec<Item<Utterance>>,
    cited: Vec<(Item<Passage>, Item<Pattern>)>,
}

impl Read {
    /// `rows` are the run's patterns and candidates.
    pub fn of<'a>(
        store: &Store,
        rows: impl Iterator<Item = &'a Item<Pattern>>,
        day: &Checkpoint,
        episode: Id,
    ) -> Result<Self> {
        let mut sent = utterance::picked_on(store, day)?;
        sent.retain(|utterance| utterance.parents().first() == Some(&episode));
        let mut cited = Vec::new();
        for pattern in rows {
            let passages = Pattern::supports(store, pattern.to_ref())?.into_iter().map(|one| one.passage);
            let own = passages.filter(|passage| Passage::episode(passage).id() == episode);
            cited.extend(own.map(|passage| (passage, pattern.clone())));
        }
        Ok(Self { sent, cited })
    }

    /// The fate of the sentence `text` at `place`, if the model was sent it.
    pub fn explain(&self, text: &str, place: Place) -> Option<Sentence> {
        self.sent.iter().flat_map(|sent| sent.places()).find(|sent| overlap(*sent, place))?;
        let cited = self.cited.iter().find(|(passage, _)| overlap(passage.place(), place));
        let supports = cited.map(|(_, row)| Neighbour::of(row, ONE, "the chat model cited it".to_owned()));
        let uncited =
            "the chat model read it and cited it for no lesson; a lesson cites one line in each conversation";
        Some(Sentence {
            text: credentials::mask(text).into_owned(),
            kept: true,
            rule: supports.is_none().then(|| uncited.to_owned()),
            supports,
            nearest: None,
        })
    }
}
