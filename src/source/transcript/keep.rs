//! What is kept of a turn: no credential, and only so much of a tool's traffic.

use std::borrow::Cow;

use super::turn::{CALL, Line, RESULT, Turn};
use crate::home::settings::{Settings, ToolOutput};
use crate::text::credentials;

/// Enough for what a trace and a search show of a tool's call or output.
const OPENING_BYTES: u32 = 1 << 10;
/// So much of an outside text is searched for what the agent repeats from it.
pub(crate) const SEARCHED_BYTES: u32 = 64 << 10;
/// A credential that the cut would divide is found whole within this much more.
const MARGIN_BYTES: usize = 512;

/// How many bytes are kept of each tool result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Keep(pub u32);

impl Keep {
    pub const ALL: Self = Self(u32::MAX);

    pub fn under(settings: &Settings) -> Self {
        match settings.store.tool_output {
            ToolOutput::All => Self::ALL,
            ToolOutput::None => Self(0),
            ToolOutput::Needed if settings.knowledge.narration => Self(SEARCHED_BYTES),
            // Nothing is learned from the agent's turns, so nobody asks what they repeat.
            ToolOutput::Needed => Self(OPENING_BYTES),
        }
    }

    fn limit(self, turn: &Turn) -> usize {
        let bytes = match turn.kind {
            RESULT => self.0,
            CALL if self != Self::ALL => OPENING_BYTES,
            _ => Self::ALL.0,
        };
        bytes as usize
    }

    pub(in crate::source) fn apply(self, line: &mut Line) {
        let Line::Turns { turns, .. } = line else { return };
        turns.retain(|turn| self.limit(turn) > 0);
        for turn in turns {
            let limit = self.limit(turn);
            let is_cut = turn.text.len() > limit;
            let text = &mut turn.text;
            text.truncate(text.floor_char_boundary(limit.saturating_add(MARGIN_BYTES)));
            if let Cow::Owned(masked) = credentials::mask(text) {
                *text = masked;
            }
            if is_cut {
                // Masks may have shortened the text, and brought a word that the margin divided within the limit.
                let opening = &text[..text.floor_char_boundary(limit)];
                text.truncate(opening.trim_end_matches(|c: char| c.is_ascii_alphanumeric()).len());
                text.push('…');
            }
        }
    }
}
