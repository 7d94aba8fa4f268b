//! What became of an episode's sentences where a chat model read the history.

use std::ops::Range;

use super::sentence::{Neighbour, Sentence};
use crate::distill::reading::utterance::{self, Utterance};
use crate::distill::runs::run::Run;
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

fn overlap(a: (&str, &Range<usize>), b: (&str, &Range<usize>)) -> bool {
    a.0 == b.0 && a.1.start < b.1.end && b.1.start < a.1.end
}

impl Read {
    /// `None` for a run without a reading.
    pub fn of(store: &Store, run: &Run, day: &Checkpoint, episode: Id) -> Result<Option<Self>> {
        if run.reading.is_none() {
            return Ok(None);
        }
        let mut sent = utterance::picked_on(store, day)?;
        sent.retain(|utterance| utterance.parents().first() == Some(&episode));
        let mut cited = Vec::new();
        for pattern in store.get_all_intact::<Pattern>(&Vec::from_iter(run.table(store)?.into_values()))? {
            let Some(pattern) = pattern else { continue };
            let passages = Pattern::supports(store, pattern.to_ref())?.into_iter().map(|one| one.passage);
            let own = passages.filter(|passage| Passage::episode(passage).id() == episode);
            cited.extend(own.map(|passage| (passage, pattern.clone())));
        }
        Ok(Some(Self { sent, cited }))
    }

    /// The fate of the sentence `text` at `span` of `field`, if the model was sent it.
    pub fn explain(&self, text: &str, field: &str, span: &Range<usize>) -> Option<Sentence> {
        self.sent.iter().flat_map(|sent| sent.places()).find(|place| overlap(*place, (field, span)))?;
        let cited =
            self.cited.iter().find(|(passage, _)| overlap((&passage.field, &passage.span), (field, span)));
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
