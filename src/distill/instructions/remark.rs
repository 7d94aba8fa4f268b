//! One sentence of the operator's, with all that grouping needs to know of it.

use std::collections::BTreeSet;
use std::sync::{LazyLock, OnceLock};

use super::head::{Chances, Heard};
use super::wording;
use crate::engine::record::Id;
use crate::model::{ONE, Similarity, Vector};
use crate::text::lists;
use crate::text::stance::Stance;
use crate::text::word_list::Word;
use crate::text::words::{FUNCTION, stem, words};

/// From this chance on, a sentence that is worded as a rule is taken for one.
pub(super) const RULE_CHANCE: Similarity = 5000;

static VAGUE: LazyLock<BTreeSet<Word>> =
    LazyLock::new(|| lists::WORDING.list("vague").words().map(stem).collect());

/// The stems of the words that could name a subject, and each pair of them that follow each other.
pub(crate) fn terms(text: &str) -> BTreeSet<Word> {
    let is_content = |word: &&Word| !FUNCTION.has(word) && !word.chars().all(char::is_numeric);
    let stems: Vec<Word> = words(text).iter().filter(is_content).map(|word| stem(word)).collect();
    let runs = stems.windows(1).chain(stems.windows(2));
    runs.filter(|run| !run.iter().all(|stem| VAGUE.contains(stem))).map(|run| run.join(" ").into()).collect()
}

pub(crate) struct Remark {
    pub text: String,
    pub conversation: String,
    pub chances: Chances,
    /// The chance that it shows a standing instruction.
    pub weight: Similarity,
    /// How it reads as a rule, if it is one.
    pub rule: Option<String>,
    pub terms: BTreeSet<Word>,
    /// The turn that it is part of, where the log names conversations.
    pub turn: Option<Id>,
    pub vector: Vector,
    /// The cosine between two such vectors that have nothing to do with each other.
    usual_cosine: Similarity,
    stance: OnceLock<Stance>,
}

impl Remark {
    /// `vector` is of the spelling where the text is `unreadable`. `turn` stands in where no conversation is named.
    pub fn new(text: &str, heard: &Heard, turn: Id, vector: Vector, unreadable: bool) -> Self {
        let standing = heard.chances.standing();
        let chances = if wording::is_announced(text) {
            Chances { rule: standing, habit: 0, ..heard.chances }
        } else {
            heard.chances
        };
        Self {
            text: text.to_owned(),
            conversation: heard.conversation.clone().unwrap_or_else(|| turn.to_string()),
            chances,
            weight: if wording::has_address(text) { standing / 3 } else { standing },
            rule: (chances.rule >= RULE_CHANCE).then(|| wording::as_rule(text)).flatten(),
            terms: terms(text),
            turn: heard.conversation.is_some().then_some(turn),
            vector,
            usual_cosine: if unreadable { 0 } else { heard.usual_cosine.min(ONE - 1) },
            stance: OnceLock::new(),
        }
    }

    /// A cosine, on a scale on which unrelated sentences lie at 0 under any embedding model.
    pub fn rescaled(&self, cosine: Similarity) -> Similarity {
        (cosine - self.usual_cosine) * ONE / (ONE - self.usual_cosine)
    }

    pub fn closeness(&self, vector: &Vector) -> Similarity {
        self.rescaled(self.vector.cosine(vector))
    }

    pub fn stance(&self) -> &Stance {
        self.stance.get_or_init(|| Stance::of(&self.text))
    }
}
