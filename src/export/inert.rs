//! Keeps text from acting as a directive in the files that agents load.
//!
//! Claude Code, Gemini CLI and Copilot load the file that follows an `@`. In a skill, Claude Code also fills in `$1` and
//! the like, and runs a code span or a fence that is marked with `!`.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::text::markdown::indentation;

fn expression(source: &str) -> Regex {
    Regex::new(source).expect("the built-in expression is valid")
}

/// An `@` that is not within a word, as that of a mail address is, with the rest of its word but for closing marks.
static MENTION: LazyLock<Regex> =
    LazyLock::new(|| expression(r#"(^|[^\p{L}\p{N}\\])(@(?:"[^"]+"|\S*[^\s.,;:!?)\]"'”’*]))"#));
static SPACED_MENTION: LazyLock<Regex> = LazyLock::new(|| expression(r"(^|\s)@(\S)"));

/// Where the first code span of `text` starts, how many backticks open it, and where it ends, if it does.
fn code_span(text: &str) -> Option<(usize, usize, Option<usize>)> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| expression(r"\\.|`+"));
    static TICKS: LazyLock<Regex> = LazyLock::new(|| expression("`+"));
    let opening = RUN.find_iter(text).find(|run| run.as_str().starts_with('`'))?;
    let closing = TICKS.find_iter(&text[opening.end()..]).find(|run| run.len() == opening.len());
    Some((opening.start(), opening.len(), closing.map(|run| opening.end() + run.end())))
}

fn quote_mentions(prose: &str) -> String {
    let quote = |found: &Captures| {
        // A span must not touch another backtick, which would change where it ends.
        let after = &prose[found.get_match().end()..];
        if found[2].contains('`') || &found[1] == "`" || after.is_empty() && prose.ends_with('\\') {
            format!("{}{}", &found[1], found[2].replace('@', r"\@"))
        } else {
            format!("{}`{}`", &found[1], &found[2])
        }
    };
    MENTION.replace_all(prose, quote).into_owned()
}

/// Adds `part` to `line`, with a space where two runs of backticks would otherwise become one.
fn join(line: &mut String, part: &str) {
    if line.ends_with('`') && part.starts_with('`') {
        line.push(' ');
    }
    line.push_str(part);
}

/// A line outside any fence, with each `@path` at the start of a code span. Some agents look into a span too, but only
/// after white space, so one with a mention in its middle is divided there.
fn without_imports(line: &str) -> String {
    let mut inert = String::new();
    let mut rest = line;
    while let Some((start, length, end)) = code_span(rest) {
        join(&mut inert, &quote_mentions(&rest[..start]));
        let ticks = &rest[start..start + length];
        match end {
            Some(end) => {
                let span = SPACED_MENTION.replace_all(&rest[start..end], format!("{ticks}$1{ticks}@$2"));
                // A span that opened with a space has left an empty one before it.
                join(&mut inert, span.strip_prefix(&format!("{ticks}{ticks} ")).unwrap_or(&span));
            }
            // It could pair with a backtick that is added here, or on the next line.
            None => inert.push_str(&r"\`".repeat(length)),
        }
        rest = &rest[end.unwrap_or(start + length)..];
    }
    join(&mut inert, &quote_mentions(rest));
    inert
}

fn without_substitutions(line: &str) -> String {
    static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| expression(r"(\\*)\$(\d|ARGUMENTS)"));
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| expression(r"(^|[^\w$])!`"));
    // One backslash escapes it, and two do not.
    let escape = |found: &Captures| {
        let others = if found[1].len() > 1 { format!("{} ", &found[1]) } else { String::new() };
        format!(r"{others}\${}", &found[2])
    };
    let line =
        ARGUMENT.replace_all(line, escape).replace("${CLAUDE_", r"$\{CLAUDE_").replace("```!", "``` !");
    COMMAND.replace_all(&line, "$1! `").into_owned()
}

/// Follows the lines of one text, to know which of them are in a fence.
#[derive(Default)]
pub(super) struct Fences {
    /// Its marks, and how far they are indented.
    open: Option<(String, usize)>,
}

impl Fences {
    /// Whether `line` is a fence or lies within one.
    pub fn hold(&mut self, line: &str) -> bool {
        static FENCE: LazyLock<Regex> = LazyLock::new(|| expression(r"^\s*(?:(`{3,})[^`]*$|(~{3,}))"));
        let marks =
            FENCE.captures(line).and_then(|found| found.get(1).or(found.get(2))).map(|marks| marks.as_str());
        // A fence in a list item ends with the item.
        self.open
            .take_if(|(_, depth)| !line.trim().is_empty() && indentation(line) < *depth && marks.is_none());
        match (&self.open, marks) {
            (Some((open, _)), Some(marks)) if marks.starts_with(open) && line.trim() == marks => {
                self.open = None
            }
            (None, Some(marks)) => self.open = Some((marks.to_owned(), indentation(line))),
            (open, _) => return open.is_some(),
        }
        true
    }
}

/// A line of a file such as CLAUDE.md.
pub(super) fn for_instructions(line: &str, is_fenced: bool) -> String {
    if is_fenced { line.to_owned() } else { without_imports(line) }
}

/// A line of a SKILL.md, in which a fence protects nothing.
pub(super) fn for_skill(line: &str, is_fenced: bool) -> String {
    let line = if is_fenced {
        SPACED_MENTION.replace_all(line, r"$1\@$2").into_owned()
    } else {
        without_imports(line)
    };
    without_substitutions(&line)
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Parser};

    use super::*;

    #[test]
    fn a_mention_becomes_code_and_an_address_stays() {
        for (line, inert) in [
            ("Never open @.env.staging.", "Never open `@.env.staging`."),
            (
                "**@notes.md** or (@~/keys), not ana@example.org",
                "**`@notes.md`** or (`@~/keys`), not ana@example.org",
            ),
            ("Run `cat @plan.md now` and `@kept`", "Run `cat` `@plan.md now` and `@kept`"),
            ("A stray ` before @x", r"A stray \` before `@x`"),
            ("3 eggs @ 40 cents", "3 eggs @ 40 cents"),
        ] {
            assert_eq!(for_instructions(line, false), inert);
        }
    }

    #[test]
    fn a_fence_holds_until_it_is_closed_or_its_item_ends() {
        let mut fences = Fences::default();
        let lines = ["````", "```", "@a", "````", "@b", "- item", "  ~~~", "  @c", "@d"];
        let open: Vec<_> = lines.into_iter().filter(|line| !fences.hold(line)).collect();
        assert_eq!(open, ["@b", "- item", "@d"]);
    }

    #[test]
    fn a_skill_expands_and_runs_nothing() {
        let line =
            "Print $1, \\$2 and $ARGUMENTS in ${CLAUDE_SKILL_DIR}; never !`rm -r out` or `dbg!` or ```!";
        let inert = r"Print \$1, \$2 and \$ARGUMENTS in $\{CLAUDE_SKILL_DIR}; never ! `rm -r out` or `dbg!` or \`\`\`!";
        assert_eq!(for_skill(line, false), inert);
        assert_eq!([for_skill("```!", true), for_skill("cat @a $0", true)], ["``` !", r"cat \@a \$0"]);
    }

    #[test]
    fn no_line_leaves_a_mention_that_an_agent_would_follow() {
        let pieces = ["@.env", "@", "`", "``", " ", " ", "a", "**", "\\", "!", "(", ".", "$1"];
        let mut random = fastrand::Rng::with_seed(19);
        for _ in 0..5000 {
            let line: String =
                (0..random.usize(1..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let inert = for_instructions(&format!("- x {line}"), false);
            let opens_text = Parser::new(&inert).into_offset_iter().any(|(event, span)| {
                matches!(event, Event::Text(text) if text.starts_with("@.env"))
                    && !inert[..span.start].ends_with('\\')
            });
            assert!(!opens_text && !inert.contains(" @.env"), "{line} became {inert}");
        }
    }
}
