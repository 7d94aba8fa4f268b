//! Traces, blame, impact, why and search results.

use super::gate::decision_line;
use crate::cli::page::{Page, bold, cyan, dim, green, say, yellow};
use crate::handle::STDIN;
use crate::text::phrasing::{abridge, counted, said_in, variant_name as name};
use crate::{Author, Blame, BlamedLine, Hit, Impact, Link, Origin, Source, SourceState, Trace, Why};

/// Episodes shown under each step of a trace that has several.
const SOURCES_PER_STEP: usize = 3;

fn authorship(author: Author) -> &'static str {
    match author {
        Author::Imported => "imported",
        Author::Hand => "edited by hand",
        Author::Operator => "written by the operator",
        Author::Quoted => "quoted",
        Author::Worded => "worded by a chat model",
    }
}

pub(in crate::cli) fn trace(page: &mut Page, trace: &Trace) {
    let mut sources = vec![Vec::new(); trace.steps.len()];
    trace.episodes.iter().for_each(|source| sources[source.step].push(source));
    let limit = if sources.iter().filter(|sources| !sources.is_empty()).count() > 1 {
        SOURCES_PER_STEP
    } else {
        usize::MAX
    };
    for (step, sources) in trace.steps.iter().zip(sources) {
        let indent = "  ".repeat(step.depth);
        let inner = "  ".repeat(step.depth + 1);
        let label = if step.kind == "line" {
            step.name.clone()
        } else {
            format!("{} {}", step.kind, &step.name[..step.name.len().min(12)])
        };
        let notes: Vec<_> = step
            .author
            .map(|author| authorship(author).to_owned())
            .into_iter()
            .chain(step.since.map(|day| format!("there since {day}")))
            .chain(step.support.map(|support| said_in(step.said, support)))
            .collect();
        say!(
            page,
            &indent,
            bold(label),
            "  ",
            &step.text,
            dim(if notes.is_empty() { String::new() } else { format!("  ({})", notes.join(", ")) })
        );
        trace
            .decisions
            .iter()
            .filter(|decided| step.decisions.contains(&decided.id))
            .for_each(|decided| decision_line(page, &inner, decided));
        sources.iter().take(limit).for_each(|episode| source(page, &inner, episode));
        if sources.is_empty() && !step.author.is_none_or(Author::passes_gate) && !trace.episodes.is_empty() {
            say!(page, &inner, dim("no episode is close"));
        }
        if sources.len() > limit {
            say!(page, &inner, dim(format!("and {} more", sources.len() - limit)));
        }
    }
    if trace.episodes.is_empty() {
        say!(page, "No episode is linked to this, and none is close enough to guess.");
    }
}

fn source(page: &mut Page, indent: &str, source: &Source) {
    let state = match source.source {
        _ if source.forgotten => "  forgotten; it no longer counts",
        SourceState::Intact => "",
        SourceState::Shared => "  from the provenance folder",
        SourceState::Changed => "  the source has changed since; the store keeps the episode",
        SourceState::Missing if source.path == STDIN => "",
        SourceState::Missing => "  the source file is gone; the store keeps the episode",
    };
    let guess = if source.link == Link::Inferred {
        format!("  inferred, score {:.2}", source.score)
    } else {
        String::new()
    };
    let speaker = if source.origin == Origin::Operator { "the operator: " } else { "" };
    say!(
        page,
        indent,
        cyan(format!("{}:{}", source.path, source.line)),
        dim(format!("  {}  episode {}", source.ts, source.id.short())),
        if source.says { green("  says") } else { dim("  same subject") },
        yellow(guess),
        yellow(state)
    );
    source
        .prompted_by
        .iter()
        .for_each(|own| say!(page, indent, dim(format!("  the agent: {}", abridge(own, 160)))));
    if source.source == SourceState::Shared && source.quote.is_empty() {
        return say!(page, indent, dim("  the quotation was not shared"));
    }
    say!(page, indent, "  ", speaker, "“", &source.quote, "”");
    if let Some(context) = &source.context {
        say!(page, indent, dim(format!("  in answer to (external): {context}")));
    }
}

pub(in crate::cli) fn blame(page: &mut Page, blame: &Blame) {
    let has_sources = |line: &BlamedLine| line.support > 0 || !line.patterns.is_empty();
    let count = |line| if has_sources(line) { said_in(line.said, line.support) } else { String::new() };
    let counts: Vec<String> = blame.lines.iter().map(count).collect();
    let width = counts.iter().map(String::len).fold("episodes".len(), usize::max);
    say!(page, dim(format!("decision      decided     author    {:<width$}  line", "episodes")));
    for (line, count) in blame.lines.iter().zip(counts) {
        let (id, day) = line
            .decision
            .as_ref()
            .map_or((String::new(), ""), |decided| (decided.id.short(), &decided.time[..10]));
        say!(
            page,
            dim(format!("{id:<14}{day:<12}{:<10}", name(&line.author))),
            format!("{count:<width$}"),
            dim(format!("{:>6}  ", line.line)),
            &line.text
        );
    }
}

pub(in crate::cli) fn impact(page: &mut Page, impact: &Impact) {
    if !impact.details.is_empty() {
        say!(page, bold(counted(impact.details.len(), "pattern")));
        impact.details.iter().for_each(|pattern| super::brief(page, pattern));
    }
    if !impact.files.is_empty() {
        say!(page, bold(counted(impact.files.len(), "file")), ": ", impact.files.join(", "));
    }
    impact.lines.iter().for_each(|line| {
        say!(page, "  ", cyan(format!("{}:{}", line.path, line.line)), "  ", abridge(&line.text, 200))
    });
    if impact.patterns.is_empty() && impact.files.is_empty() {
        let touched = if impact.uptake.is_empty() {
            "It has touched no pattern and no file."
        } else {
            "No other line was drawn from it."
        };
        say!(page, touched);
    }
    if !impact.uptake.is_empty() {
        say!(page, bold("In the agent's own text"), dim("; episodes that have two of a line's phrases"));
    }
    impact
        .uptake
        .iter()
        .for_each(|line| super::uptake::line(page, (&line.path, line.line, &line.text), &line.uptake));
    if !impact.candidates.is_empty() {
        say!(
            page,
            dim(format!(
                "It also supports {} without enough support yet.",
                counted(impact.candidates.len(), "candidate")
            ))
        );
    }
}

pub(in crate::cli) fn why(page: &mut Page, why: &Why) {
    say!(
        page,
        bold(format!("episode {}", why.id.short())),
        "  ",
        cyan(format!("{}:{}", why.location.path, why.location.line)),
        "  ",
        &why.ts
    );
    let score = why.score.map_or(String::new(), |score| format!(" (score {score:.2})"));
    say!(page, bold(why.class.map_or("no class", |class| class.name())), ": ", &why.reason, score);
    why.outdated.iter().for_each(|note| say!(page, yellow("note: "), note));
    for passage in &why.passages {
        say!(
            page,
            if passage.kept { green("  kept     ") } else { dim("  dropped  ") },
            abridge(&passage.text, 240)
        );
        passage.rule.iter().for_each(|rule| say!(page, dim(format!("           {rule}"))));
        for (verb, row) in [("supports", &passage.supports), ("nearly matched", &passage.nearest)] {
            let Some(row) = row else { continue };
            let cosine = if row.cosine < 1.0 { format!(", cosine {:.2}", row.cosine) } else { String::new() };
            let count = said_in(row.said, row.support);
            let what = format!("{verb} {} {} ({count}{cosine}): ", row.kind, row.id.short());
            say!(page, "           ", cyan(what), &row.note);
            if row.text != passage.text {
                say!(page, dim(format!("             {}", abridge(&row.text, 200))));
            }
        }
    }
}

fn speaker_name(speaker: Origin) -> &'static str {
    match speaker {
        Origin::Operator => "by the operator",
        Origin::Own => "by the agent",
        Origin::External => "from outside",
    }
}

pub(in crate::cli) fn hits(page: &mut Page, hits: &[Hit]) {
    if hits.is_empty() {
        say!(page, "Nothing is close, in meaning or in words.");
    }
    for hit in hits {
        let place =
            hit.path.as_ref().zip(hit.line).map_or(String::new(), |(path, line)| format!("{path}:{line}"));
        let id = hit.id.map_or(String::new(), |id| format!(" {}", id.short()));
        say!(
            page,
            dim(format!("{:.2} ", hit.score)),
            bold(name(&hit.kind)),
            id,
            " ",
            cyan(place),
            hit.speaker.map_or(String::new(), |speaker| format!(" {}", speaker_name(speaker))),
            dim(hit.class.as_ref().map_or(String::new(), |class| format!(" {class}")))
        );
        say!(page, "     ", abridge(&hit.text, 240));
    }
}
