//! Divides a file into its rules.

use std::ops::Range;

use crate::gate::amend::{PROJECT, project_of};
use crate::home::documents::{Author, LineOrigin};
use crate::home::layers::Layer;
use crate::text::markdown::indentation;
use crate::text::phrasing::capitalized;
use crate::text::prose::{self, list_item};
use crate::text::sentences::{self, is_stop, last_mark};
use crate::text::word_list::{Word, WordList};
use crate::text::words::{FUNCTION, words};
use crate::text::{credentials, lists, markdown, orders};

static NEGATING: WordList = lists::ORDERS.list("negating");
static GENERAL: WordList = lists::ORDERS.list("general");

/// What stands behind one of these explains the rule beside it.
const ASIDES: [&str; 5] = [PROJECT, "**When:**", "**Why:**", "**Rationale:**", "**Reason:**"];
/// A shorter line ended where its writer meant it to.
const WRAPPED_LINE_BYTES: usize = 60;
/// A shorter heading names a subject, even where it could be read as an order.
const MIN_HEADING_WORDS: usize = 4;

/// One thing that the agent is told: a list item, a paragraph, or a heading that gives an order.
#[derive(Clone)]
pub(crate) struct Rule {
    /// Relative to the home when inside it.
    pub path: String,
    /// `None` for a line of the user's own, such as one of AGENTS.md.
    pub layer: Option<Layer>,
    /// Counted from 0.
    pub lines: Range<usize>,
    /// Those with the lines that explain it. A file of the rules layer that holds nothing else is its own whole.
    pub extent: Range<usize>,
    /// Without marker, label or emphasis.
    pub text: String,
    /// What its extent takes in a prompt.
    pub bytes: usize,
    pub origin: LineOrigin,
    /// It stands under a heading such as "Don't", and so its text opens with a "Never" that its line lacks.
    pub is_negated_above: bool,
    /// The one project that its file is for.
    pub project: Option<String>,
}

impl Rule {
    /// As `FILE:LINE`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.path, self.lines.start + 1)
    }

    /// Whether a person or another tool worded it, so that no pattern need stand behind it.
    pub fn is_hand_written(&self) -> bool {
        !matches!(self.origin.author, Author::Quoted | Author::Worded)
    }

    /// Whether only its words can tell which of this operator's lessons it says.
    pub fn needs_matching(&self) -> bool {
        self.is_hand_written() || self.origin.is_a_colleagues()
    }
}

/// The whole of a rule's `text`, and each of its sentences or quotations: any of them may be what someone asks for.
pub(super) fn claims(text: &str) -> Vec<&str> {
    let parts: Vec<&str> = if text.starts_with('“') && text.ends_with('”') {
        text.split(['“', '”']).collect()
    } else {
        sentences::texts(text).collect()
    };
    let parts = parts.into_iter().filter(|part| *part != text && words(part).len() >= 3);
    [text].into_iter().chain(parts).collect()
}

/// Whether a label or a heading says only that what follows is not to be done.
pub(crate) fn negates(label: &str) -> bool {
    let words = words(label);
    let is_general =
        |word: &Word| word != "and" && (FUNCTION.has(word) || NEGATING.has(word) || GENERAL.has(word));
    words.iter().all(is_general) && NEGATING.occurs_in(&words)
}

/// `text` as a ban, unless it is one already.
fn as_ban(text: String) -> String {
    let Some(first) = words(&text).into_iter().next().filter(|_| !NEGATING.occurs_in(&words(&text))) else {
        return text;
    };
    let rest = text.strip_prefix(&capitalized(&first));
    let ban = if first.ends_with("ing") { "Avoid" } else { "Never" };
    format!("{ban} {}", rest.map_or_else(|| text.clone(), |rest| format!("{first}{rest}")))
}

/// The heading, or the line that ends in a colon, which introduces the list item at `at`.
fn lead_in<'l>(lines: &[&'l str], at: usize) -> Option<&'l str> {
    let own = indentation(lines[at]);
    let is_of_list = |line: &str| {
        line.trim().is_empty()
            || indentation(line) > own
            || indentation(line) == own && list_item(line).is_some()
    };
    list_item(lines[at])?;
    lines[..at].iter().copied().rfind(|line| !is_of_list(line))
}

/// Many people write one rule a line with no marker, which Markdown takes for a single paragraph.
fn divide(paragraph: Range<usize>, lines: &[&str]) -> Vec<Range<usize>> {
    let runs_on = |at: &usize, next: &usize| {
        let (line, next) = (lines[*at].trim(), lines[*next].trim());
        let has_ended = line.len() < WRAPPED_LINE_BYTES || last_mark(line).is_some_and(is_stop);
        !has_ended || next.starts_with(char::is_lowercase) && !last_mark(line).is_some_and(is_stop)
    };
    let numbers: Vec<usize> = paragraph.collect();
    numbers.chunk_by(runs_on).map(|chunk| chunk[0]..chunk[chunk.len() - 1] + 1).collect()
}

/// The lines of each statement in `text`, in order.
fn statements(text: &str, lines: &[&str], with_headings: bool) -> Vec<Range<usize>> {
    let mut statements = Vec::new();
    for block in markdown::blocks(text) {
        statements.extend(if block.listed { vec![block.lines] } else { divide(block.lines, lines) });
    }
    let gives_an_order = |name: &str| words(name).len() >= MIN_HEADING_WORDS && orders::gives_an_order(name);
    // Some people divide their file with tags such as `<style>`.
    let is_tag = |at: usize| {
        lines[at]
            .trim()
            .strip_prefix('<')
            .and_then(|rest| rest.split_once('>'))
            .is_some_and(|(_, rest)| rest.is_empty())
    };
    for statement in &mut statements {
        statement.start = statement.clone().find(|at| !is_tag(*at)).unwrap_or(statement.end);
        statement.end = statement.clone().find(|at| is_tag(*at)).unwrap_or(statement.end);
    }
    statements.retain(|statement| !statement.is_empty());
    for line in prose::lines(text).into_iter().filter(|line| with_headings && !line.listed) {
        if markdown::heading(lines[line.number]).is_some_and(gives_an_order) {
            statements.push(line.number..line.number + 1);
        }
    }
    statements.sort_by_key(|statement| statement.start);
    statements.dedup();
    statements
}

/// What `lines` say, without any marks.
pub(crate) fn wording_of(lines: &[&str]) -> String {
    let joined = lines.iter().map(|line| line.trim().trim_start_matches("> ")).collect::<Vec<_>>().join(" ");
    let bare = list_item(&joined).unwrap_or(&joined).trim();
    let rest = markdown::unlabelled(bare);
    let is_negated = negates(&bare[..bare.len() - rest.len()]);
    let unlabelled = Some(rest).filter(|rest| is_negated || words(rest).len() > 1);
    let plain = markdown::plain(markdown::heading(bare).or(unlabelled).unwrap_or(bare));
    let plain = if is_negated { as_ban(plain) } else { plain };
    let unquoted = plain.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    credentials::mask(unquoted.unwrap_or(&plain)).into_owned()
}

/// The rules in `text`, which stands at `path`. A layer's file has `origins`, one for each line.
pub(super) fn rules_in(path: &str, text: &str, origins: &[LineOrigin]) -> Vec<Rule> {
    let layer = Layer::of(path);
    let project = project_of(text).filter(|_| layer.is_some()).map(str::to_owned);
    let lines: Vec<&str> = text.lines().collect();
    let mut rules: Vec<Rule> = Vec::new();
    for statement in statements(text, &lines, layer.is_none()) {
        let is_aside = ASIDES.iter().any(|label| lines[statement.start].starts_with(label));
        if is_aside && matches!(layer, None | Some(Layer::Rules)) {
            rules.last_mut().into_iter().for_each(|rule| rule.extent.end = statement.end);
            continue;
        }
        let mut text = wording_of(&lines[statement.clone()]);
        let is_negated_above =
            lead_in(&lines, statement.start).is_some_and(negates) && !NEGATING.occurs_in(&words(&text));
        if is_negated_above {
            text = as_ban(text);
        }
        let heads_a_table =
            lines.get(statement.end).is_some_and(|next| next.contains("--") && next.contains('|'));
        if words(&text).len() > 1 && !heads_a_table && !negates(&text) {
            let origin = origins.get(statement.start).cloned().unwrap_or(LineOrigin::bare(Author::Hand));
            let (path, extent) = (path.to_owned(), statement.clone());
            rules.push(Rule {
                path,
                layer,
                lines: statement,
                extent,
                text,
                bytes: 0,
                origin,
                is_negated_above,
                project: project.clone(),
            });
        }
    }
    if let ([only], Some(Layer::Rules)) = (rules.as_mut_slice(), layer) {
        only.extent = markdown::front_matter_lines(text)..lines.len();
    }
    for rule in &mut rules {
        rule.bytes = lines[rule.extent.clone()].iter().map(|line| line.len() + 1).sum();
    }
    rules
}

#[cfg(test)]
mod tests {
    use super::rules_in;

    fn found(path: &str, text: &str) -> Vec<(usize, String)> {
        rules_in(path, text, &[]).into_iter().map(|rule| (rule.lines.start + 1, rule.text)).collect()
    }

    #[test]
    fn items_bare_lines_and_headings_that_order_are_rules_and_code_is_not() {
        let text = "# Kiln\n\nIndent with tabs\nNever commit to main.\n\n## Always fire a test tile first\n\n\
            1. **Glazes:** weigh each batch,\n   and label it.\n```\nrm -r the kiln\n```\n<!-- not a rule at all -->\n";
        let expected = [
            (3, "Indent with tabs"),
            (4, "Never commit to main."),
            (6, "Always fire a test tile first"),
            (8, "weigh each batch, and label it."),
        ];
        assert_eq!(found("AGENTS.md", text), expected.map(|(line, text)| (line, text.to_owned())));
    }

    #[test]
    fn a_label_or_a_lead_in_that_negates_is_part_of_the_rule() {
        let text = "- **Don't:** stack wet plates.\n\nNever do any of these:\n- open a hot kiln\n- do not run inside\n\n\
            ## Never fire on a Sunday\n- Use the timer.\n\n| Rule | Why |\n|---|---|\n";
        let texts: Vec<String> = found("AGENTS.md", text).into_iter().map(|(_, text)| text).collect();
        let expected = [
            "Never stack wet plates.",
            "Never open a hot kiln",
            "do not run inside",
            "Never fire on a Sunday",
            "Use the timer.",
        ];
        assert_eq!(texts, expected);
    }

    #[test]
    fn a_drafted_file_is_one_rule_whose_size_is_that_of_the_file() {
        let text = "# Tiles\n\n**When:** A glaze is new.\n\n**Do:** Fire a tile.\n\n**Why:** Glazes run.\n";
        assert_eq!(found("rules/tiles.md", text), [(5, "Fire a tile.".to_owned())]);
        assert_eq!(rules_in("rules/tiles.md", text, &[])[0].bytes, text.len());
    }
}
