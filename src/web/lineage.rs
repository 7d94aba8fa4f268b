//! From a line down to its episodes, and from an episode up to what it touched.
//!
//! No box has more than a screenful of children. The rest are bundled, and each bundle has an address.

use std::collections::{BTreeMap, HashMap};

use maud::{Markup, html};

use super::graph::{self, Node};
use super::layout::{self, encoded, lineage_of, minute};
use super::{Request, episode};
use crate::error::{ErrorKind, Result};
use crate::handle::Visit;
use crate::text::phrasing::{counted, said_in};
use crate::text::{markdown, prose};
use crate::{Id, Impact, Item, LayerLine, Link, Origin, Pattern, Source, Step, Trace};

/// Children of one box, on one page.
const PAGE: usize = 12;
/// Episodes under each step, where several steps have some.
const PER_STEP: usize = 3;
/// The lengths of "2026", "2026-04", "2026-04-06" and "2026-04-06 12".
const PERIODS: [usize; 4] = [4, 7, 10, 13];

fn episode(source: &Source) -> Node {
    let notes = [
        (source.says, " · says"),
        (source.origin == Origin::Operator, " · operator"),
        (source.link == Link::Inferred, " · inferred"),
        (source.forgotten, " · forgotten"),
    ];
    let label = minute(&source.ts)
        + &notes.iter().filter(|(holds, _)| *holds).map(|(_, note)| *note).collect::<String>();
    Node {
        inferred: source.link == Link::Inferred,
        ..Node::new(
            "episode",
            label,
            &format!("“{}”", source.quote),
            episode::address(source.id, &source.quote),
        )
    }
}

/// One page of `nodes`, with a box that leads to the next.
fn paged(mut nodes: Vec<Node>, from: usize, address: &str) -> Vec<Node> {
    nodes.drain(..from.min(nodes.len()));
    if nodes.len() > PAGE + 1 {
        let more = nodes.split_off(PAGE).len();
        nodes.push(Node::new(
            "bundle",
            format!("{more} more"),
            "Show the next ones",
            format!("{address}&from={}", from + PAGE),
        ));
    }
    nodes
}

/// Many episodes as one bundle for each period: the shortest kind of which a page holds them all.
fn by_period(sources: &[&Source], reference: &str) -> Option<Vec<Node>> {
    let grouped = |length: usize| {
        let mut periods = BTreeMap::<String, Vec<&Source>>::new();
        sources.iter().for_each(|source| {
            periods.entry(minute(&source.ts).chars().take(length).collect()).or_default().push(source)
        });
        periods
    };
    let periods =
        PERIODS.into_iter().rev().map(grouped).find(|periods| (2..=2 * PAGE + 7).contains(&periods.len()))?;
    let bundle = |(period, members): (String, Vec<&Source>)| match members.as_slice() {
        [only] => episode(only),
        _ => {
            let label = format!("{period} · {}", counted(members.len(), "episode"));
            let address = format!("{}&when={}", lineage_of(reference), encoded(&period));
            Node { kind: "bundle", label, address, ..episode(members[0]) }
        }
    };
    Some(periods.into_iter().map(bundle).collect())
}

struct Descent<'a> {
    trace: &'a Trace,
    /// By step: those of the period that is shown.
    sources: Vec<Vec<&'a Source>>,
    /// The patterns on the way, as the home's run has them.
    today: &'a HashMap<Id, Item<Pattern>>,
    when: &'a str,
    from: usize,
}

impl Descent<'_> {
    /// The steps at `depth` that follow position `start`, up to the next one above that depth.
    fn steps(&self, start: usize, depth: usize) -> Vec<Node> {
        let below =
            self.trace.steps.iter().enumerate().skip(start).take_while(|(_, step)| step.depth >= depth);
        below.filter(|(_, step)| step.depth == depth).map(|(at, step)| self.step(at, step)).collect()
    }

    /// Counts the episodes under the step `at`, in the way that a layer's page does for a line.
    fn count(&self, at: usize) -> Option<String> {
        let steps = &self.trace.steps;
        let end = at + 1 + steps[at + 1..].iter().take_while(|below| below.depth > steps[at].depth).count();
        let sources = self.trace.episodes.iter().filter(|source| (at..end).contains(&source.step));
        let linked = sources.filter(|source| source.link == Link::Recorded || source.step == at);
        linked.clone().any(|source| source.link == Link::Recorded).then(|| layout::count(linked))
    }

    /// A line cites a pattern as it was then. Its link leads to today's, so the box also says how that differs.
    fn pattern_label(&self, at: usize, step: &Step) -> String {
        let label = self.count(at).map_or(step.kind.clone(), |count| format!("{} · {count}", step.kind));
        match (step.version, step.name.parse().ok().and_then(|key| self.today.get(&key))) {
            (None, _) => label,
            (Some(_), None) => format!("{label}\nnot in the home's run today"),
            (Some(version), Some(today)) => {
                let count = said_in(today.said, today.support);
                let is_same = label.ends_with(&count);
                match (is_same, version == today.id()) {
                    (true, _) => label,
                    (false, true) => format!("{label}\nin its own words: {count}"),
                    (false, false) => format!("{label}\ntoday: {count}"),
                }
            }
        }
    }

    fn step(&self, at: usize, step: &Step) -> Node {
        let sources = &self.sources[at];
        let followed = step.version.map_or(step.name.clone(), |version| version.to_string());
        let address = lineage_of(&followed);
        let mut node = if step.kind != "line" {
            Node::new("pattern", self.pattern_label(at, step), &step.text, lineage_of(&step.name))
        } else if step.is_gone {
            let path = step.name.rsplit_once(':').map_or("", |(path, _)| path);
            let label = format!("{path}\nno longer has this line");
            Node { label, address: format!("/layers/{}", encoded(path)), ..line_node(&step.name, &step.text) }
        } else {
            let label = self.count(at).map_or(step.name.clone(), |count| format!("{}\n{count}", step.name));
            Node { label, ..line_node(&step.name, &step.text) }
        };
        node.children =
            paged(self.steps(at + 1, step.depth + 1), if self.is_root(at) { self.from } else { 0 }, &address);
        let episodes = || sources.iter().map(|source| episode(source));
        let is_alone = self.sources.iter().filter(|sources| !sources.is_empty()).count() == 1;
        if is_alone {
            let bundles = (sources.len() > PAGE + 1).then(|| by_period(sources, &followed)).flatten();
            node.children.extend(bundles.unwrap_or_else(|| {
                paged(episodes().collect(), self.from, &format!("{address}&when={}", encoded(self.when)))
            }));
        } else if sources.len() > PER_STEP + 1 {
            node.children.extend(episodes().take(PER_STEP));
            node.children.push(Node::new(
                "bundle",
                format!("{} more", sources.len() - PER_STEP),
                "Show all the episodes of this pattern",
                address,
            ));
        } else {
            node.children.extend(episodes());
        }
        node
    }

    fn is_root(&self, at: usize) -> bool {
        at == 0 && self.trace.steps.iter().skip(1).all(|step| step.depth > 0)
    }
}

/// `place` is `FILE:LINE`.
fn line_node(place: &str, text: &str) -> Node {
    Node::new(
        "line",
        place.to_owned(),
        &markdown::plain(prose::list_item(text).unwrap_or(text)),
        lineage_of(place),
    )
}

fn down(trace: &Trace, today: &HashMap<Id, Item<Pattern>>, reference: &str, request: &Request) -> Node {
    let when = request.get("when").unwrap_or_default();
    let from = request.start();
    let mut sources = vec![Vec::new(); trace.steps.len()];
    trace
        .episodes
        .iter()
        .filter(|source| minute(&source.ts).starts_with(when))
        .for_each(|source| sources[source.step].push(source));
    let mut roots = Descent { trace, sources, today, when, from }.steps(0, 0);
    match roots.len() {
        1 => roots.remove(0),
        _ => Node {
            children: paged(roots, from, &lineage_of(reference)),
            ..Node::new("line", "file".to_owned(), reference, lineage_of(reference))
        },
    }
}

/// `root` with the patterns that it supports and the lines that rest on them.
fn up(mut root: Node, impact: &Impact, is_episode: bool) -> Node {
    let line = |line: &LayerLine| line_node(&format!("{}:{}", line.path, line.line), &line.text);
    let patterns = if is_episode { impact.details.as_slice() } else { &[] };
    root.children = Vec::from_iter(patterns.iter().map(|pattern| Node {
        children: impact.lines.iter().filter(|line| line.patterns.contains(&pattern.id)).map(line).collect(),
        ..Node::new(
            "pattern",
            format!("pattern · {}", said_in(pattern.said, pattern.support)),
            &pattern.text,
            lineage_of(pattern.id),
        )
    }));
    root.children.extend(
        impact
            .lines
            .iter()
            .filter(|line| patterns.iter().all(|pattern| !line.patterns.contains(&pattern.id)))
            .map(line),
    );
    root.children.extend(impact.candidates.iter().filter(|_| is_episode).map(|key| {
        Node::new("bundle", "candidate".to_owned(), "Too few episodes say this yet", lineage_of(key))
    }));
    root
}

fn starting_points(home: &Visit) -> Result<Markup> {
    let files = home.layers()?;
    let lines = files.iter().rev().flat_map(|file| {
        file.text
            .lines()
            .enumerate()
            .filter(|(at, _)| file.sourced_lines.contains(at))
            .map(move |(at, text)| (file, at + 1, text))
    });
    let lines: Vec<_> = lines.collect();
    Ok(html! {
        @if lines.is_empty() {
            (layout::empty(
                "No approved line has sources yet",
                "Approve a skill or a rule, or start from a line under Layers or from one of the Patterns.",
            ))
        }
        table {
            @for (file, at, text) in lines {
                tr {
                    td {
                        a href=(lineage_of(format!("{}:{at}", file.path))) {
                            (markdown::plain(markdown::unlabelled(text)))
                        }
                    }
                    td.fate {
                        span.place { (file.path) ":" (at) }
                    }
                }
            }
        }
    })
}

fn both_ways(home: &Visit, reference: &str, request: &Request) -> Result<Markup> {
    let trace = home.trace(reference)?;
    let impact = match home.impact(reference) {
        Err(error) if error.kind() == ErrorKind::Invalid => Impact::default(),
        other => other?,
    };
    let today =
        home.patterns_today(&Vec::from_iter(trace.steps.iter().filter_map(|step| step.name.parse().ok())))?;
    let start = trace.steps.first().filter(|step| step.kind == "episode").and(trace.episodes.first());
    let root = || start.map_or_else(|| down(&trace, &today, reference, request), episode);
    let touched = up(root(), &impact, start.is_some());
    Ok(html! {
        @if start.is_none() {
            h2 { "Where it comes from" }
            @for decided in &trace.decisions {
                p.facts {
                    (layout::decision(decided))
                    " · "
                    a href={ "/review/" (decided.proposal) } { (decided.title) }
                }
            }
            @if let Some(when) = request.get("when") {
                p.facts {
                    "Only the episodes of "
                    (when)
                    ". "
                    a href=(lineage_of(reference)) { "Show all" }
                }
            }
            (graph::draw("Where it comes from", &root()))
            @if trace.episodes.is_empty() {
                p { "No episode is linked to this, and none is close enough to guess." }
            }
            (graph::legend())
        }
        @if start.is_some() || !touched.children.is_empty() {
            h2 { (if start.is_some() { "What it touched" } else { "What rests on it" }) }
            (graph::draw("What rests on it", &touched))
            @if touched.children.is_empty() {
                p { "It supports no pattern. Its own page says what became of each sentence." }
            }
        }
    })
}

pub(super) fn page(home: &Visit, request: &Request) -> Result<Markup> {
    let reference = request.get("ref");
    let content = html! {
        h1 { "Lineage" }
        (layout::filters("/lineage", html! {
            label.wide {
                "A line, a pattern or an episode"
                input name="ref" value=[reference] placeholder="rules/name.md:3, or an id";
            }
            button { "Draw" }
        }))
        (reference
            .map_or_else(
                || starting_points(home),
                |reference| both_ways(home, reference, request),
            )?)
    };
    Ok(layout::page("Lineage", reference.unwrap_or("Lineage"), content))
}
