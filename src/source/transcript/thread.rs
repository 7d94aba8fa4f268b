//! Follows a file's turns, to tell of each of the operator's where and when in a conversation it was typed.

use serde_json::Value;

use super::turn::{Line, Occasion, Setting, Turn};
use crate::engine::record::Id;
use crate::source::episode::Origin;
use crate::source::json;
use crate::source::project::Whereabouts;
use crate::text::sentences::last_mark;

/// Enough hex digits to tell all of one person's conversations apart.
const NAME_DIGITS: usize = 16;
const INTERRUPTED: [&str; 2] = ["[Request interrupted by user", "<turn_aborted>"];

/// What a line says of its surroundings. Each part is empty where it says nothing.
#[derive(Default)]
pub(super) struct Place<'a> {
    pub session: &'a str,
    pub folder: &'a str,
    pub remote: &'a str,
    pub branch: &'a str,
}

impl Place<'_> {
    pub fn whereabouts(&self) -> Option<Whereabouts> {
        let Self { folder, remote, branch, .. } = *self;
        (!folder.is_empty()).then(|| Whereabouts {
            folder: folder.to_owned(),
            remote: remote.to_owned(),
            branch: branch.to_owned(),
        })
    }
}

/// The conversation under way.
///
/// It is named after its opening turn, and not after the tool's session or the file. A resumed conversation is a
/// copy under a new session, and its turns must be the same episodes whichever file is read first.
#[derive(Default)]
pub(super) struct Thread {
    session: String,
    folder: String,
    name: Option<String>,
    occasion: Occasion,
    follows: String,
    opening: Option<Whereabouts>,
    has_typed_turn: bool,
}

impl Thread {
    /// Gives the operator's turns in `line` their setting. `when` tells conversations that open alike apart.
    pub fn follow(&mut self, place: &Place, when: &str, line: &mut Line) {
        if !place.session.is_empty() && place.session != self.session {
            *self = Self { session: place.session.to_owned(), ..Self::default() };
        }
        if self.folder.is_empty() {
            self.opening = place.whereabouts();
        }
        if !place.folder.is_empty() {
            place.folder.clone_into(&mut self.folder);
        }
        let Line::Turns { time, turns } = line else { return };
        turns.iter_mut().for_each(|turn| self.take(turn, when, time.as_ref()));
    }

    pub fn take_opening(&mut self) -> Option<Whereabouts> {
        self.opening.take_if(|_| self.has_typed_turn)
    }

    fn take(&mut self, turn: &mut Turn, when: &str, time: Option<&Value>) {
        if turn.is_speech() && self.name.is_none() {
            let name = Id::derive("conversation", &[when.as_bytes(), turn.text.as_bytes()]).to_string();
            self.name = Some(name[..NAME_DIGITS].to_owned());
        }
        if turn.origin == Origin::Own {
            self.follows = turn.text_mark();
        }
        match turn.origin {
            Origin::Operator => {
                self.has_typed_turn = true;
                turn.setting = Some(Setting {
                    conversation: self.name.clone().unwrap_or_default(),
                    folder: self.folder.clone(),
                    occasion: if turn.refuses { Occasion::Refusal } else { self.occasion },
                    follows: self.follows.clone(),
                });
                // A file that repeats only the end of a conversation gives the turn another setting.
                let mark =
                    |time| Id::derive("typed", &[json::written(time).as_bytes(), turn.text.as_bytes()]);
                turn.marks.extend(time.map(mark));
            }
            Origin::Own if !turn.is_speech() => self.occasion = Occasion::ToolCall,
            Origin::Own if matches!(last_mark(&turn.text), Some('?' | '？')) => {
                self.occasion = Occasion::Question
            }
            Origin::Own => self.occasion = Occasion::Reply,
            Origin::External
                if turn.is_context() && INTERRUPTED.iter().any(|mark| turn.text.starts_with(mark)) =>
            {
                self.occasion = Occasion::Interruption;
            }
            Origin::External => {}
        }
    }
}
