//! A drafted rule as one item of a list.

use crate::gate::amend::PROJECT;
use crate::home::layers::{ASKED_FOR, DO};
use crate::text::markdown;
use crate::text::sentences::{is_stop, last_mark};

/// The original agent labels a rule's main line with the second.
const MAIN_LABELS: [&str; 3] = [DO, "**Practice:** ", ASKED_FOR];
const SIDE_LABELS: [&str; 3] = ["**When:** ", "**Why:** ", "**Rationale:** "];

fn sentence(text: &str) -> String {
    let text = text.trim();
    if last_mark(text).is_some_and(is_stop) { text.to_owned() } else { format!("{text}.") }
}

/// The item for `lines`, with the number of the one that says what to do. `None` unless they are a title and labelled
/// lines for a single rule: anything else is laid out as its writer meant it.
pub(super) fn of(lines: &[(usize, String)]) -> Option<(usize, String)> {
    let mut lines = lines.iter().filter(|(_, line)| !line.trim().is_empty()).peekable();
    let title = lines
        .next_if(|(_, line)| markdown::heading(line).is_some())
        .and_then(|(_, line)| markdown::heading(line));
    let mut scope = String::new();
    let mut main = None;
    let mut sides = String::new();
    for (at, line) in lines {
        let is_labelled = |labels: &[&str]| labels.iter().any(|label| line.starts_with(label));
        let unemphasized = line.replacen("**", "", 2);
        if let Some(project) = line.strip_prefix(PROJECT) {
            scope = format!("In {} only: ", project.trim());
        } else if is_labelled(&SIDE_LABELS) {
            sides += &format!(" {}", sentence(&unemphasized));
        } else if !is_labelled(&MAIN_LABELS) || main.is_some() {
            return None;
        } else if line.starts_with(ASKED_FOR) {
            // Quotations make sense only under their subject.
            main = Some((*at, format!("{}. {unemphasized}", title.unwrap_or("A habit"))));
        } else {
            main = Some((*at, line.split_once(":** ")?.1.trim().to_owned()));
        }
    }
    let (at, text) = main?;
    Some((at, format!("- {scope}{}{sides}", if sides.is_empty() { text } else { sentence(&text) })))
}
