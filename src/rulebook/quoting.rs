//! Whether an episode has its words from a line, and so cannot be where the line came from.

use crate::distill::passages::typed;
use crate::source::{Episode, Origin};
use crate::text::word_list::Word;
use crate::text::words::words;

/// Nobody arrives at this many words in a row by themselves.
const RUN_WORDS: usize = 8;
/// Fewer words than this in quotation marks name a term, and quote nothing.
const MIN_WORDS: usize = 3;
const FILE_NAMES: [&str; 3] = ["agents", "claude", "gemini"];
/// With one of these, to name the file is to dictate a line for it.
const DICTATING: [&str; 6] = ["add", "put", "write", "update", "save", "record"];

/// Whether `text` has all of `line` word for word, or a long run of it.
pub(super) fn repeats(text: &[Word], line: &[Word]) -> bool {
    let run = line.len().min(RUN_WORDS);
    let stands_in_line = |theirs: &[Word]| line.windows(run).any(|ours| ours == theirs);
    // Every run has one of these places in it, so most texts are settled by a few words.
    let mut places = line.iter().skip(run.saturating_sub(1)).step_by(run.max(1));
    run >= MIN_WORDS && places.any(|word| text.contains(word)) && text.windows(run).any(stands_in_line)
}

/// An episode that `is_earlier` than the line may have the line's very words and still be its source. It quotes only
/// where it shows that it does: by quotation marks, by pasting, or by citing the file.
pub(crate) fn quotes(episode: &Episode, line: &str, is_earlier: bool) -> bool {
    let line = words(line);
    episode.fields().iter().any(|field| {
        let all = words(&field.text);
        if !repeats(&all, &line) {
            return false;
        }
        let is_unmarked = || {
            let typed: Vec<&str> = typed::spans(&field.text).map(|span| &field.text[span]).collect();
            let unquoted =
                |sentence: &&str| words(&sentence.split(['"', '“', '”']).step_by(2).collect::<String>());
            repeats(&Vec::from_iter(typed.iter().flat_map(unquoted)), &line)
        };
        let names_file = all.windows(2).any(|pair| FILE_NAMES.contains(&pair[0].as_str()) && pair[1] == "md");
        let is_dictating = |word: &Word| DICTATING.contains(&word.as_str()) && !line.contains(word);
        match field.origin {
            Origin::Operator if names_file => !all.iter().any(is_dictating),
            Origin::External => true,
            _ => !is_unmarked() || !is_earlier && line.len() >= RUN_WORDS,
        }
    })
}
