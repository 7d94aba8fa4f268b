//! The queue, one proposal with its evidence, and the decision on it.

use maud::{Markup, html};

use super::layout::{self, encoded, lineage_of, number, tag};
use super::{Request, diff, episode};
use crate::error::{Error, Result};
use crate::gate::{Approval, Decided, decide};
use crate::handle::Stillhouse;
use crate::handle::look::{self, Pending};
use crate::handle::review::{self, Change, FileChange, ProposalState, Review};
use crate::home::Home;
use crate::home::knowledge_file::Row;
use crate::home::layers::Layer;
use crate::home::text::{self, counted, duration, variant_name};
use crate::lineage::trace::Tracer;
use crate::record::Ref;

const SHOWN_QUOTATIONS: usize = 12;
const EDIT_FIELD: &str = "edit:";

/// The fields of a decision's form.
type Form = [(String, String)];

fn field<'a>(form: &'a Form, name: &str) -> Option<&'a str> {
    form.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
}

pub(super) fn decide(house: &Stillhouse, id: &str, verdict: &str, form: &Form) -> Result<Decided> {
    let reason = field(form, "reason").map(str::trim).filter(|reason| !reason.is_empty());
    match verdict {
        "approve" => {}
        "reject" => return house.reject(id, reason),
        _ => return Err(Error::not_found("a decision is `approve` or `reject`")),
    }
    let except = form.iter().filter(|(name, _)| name == "except").map(|(_, value)| value.clone()).collect();
    let mut terms = Approval { reason: reason.map(str::to_owned), except, ..Approval::default() };
    for file in house.review(id)?.files {
        let (Some(proposed), Some(typed)) = (file.text, field(form, &format!("{EDIT_FIELD}{}", file.path)))
        else {
            continue;
        };
        let typed = text::normalize(typed);
        if !typed.lines().eq(layout::html(maud::PreEscaped(proposed.clone())).0.lines()) {
            // The editor shows every proposed line, those that are ticked to be left out too.
            let is_left_out = |line: &&str| {
                proposed
                    .lines()
                    .zip(1..)
                    .any(|(own, at)| own == *line && terms.except.contains(&format!("{}:{at}", file.path)))
            };
            let kept =
                typed.lines().filter(|line| !is_left_out(line)).flat_map(|line| [line, "\n"]).collect();
            terms.edits.insert(file.path, kept);
        }
    }
    house.approve(id, &terms)
}

/// The quotations behind `line` of a proposal, which is `FILE:LINE` or a pattern's key.
fn quotations(home: &Home, id: &str, line: &str) -> Result<Markup> {
    let (proposal, mut tracer) = (home.store.get(decide::named(&home.store, id)?)?, Tracer::new(home)?);
    for edit in &proposal.edits {
        if let Some(at) =
            line.strip_prefix(&format!("{}:", edit.path)).and_then(|number| number.parse::<usize>().ok())
        {
            tracer.line(&edit.path, edit.text(), &edit.lines, at.wrapping_sub(1), 0)?;
        }
    }
    if let Some(change) =
        proposal.changes().iter().find(|change| line.parse().is_ok_and(|key| change.key == key))
    {
        tracer
            .row(&Row::parse(change.after.as_deref().or(change.before.as_deref()).unwrap_or_default()), 0)?;
    }
    let trace = tracer.finish();
    let pattern = trace.steps.iter().find(|step| step.kind == "pattern");
    let mut days: Vec<_> = trace
        .episodes
        .iter()
        .map(|source| layout::minute(&source.ts).chars().take(10).collect::<String>())
        .collect();
    days.sort();
    days.dedup();
    Ok(html! {
        @if trace.episodes.is_empty() { (layout::empty("No quotation", "No episode is linked to this line.")) }
        @else { h2 { (counted(trace.episodes.len(), "quotation")) " from " (counted(days.len(), "day")) } }
        @for source in trace.episodes.iter().take(SHOWN_QUOTATIONS) { (episode::quotation(home, source)?) }
        @if let Some(pattern) = pattern { p { a href=(lineage_of(&pattern.name)) { "The whole lineage of its pattern" } } }
    })
}

pub(super) fn evidence(home: &Home, request: &Request) -> Result<Markup> {
    quotations(home, &request.path, request.get("line").unwrap_or_default())
}

/// What the page's lines are drawn with.
struct Sheet<'a> {
    review: &'a Review,
    selected: Option<&'a str>,
    form: &'a Form,
}

impl Sheet<'_> {
    /// A line that has evidence, and can be selected and left out.
    fn choosable(&self, name: &str, text: Markup, support: &str) -> Markup {
        let left_out = self.form.iter().any(|(field, value)| field == "except" && value == name);
        html! {
            a.text.line href={ "/review/" (self.review.id) "?line=" (encoded(name)) "#evidence" } data-line=(name) aria-current=[(self.selected == Some(name)).then_some("true")] { (text) }
            span.support title="Episodes that support it" { (support) }
            @if self.review.state == ProposalState::Pending { label.leave { input type="checkbox" name="except" value=(name) checked[left_out]; span { "leave out" } } }
        }
    }

    fn patterns(&self) -> Markup {
        html! {
            section.file { header { h2 { "knowledge.json" } span { "never in the prompt; skills and rules are drafted from it" } }
                div.diff { @for pattern in &self.review.patterns {
                    div.row.(variant_name(&pattern.change)) {
                        span.sign { (diff::sign(pattern.change)) }
                        @let support = match pattern.change {
                            Change::Added => format!("×{}", pattern.support),
                            _ => format!("×{}→{}", pattern.support_before, pattern.support),
                        };
                        (self.choosable(&pattern.id.to_string(), html! { (pattern.text) @if pattern.category == "constitutional" { " " (tag("constitutional")) } }, &support))
                    }
                    @for earlier in &pattern.conflicts { p.conflict { "Conflicts with the earlier: " (earlier) } }
                } }
            }
        }
    }

    fn file(&self, file: &FileChange) -> Markup {
        let marked =
            diff::words(&file.lines.iter().map(|line| (line.change, line.text.as_str())).collect::<Vec<_>>());
        let (editor, is_editable) = (
            format!("{EDIT_FIELD}{}", file.path),
            self.review.state == ProposalState::Pending && Layer::of(&file.path).is_some(),
        );
        html! {
            section.file.new[file.change == Change::Added] {
                header { h2 { (file.path) } span { (if file.change == Change::Added { "new file".to_owned() } else { variant_name(&file.change) }) } }
                div.diff { @for (line, text) in file.lines.iter().zip(marked).filter_map(|(line, text)| Some((line, text?))) {
                    div.row.(variant_name(&line.change)).frame[line.support == 0] {
                        span.number { @if let Some(number) = line.line { (number) } }
                        span.sign { (diff::sign(line.change)) }
                        @match line.line.filter(|_| line.support > 0) {
                            Some(number) => (self.choosable(&format!("{}:{number}", file.path), text, &format!("×{}", line.support))),
                            None => span.text { (text) },
                        }
                    }
                    @for other in &line.conflicts { p.conflict { "Conflicts with " (other) } }
                } }
                @if let Some(nearest) = &file.nearest {
                    footer { "Nearest existing file: " a href={ "/layers/" (encoded(&nearest.path)) } { (nearest.path) } ", with " ((nearest.similarity * 100.0).round()) "% of their words in common" }
                }
                @if let Some(proposed) = file.text.as_deref().filter(|_| is_editable) {
                    @let typed = field(self.form, &editor).map(text::normalize);
                    details.editor open[typed.as_deref().is_some_and(|typed| typed != proposed)] {
                        summary { "Edit the text " kbd { "e" } }
                        // A browser drops the first line end in a text area.
                        textarea name=(editor) rows=((file.lines.len() + 3).min(24)) aria-label={ "Text of " (file.path) } { "\n" (typed.as_deref().unwrap_or(proposed)) }
                    }
                }
            }
        }
    }

    fn proposal(&self) -> Markup {
        let review = self.review;
        let (before, after, address) =
            (review.prompt_tokens_before, review.prompt_tokens_after, format!("/review/{}", review.id));
        html! {
            h1 { @if review.title.is_empty() { "A proposal" } @else { (review.title) } @if review.state != ProposalState::Pending { " " (tag(&variant_name(&review.state))) } }
            p.facts {
                "Proposal " code { (review.id.short()) }
                @if !review.files.is_empty() && review.state == ProposalState::Pending {
                    " · The prompt has about " (counted(before, "token")) " now and " (number(after)) " after " strong { (format!("({:+})", after as i64 - before as i64)) }
                }
            }
            @if let Some(reason) = &review.stale { p.notice.bad { strong { "Stale: " } (reason) ". Reject it, and run its command again for a fresh one." } }
            @if review.purge { p.notice.bad { strong { "A purge cannot be undone. " } "It leaves the logs alone: the lines named below are yours to clean." } }
            @for warning in &review.warnings { p.notice.warn { (warning) } }
            // Enter in the reason rejects, since that is the form's first button.
            form #decision method="post" action={ (address) "/reject" } {
                @if review.forgets + review.restores > 0 { section.file {
                    header { h2 { "Episodes" } span { (review.forgets) " to forget, " (review.restores) " to take in again" } }
                    div.diff { @for gone in &review.episodes { div.row.removed { span.sign { "−" } a.text href={ "/episodes/" (gone.id) } { (gone.location.path) ":" (gone.location.line) " " (gone.excerpt) } } } }
                } }
                @for file in &review.files { (self.file(file)) }
                (super::runs::weakened(&review.weakened))
                @if !review.patterns.is_empty() { (self.patterns()) }
                @if review.state == ProposalState::Pending {
                    div.actions {
                        input #reason name="reason" placeholder="Reason, for the record" aria-label="Reason" autocomplete="off" value=[field(self.form, "reason")];
                        button #reject { "Reject " kbd { "r" } }
                        button #approve .primary formaction={ (address) "/approve" } disabled[review.stale.is_some()] { "Approve " kbd { "a" } }
                    }
                }
            }
        }
    }
}

fn queue(pending: &[Pending], current: &Review) -> Markup {
    html! {
        aside.queue aria-label="Queue" {
            h2 { (counted(pending.len(), "proposal")) " waiting" }
            ol { @for waiting in pending { li { a href={ "/review/" (waiting.id) } aria-current=[(waiting.id == current.id).then_some("true")] {
                (waiting.title)
                small { (waiting.command) " · " (duration(waiting.waiting_seconds)) @if waiting.stale.is_some() { " " (tag("stale")) } }
            } } } }
            p.keys { kbd { "j" } kbd { "k" } " lines" br; kbd { "x" } " leave out" br; kbd { "n" } kbd { "p" } " proposals" }
        }
    }
}

/// The proposal `id`, or with none the best that waits.
fn desk(home: &Home, id: &str, line: Option<&str>, form: &Form, notice: Markup) -> Result<Markup> {
    let mut pending = look::pending(&home.store)?;
    pending.sort_by_key(|waiting| waiting.stale.is_some());
    let Some(id) = Some(id.to_owned())
        .filter(|id| !id.is_empty())
        .or(pending.first().map(|waiting| waiting.id.to_string()))
    else {
        let next_step = "`stillhouse distill` proposes knowledge from new episodes. Once that is approved, `stillhouse insight` and `stillhouse rules-distill` propose skills and rules.";
        return Ok(layout::page(
            "Review",
            "Review",
            html! { div.alone { (notice) (layout::empty("Nothing waits for a decision", next_step)) } },
        ));
    };
    let review = review::review(home, &id)?;
    let cited = review.files.iter().find_map(|file| {
        Some(format!("{}:{}", file.path, file.lines.iter().find(|line| line.support > 0)?.line?))
    });
    let selected =
        line.map(str::to_owned).or(cited).or(review.patterns.first().map(|pattern| pattern.id.to_string()));
    let content = html! {
        (queue(&pending, &review))
        div.proposal { (notice) (Sheet { review: &review, selected: selected.as_deref(), form }.proposal()) }
        aside #evidence aria-label="Evidence" aria-live="polite" data-source={ "/evidence/" (review.id) } { @if let Some(line) = &selected { (quotations(home, &id, line)?) } }
    };
    Ok(layout::page("Review", &review.title, content))
}

pub(super) fn page(home: &Home, request: &Request) -> Result<Markup> {
    let last = request
        .get("decided")
        .and_then(|id| id.parse().ok())
        .map(|id| home.store.get_intact(Ref::assume(id)))
        .transpose()?
        .flatten();
    let notice = html! { @if let Some(decided) = last.as_ref().map(Decided::of) {
        p.notice.good role="status" { strong { (if decided.approved { "Approved: " } else { "Rejected: " }) } (decided.title) ". To take it back: " code { "stillhouse revert " (decided.id.short()) } }
    } };
    desk(home, &request.path, request.get("line"), &[], notice)
}

pub(super) fn refused(home: &Home, id: &str, form: &Form, error: &Error) -> Result<Markup> {
    desk(home, id, None, form, layout::problem(error))
}
