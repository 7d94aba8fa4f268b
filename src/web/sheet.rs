//! One proposal, drawn as the form that decides it. What it shows as written is what an approval writes.

use maud::{Markup, html};

use super::form::{self, EDIT, SHOWN, STATEMENT, UNEDITED, WARNED};
use super::layout::{self, encoded, number, tag};
use super::lines::{self, Line};
use super::{diff, runs};
use crate::handle::{Outcome, Unsent};
use crate::text::markdown;
use crate::text::phrasing::{counted, said_in, variant_name};
use crate::{Change, FileChange, PatternChange, ProposalState, Review};

pub(super) struct Sheet<'a> {
    pub review: &'a Review,
    pub terms: &'a Unsent,
    pub outcome: &'a Outcome,
    pub selected: Option<&'a str>,
    /// Whether a press led to this page, so that a second one may land on it by accident.
    pub follows_a_press: bool,
}

/// A line of a rule's file as its part of the rule: "**Do:** text" has the label "Do".
fn rule_part(line: &str) -> Markup {
    let labelled = line.strip_prefix("**").and_then(|rest| rest.split_once(":** "));
    html! {
        @if let Some(title) = markdown::heading(line) {
            span.title { (title) }
        } @else if let Some((label, text)) = labelled {
            span.label { (label) } " " span.statement.order[label == "Do"] { (text) }
        } @else { (line) }
    }
}

impl Sheet<'_> {
    fn is_pending(&self) -> bool {
        self.review.state == ProposalState::Pending
    }

    fn is_ticked(&self, name: &str) -> bool {
        self.outcome.left_out.iter().any(|ticked| ticked == name)
    }

    /// A line that has evidence, and can be selected.
    fn selectable(&self, name: &str, text: Markup, support: &str) -> Markup {
        html! {
            a.text.line
                href={ "/review/" (self.review.id) "?line=" (encoded(name)) "#evidence" }
                data-line=(name)
                aria-current=[(self.selected == Some(name)).then_some("true")]
            { (text) }
            span.support { (support) }
        }
    }

    /// A tick always means that this change is not made. Its label says what comes of that.
    fn tick(&self, name: &str, change: Change) -> Markup {
        let (order, result) = match change {
            Change::Added => ("leave out", "left out"),
            Change::Removed => ("keep", "kept"),
            _ => ("keep as it is", "kept as it was"),
        };
        html! {
            @if self.is_pending() {
                label.leave {
                    input type="checkbox" name="except" value=(name) checked[self.is_ticked(name)];
                    span { (order) }
                }
            } @else if self.is_ticked(name) {
                span.ticked { (tag(result)) }
            }
        }
    }

    fn pattern_rows(&self, patterns: &[PatternChange]) -> Markup {
        html! {
            div.diff {
                @for pattern in patterns {
                    div.row.(variant_name(&pattern.change)) {
                        span.sign { (diff::sign(pattern.change)) }
                        @let text = html! {
                            (pattern.text)
                            @if pattern.category == "constitutional" { " " (tag("constitutional")) }
                            @for name in &pattern.projects { " " (tag(name)) }
                        };
                        (self.selectable(&pattern.id.to_string(), text, &pattern.count()))
                        (self.tick(&pattern.id.to_string(), pattern.change))
                    }
                    @if let Some(before) = &pattern.text_before {
                        p.conflict { "The same evidence was approved as: " (before) }
                    }
                    @for earlier in &pattern.conflicts {
                        p.conflict { "Conflicts with the earlier: " (earlier) }
                    }
                }
            }
        }
    }

    fn patterns(&self) -> Markup {
        let stands_out = |pattern: &PatternChange| {
            let name = pattern.id.to_string();
            self.selected == Some(&name) || self.is_ticked(&name)
        };
        html! {
            section.file {
                header {
                    h2 { "knowledge.json" }
                    span { "never in the prompt; skills and rules are drafted from it" }
                }
                @for group in self.review.patterns.chunk_by(|a, b| a.group == b.group) {
                    @if let Some(name) = &group[0].group {
                        details.group open[group.iter().any(stands_out)] {
                            summary { (counted(group.len(), "pattern")) " " (name) }
                            (self.pattern_rows(group))
                        }
                    } @else { (self.pattern_rows(group)) }
                }
            }
        }
    }

    fn row(&self, file: &FileChange, line: &Line, text: Markup) -> Markup {
        let path = &file.path;
        // An amendment's old clause comes back by a tick on its new one, and a purge has no line to spare.
        let may_keep = file.is_layer()
            && file.text.is_some()
            && !path.starts_with("constitution/")
            && !self.review.purge;
        let removal = line
            .removed_at
            .filter(|_| may_keep && !line.text.trim().is_empty())
            .map(|at| format!("{path}:-{at}"));
        let removal = removal.filter(|name| line.change == Change::Removed || self.is_ticked(name));
        let cited = line.source.filter(|source| source.support > 0);
        let named = cited.and_then(|source| Some((source, format!("{path}:{}", source.line?))));
        html! {
            div.row.(variant_name(&line.change))
                .frame[cited.is_none() && !line.is_theirs]
                .blank[line.text.trim().is_empty()]
                .written[line.number.is_some()]
                .out[line.is_left_out()]
            {
                span.number { @if let Some(number) = line.number { (number) } }
                span.sign { @if !line.is_left_out() { (diff::sign(line.change)) } }
                @match &named {
                    Some((source, name)) => (self.selectable(name, text, &said_in(source.said, source.support))),
                    None => span.text { (text) },
                }
                @if line.is_theirs && !line.text.trim().is_empty() {
                    (tag("yours"))
                } @else if let Some((_, name)) = &named { (self.tick(name, Change::Added)) } @else if let Some(name) = &removal {
                    (self.tick(name, Change::Removed))
                }
            }
            @if let Some(source) = line.source.filter(|_| !line.is_theirs && !line.is_left_out()) {
                @if source.loosens { p.conflict { "This may loosen its clause." } }
                @for other in &source.conflicts { p.conflict { "Conflicts with " (other) } }
            }
        }
    }

    fn editor(&self, file: &FileChange, proposed: &str) -> Markup {
        let typed = self.terms.edits.get(&file.path);
        html! {
            details.editor open[typed.is_some()] {
                summary { "Edit the text " kbd { "e" } }
                input type="hidden" name={ (UNEDITED) (file.path) } value=(form::text_mark(&layout::as_shown(proposed)));
                // A browser drops the first line end in a text area.
                textarea name={ (EDIT) (file.path) } rows=((file.lines.len() + 3).min(24)) aria-label={ "Text of " (file.path) } {
                    "\n" (typed.map_or(proposed, String::as_str))
                }
            }
        }
    }

    fn file(&self, position: usize, file: &FileChange) -> Markup {
        let written = self.outcome.texts.get(&file.path).map(String::as_str);
        let lines = lines::of(file, written, |number| self.is_ticked(&format!("{}:{number}", file.path)));
        // A line that is left out replaces none.
        let sides = lines
            .iter()
            .map(|line| (if line.is_left_out() { Change::Updated } else { line.change }, line.text));
        let marked = diff::words(&Vec::from_iter(sides));
        let is_new_rule = file.change == Change::Added && file.path.starts_with("rules/") && file.is_layer();
        html! {
            section.file.new[file.change == Change::Added].rule[is_new_rule] {
                header {
                    h2 { (file.path) }
                    span { @if file.change == Change::Added { "new file" } @else { (variant_name(&file.change)) } }
                }
                div.diff id={ "lines-" (position) } data-live {
                    @for (line, marked) in lines.iter().zip(marked) {
                        @if let Some(marked) = marked {
                            (self.row(file, line, if is_new_rule { rule_part(line.text) } else { marked }))
                        }
                    }
                }
                @if self.review.asks_for_rule && self.is_pending() {
                    label.wording {
                        span { "None of your wordings reads as a rule. Type it here, or approve the quotations as they are." }
                        textarea name="rule" rows="2" placeholder="The rule, in one sentence" {
                            "\n" (self.terms.rule.as_deref().unwrap_or_default())
                        }
                    }
                }
                @if let Some(nearest) = &file.nearest {
                    footer {
                        "Nearest existing file: "
                        a href={ "/layers/" (encoded(&nearest.path)) } { (nearest.path) }
                        ", with " ((nearest.similarity * 100.0).round()) "% of their words in common"
                    }
                }
                @if let Some(proposed) = file.text.as_deref().filter(|_| self.is_pending() && file.is_layer()) {
                    (self.editor(file, proposed))
                }
            }
        }
    }

    pub fn facts(&self) -> Markup {
        let review = self.review;
        let before = review.prompt_tokens_before;
        let after = review.prompt_tokens_after.saturating_add_signed(self.outcome.more_tokens);
        html! {
            p.facts #size data-live {
                "Proposal " code { (review.id.short()) }
                @if !review.files.is_empty() && self.is_pending() {
                    " · The prompt has about " (counted(before, "token")) " now and " (number(after)) " after "
                    strong { (format!("({:+})", after as i64 - before as i64)) }
                }
            }
        }
    }

    fn actions(&self, address: &str) -> Markup {
        let review = self.review;
        let is_last_to_sign = review.purge || review.signatures + 1 >= review.needed;
        html! {
            div.actions.wait[self.follows_a_press] {
                input #reason name="reason" placeholder="Reason, for the record" aria-label="Reason" value=[&self.terms.reason];
                button #reject formaction={ (address) "/reject" } { "Reject " kbd { "r" } }
                button #approve .primary formaction={ (address) "/approve" } disabled[review.stale.is_some()] {
                    (if is_last_to_sign { "Approve " } else { "Sign " }) kbd { "a" }
                }
            }
        }
    }

    pub fn form(&self) -> Markup {
        let (review, terms) = (self.review, self.terms);
        let address = format!("/review/{}", review.id);
        html! {
            form #decision method="post" action={ (address) "/preview" } data-address=(address) autocomplete="off" {
                // Enter in a field presses the first button, which must not be one that decides.
                button hidden {}
                input #shown data-live type="hidden" name=(SHOWN) value=(form::terms_mark(terms));
                @if let Some(refusal) = &terms.refusal { input type="hidden" name=(WARNED) value=(refusal); }
                @if review.statement.is_some() { input type="hidden" name=(STATEMENT) value=(review.name()); }
                @if review.episodes.len() + review.restores > 0 { (episodes(review)) }
                @if !review.copies.is_empty() { (other_copies(&review.copies)) }
                @for (position, file) in review.files.iter().enumerate() { (self.file(position, file)) }
                (runs::weakened(&review.weakened))
                @if !review.patterns.is_empty() { (self.patterns()) }
                @if !self.is_pending() { (never_sent(terms)) }
                p.facts #discard data-live {
                    @if *terms != Unsent::default() {
                        "What you type and tick is kept until you decide. "
                        button.quiet formaction={ (address) "/discard" } { "Discard my changes" }
                    }
                }
                @if self.is_pending() { (self.actions(&address)) }
            }
        }
    }
}

/// For a proposal that has no editor any more.
fn never_sent(terms: &Unsent) -> Markup {
    let edits = terms.edits.iter().map(|(path, text)| (path.as_str(), text));
    let fields = [("the rule", &terms.rule), ("the reason", &terms.reason)];
    html! {
        @for (place, text) in edits.chain(fields.into_iter().filter_map(|(name, text)| Some((name, text.as_ref()?)))) {
            section.file {
                header { h2 { "What you typed for " (place) } span { "not written" } }
                div.row { span.text { (text) } }
            }
        }
    }
}

fn episodes(review: &Review) -> Markup {
    let is_erased = review.purge && review.state == ProposalState::Approved;
    html! {
        section.file {
            header {
                h2 { "Episodes" }
                span { (review.forgets) " to forget, " (review.restores) " to take in again" }
            }
            div.diff {
                @for gone in &review.episodes {
                    div.row.removed {
                        span.sign { "−" }
                        a.text href=[(!is_erased).then(|| format!("/episodes/{}", gone.id))] {
                            (gone.location.path) ":" (gone.location.line) " " (gone.excerpt)
                            @if gone.stays { " (stays as it is read now)" }
                        }
                    }
                }
            }
            @if review.forgets > review.episodes.len() {
                footer { "And " (number(review.forgets - review.episodes.len())) " more." }
            }
        }
    }
}

fn other_copies(copies: &[crate::OtherCopy]) -> Markup {
    html! {
        section.file {
            header {
                h2 { "Other copies, which would stay" }
                span { "Name those episodes too, or purge by text. Lines that you wrote are yours to edit." }
            }
            div.diff {
                @for copy in copies {
                    @let place = format!("{}:{} has the same {}", copy.path, copy.line, variant_name(&copy.shares));
                    div.row {
                        span.sign {}
                        @match copy.episode {
                            Some(id) => a.text href={ "/episodes/" (id) } { (place) },
                            None => span.text { (place) },
                        }
                    }
                }
            }
        }
    }
}
