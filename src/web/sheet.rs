//! One proposal, drawn as the form that decides it.

use maud::{Markup, html};

use super::diff;
use super::layout::{encoded, number, tag};
use crate::text::phrasing::{self, counted, said_in, variant_name};
use crate::{Change, FileChange, PatternChange, ProposalState, Review};

pub(super) const EDIT_FIELD: &str = "edit:";
/// Holds the last refusal that the person was shown. A warning stops an approval only once.
pub(super) const WARNED_FIELD: &str = "warned";

/// The fields of a decision's form.
pub(super) type Form = [(String, String)];

pub(super) fn field<'a>(form: &'a Form, name: &str) -> Option<&'a str> {
    form.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
}

/// What the page's lines are drawn with.
pub(super) struct Sheet<'a> {
    pub review: &'a Review,
    pub selected: Option<&'a str>,
    pub form: &'a Form,
}

impl Sheet<'_> {
    /// A line that has evidence, and can be selected and left out.
    fn choosable(&self, name: &str, text: Markup, support: &str) -> Markup {
        let left_out = self.form.iter().any(|(field, value)| field == "except" && value == name);
        html! {
            a.text
                .line
                href={ "/review/" (self.review.id) "?line=" (encoded(name)) "#evidence" }
                data-line=(name)
                aria-current=[(self.selected == Some(name)).then_some("true")]
            { (text) }
            span.support { (support) }
            @if self.review.state == ProposalState::Pending {
                label.leave {
                    input type="checkbox" name="except" value=(name) checked[left_out];
                    span { "leave out" }
                }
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
                        (self.choosable(&pattern.id.to_string(), text, &pattern.count()))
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
        let is_selected = |pattern: &PatternChange| self.selected == Some(&pattern.id.to_string());
        html! {
            section.file {
                header {
                    h2 { "knowledge.json" }
                    span { "never in the prompt; skills and rules are drafted from it" }
                }
                @for group in self.review.patterns.chunk_by(|a, b| a.group == b.group) {
                    @if let Some(name) = &group[0].group {
                        details.group open[group.iter().any(is_selected)] {
                            summary { (counted(group.len(), "pattern")) " " (name) }
                            (self.pattern_rows(group))
                        }
                    } @else { (self.pattern_rows(group)) }
                }
            }
        }
    }

    fn file(&self, file: &FileChange) -> Markup {
        let marked =
            diff::words(&file.lines.iter().map(|line| (line.change, line.text.as_str())).collect::<Vec<_>>());
        let editor = format!("{EDIT_FIELD}{}", file.path);
        let is_editable = self.review.state == ProposalState::Pending && file.is_layer();
        html! {
            section.file.new[file.change == Change::Added] {
                header {
                    h2 { (file.path) }
                    span {
                        (if file.change == Change::Added {
                            "new file".to_owned()
                        } else {
                            variant_name(&file.change)
                        })
                    }
                }
                div.diff {
                    @for (line, text) in {
                        file.lines
                            .iter()
                            .zip(marked)
                            .filter_map(|(line, text)| Some((line, text?)))
                    } {
                        div.row.(variant_name(&line.change)).frame[line.support == 0] {
                            span.number {
                                @if let Some(number) = line.line { (number) }
                            }
                            span.sign { (diff::sign(line.change)) }
                            @match line.line.filter(|_| line.support > 0) {
                                Some(number) => (self.choosable(
                                    &format!("{}:{number}", file.path),
                                    text,
                                    &said_in(line.said, line.support),
                                )),
                                None => span.text { (text) },
                            }
                        }
                        @if line.loosens {
                            p.conflict { "This may loosen its clause." }
                        }
                        @for other in &line.conflicts {
                            p.conflict { "Conflicts with " (other) }
                        }
                    }
                }
                @if let Some(nearest) = &file.nearest {
                    footer {
                        "Nearest existing file: "
                        a href={ "/layers/" (encoded(&nearest.path)) } { (nearest.path) }
                        ", with "
                        ((nearest.similarity * 100.0).round())
                        "% of their words in common"
                    }
                }
                @if let Some(proposed) = file.text.as_deref().filter(|_| is_editable) {
                    @let typed = field(self.form, &editor).map(phrasing::normalize);
                    details.editor open[typed.as_deref().is_some_and(|typed| typed != proposed)] {
                        summary {
                            "Edit the text "
                            kbd { "e" }
                        }
                        // A browser drops the first line end in a text area.
                        textarea
                            name=(editor)
                            rows=((file.lines.len() + 3).min(24))
                            aria-label={ "Text of " (file.path) }
                        { "\n" (typed.as_deref().unwrap_or(proposed)) }
                    }
                }
            }
        }
    }

    pub fn proposal(&self) -> Markup {
        let review = self.review;
        let before = review.prompt_tokens_before;
        let after = review.prompt_tokens_after;
        let address = format!("/review/{}", review.id);
        html! {
            h1 {
                @if review.title.is_empty() { "A proposal" } @else { (review.title) }
                @if review.state != ProposalState::Pending { " " (tag(&variant_name(&review.state))) }
            }
            p.facts {
                "Proposal "
                code { (review.id.short()) }
                @if !review.files.is_empty() && review.state == ProposalState::Pending {
                    " · The prompt has about "
                    (counted(before, "token"))
                    " now and "
                    (number(after))
                    " after "
                    strong { (format!("({:+})", after as i64 - before as i64)) }
                }
            }
            @if let Some(reason) = &review.stale {
                p.notice.bad {
                    strong { "Stale: " }
                    (reason)
                    ". Reject it, and run its command again for a fresh one."
                }
            }
            @if review.purge {
                p.notice.bad {
                    strong { "A purge cannot be undone. " }
                    "It leaves the logs alone: the lines named below are yours to clean."
                }
            }
            @for warning in &review.warnings {
                p.notice.warn { (warning) }
            }
            // Enter in the reason rejects, since that is the form's first button.
            form #decision method="post" action={ (address) "/reject" } {
                @if review.episodes.len() + review.restores > 0 {
                    section.file {
                        header {
                            h2 { "Episodes" }
                            span { (review.forgets) " to forget, " (review.restores) " to take in again" }
                        }
                        div.diff {
                            @for gone in &review.episodes {
                                div.row.removed {
                                    span.sign { "−" }
                                    a.text href={ "/episodes/" (gone.id) } {
                                        (gone.location.path)
                                        ":"
                                        (gone.location.line)
                                        " "
                                        (gone.excerpt)
                                        @if gone.stays { " (stays as it is read now)" }
                                    }
                                }
                            }
                        }
                    }
                }
                @if !review.copies.is_empty() { (other_copies(&review.copies)) }
                @for file in &review.files { (self.file(file)) }
                @if review.asks_for_rule && review.state == ProposalState::Pending {
                    // A text area, because Enter in a field of one line would reject the proposal.
                    label.file.editor {
                        span { "None of your wordings reads as a rule. Type it here, or approve the quotations as they are." }
                        textarea name="rule" rows="2" { (field(self.form, "rule").unwrap_or_default()) }
                    }
                }
                (super::runs::weakened(&review.weakened))
                @if !review.patterns.is_empty() { (self.patterns()) }
                @if let Some(warned) = field(self.form, WARNED_FIELD) {
                    input type="hidden" name=(WARNED_FIELD) value=(warned);
                }
                @if review.state == ProposalState::Pending {
                    div.actions {
                        input
                            #reason
                            name="reason"
                            placeholder="Reason, for the record"
                            aria-label="Reason"
                            autocomplete="off"
                            value=[field(self.form, "reason")];
                        button #reject {
                            "Reject "
                            kbd { "r" }
                        }
                        button
                            #approve
                            .primary
                            formaction={ (address) "/approve" }
                            disabled[review.stale.is_some()]
                        {
                            "Approve "
                            kbd { "a" }
                        }
                    }
                }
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
                    @let place = format!("{}:{} has the same {}", copy.path, copy.line, crate::text::phrasing::variant_name(&copy.shares));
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
