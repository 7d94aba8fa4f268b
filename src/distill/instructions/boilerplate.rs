//! Finds the prompts that a script sends, or a person pastes, into one conversation after another.

use foldhash::HashMap;

use super::remark::Remark;

/// People do not type this many words of one turn the same way twice.
const COPIED_WORDS: usize = 10;

/// For each of `remarks`, which are in the order in which they were typed, whether it is part of a later copy.
pub(super) fn copies(remarks: &[&Remark]) -> Vec<bool> {
    let mut first_said_in = HashMap::default();
    let mut words_of_turn = HashMap::<_, (usize, usize)>::default();
    let mut repeats = Vec::new();
    for remark in remarks {
        let is_repeated = *first_said_in.entry(remark.text.as_str()).or_insert(&remark.conversation)
            != &remark.conversation;
        let (repeated, new) = words_of_turn.entry(remark.turn).or_default();
        *if is_repeated { repeated } else { new } += remark.text.split_whitespace().count();
        repeats.push(is_repeated);
    }
    let is_copy = |(remark, is_repeated): (&&Remark, bool)| {
        let (repeated, new) = words_of_turn[&remark.turn];
        // The new words in a template mostly fill its blanks, but the person may have added a rule.
        let fills_a_blank = repeated > new && remark.rule.is_none();
        remark.turn.is_some() && repeated >= COPIED_WORDS && (is_repeated || fills_a_blank)
    };
    remarks.iter().zip(repeats).map(is_copy).collect()
}
