//! Each command: one call on the handle, and its result on the screen.

use std::path::PathBuf;

use clap::CommandFactory;
use console::style;
use serde_json::json;

use super::args::{Cli, Command, HomeCommand};
use super::page::{Page, bold, say};
use super::trouble::{report_failures, report_skips};
use super::{Exit, Front, ask, learn, setup, show};
use crate::error::{Error, Result};
use crate::handle::PATTERNS;
use crate::text::phrasing::counted;
use crate::{
    Approval, DistillOptions, Distilled, DraftKind, DraftOptions, EpisodesOptions, ExportOptions,
    ForgetOptions, Id, IngestOptions, InitOptions, Pattern, Rejection, ReplayOptions, ReprocessOptions,
    SearchOptions, ShareOptions, Stillhouse,
};

fn check(passed: bool) -> Exit {
    if passed { Exit::Success } else { Exit::CheckFailed }
}

pub(super) fn run(front: &Front, command: Command) -> Result<Exit> {
    match command {
        Command::Demo { dir, sample } => {
            return demo(
                front,
                dir.or(front.home.clone()).unwrap_or_else(|| "stillhouse-demo".into()),
                &sample,
            );
        }
        Command::Init { template, source, chat, multilingual, find, personal } => {
            setup::init(front, InitOptions { template, sources: source, chat, multilingual, find, personal })?
        }
        Command::Doctor => {
            let diagnosis = Stillhouse::diagnose(&front.nearest_home(), &front.events());
            front.print(&diagnosis, show::home::diagnosis);
            return Ok(check(diagnosis.ok));
        }
        Command::Check { base } => {
            let checked = Stillhouse::check_folder(&front.nearest_home(), base.as_deref())?;
            front.print(&checked, show::team::checked);
            checked.warnings.iter().for_each(|warning| front.warn(warning));
            return Ok(check(checked.problems.is_empty()));
        }
        Command::Restore { file } => {
            front.print(&Stillhouse::restore(&file, &front.folder())?, |page, done| {
                say!(
                    page,
                    "Restored ",
                    counted(done.files, "file"),
                    " into ",
                    &done.home,
                    ", and verified the store."
                )
            })
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "stillhouse", &mut script);
            front.print(&json!({ "script": String::from_utf8_lossy(&script) }), |page, _| {
                page.verbatim(&String::from_utf8_lossy(&script))
            });
        }
        Command::InHome(command @ HomeCommand::Learn { quiet: false }) if front.may_ask() => {
            return in_home(front, &front.open(setup::home_or_new(front)?)?, command);
        }
        Command::InHome(command) => return in_home(front, &front.open(front.nearest_home())?, command),
    }
    Ok(Exit::Success)
}

fn in_home(front: &Front, house: &Stillhouse, command: HomeCommand) -> Result<Exit> {
    if command.may_ask_model() && front.may_ask() {
        ask::for_consent(house)?;
    }
    match command {
        HomeCommand::Consent { withdraw } => consent(front, house, withdraw)?,
        HomeCommand::Ingest { paths, format, at, strict } => {
            let ingested = house.ingest(&IngestOptions { paths, format, at })?;
            front.print(&ingested, show::learn::ingested);
            return Ok(report_skips(front, &ingested, strict));
        }
        HomeCommand::Distill { days, dates, dry_run, strict, ray } => {
            let distilled = front.on_ray(house, ray)?.distill(&DistillOptions {
                days,
                since: dates.since,
                until: dates.until,
                dry_run,
            })?;
            return conclude(front, house, &distilled, &distilled, strict, |page| {
                show::learn::distilled(page, &distilled, dry_run)
            });
        }
        HomeCommand::Learn { quiet: true } => return learn::quietly(front, house),
        HomeCommand::Learn { quiet: false } => return learn::learn(front, house),
        HomeCommand::AddRule { text, from } => {
            let from = if from.is_empty() && front.may_ask() { ask::for_turns(house, &text)? } else { from };
            requested(front, house, &house.add_rule(&text, &from)?)?
        }
        HomeCommand::Reword { rule, text } => requested(front, house, &house.reword(&rule, &text)?)?,
        HomeCommand::Merge { rules, text } => {
            requested(front, house, &house.merge(&rules, text.as_deref())?)?
        }
        HomeCommand::Audit { file, full } => {
            let audit = house.audit(file.as_deref())?;
            front.print(&audit, |page, audit| show::audit::audit(page, audit, full));
            return Ok(report_failures(front, &audit.failures));
        }
        HomeCommand::Insight(flags) => return draft(front, house, DraftKind::Skills, flags.dry_run),
        HomeCommand::RulesDistill(flags) => return draft(front, house, DraftKind::Rules, flags.dry_run),
        HomeCommand::DistillIdentity(flags) => {
            return draft(front, house, DraftKind::Identity, flags.dry_run);
        }
        HomeCommand::AmendConstitution(flags) => {
            return draft(front, house, DraftKind::Amendment, flags.dry_run);
        }
        HomeCommand::Review { id, full } => review(front, house, id, full)?,
        HomeCommand::Approve { id, except, rule, reason, signing } => {
            front.print(
                &house.approve(
                    &id,
                    &Approval { except, rule, reason, key: signing.key, ..Approval::default() },
                )?,
                show::gate::decided,
            );
        }
        HomeCommand::Reject { id, reason, signing } => front
            .print(&house.reject_with(&id, &Rejection { reason, key: signing.key })?, show::gate::decided),
        HomeCommand::Share { proposals, no_quotations, quotations, dry_run } => {
            let quotations = (quotations || no_quotations).then_some(quotations);
            let published = house.share(&ShareOptions { proposals, quotations, dry_run })?;
            front.print(&published, |page, published| show::team::published(page, published, dry_run));
            published.warnings.iter().for_each(|warning| front.warn(warning));
        }
        HomeCommand::Revert { decision } => requested(front, house, &house.revert(&decision)?)?,
        HomeCommand::Retire { file } => requested(front, house, &house.retire(&file)?)?,
        HomeCommand::Status => front.print(&house.status()?, show::home::status),
        HomeCommand::Episodes { class, dates, run } => {
            let episodes =
                house.episodes(&EpisodesOptions { run, class, since: dates.since, until: dates.until })?;
            front.print(&episodes, |page, rows| show::home::episodes(page, rows));
        }
        HomeCommand::Show { id } => {
            let shown = house.visit(|home| home.show(&id))?;
            front.print(&shown, show::home::record);
        }
        HomeCommand::Log => {
            let newest_first: Vec<_> = house.decisions()?.into_iter().rev().collect();
            front.print(&newest_first, |page, decisions| show::gate::log(page, decisions));
        }
        #[cfg(feature = "web")]
        HomeCommand::Serve { port } => crate::web::serve(house.clone(), port, |address| {
            let mut page = Page::default();
            page.verbatim(&if front.json {
                json!({ "url": address }).to_string()
            } else {
                address.to_owned()
            });
            page.print();
            front.reporter.tell(
                style("note:").cyan(),
                "open that address; whoever has it can decide. Ctrl-C stops the desk.",
            );
        })?,
        #[cfg(feature = "web")]
        HomeCommand::Report { html: Some(file), .. } => {
            let html = house.visit(crate::web::report::render)?;
            if file.as_os_str() == "-" {
                front.print(&json!({ "html": html }), |page, _| page.verbatim(&html));
            } else {
                house.visit(|home| home.write_file(&file, &html))?;
                front.print(&json!({ "path": file.display().to_string() }), |page, _| {
                    say!(
                        page,
                        "Wrote ",
                        file.display(),
                        ". It quotes the episodes behind each line; read it before you share it."
                    )
                });
            }
        }
        HomeCommand::Report { run, days, .. } => {
            let report = house.visit(|home| home.report(run.as_deref()))?;
            front.print(&report, |page, report| show::report::report(page, report, days));
        }
        HomeCommand::Graph { mermaid } => {
            let stages = house.stages()?;
            let draw = if mermaid { show::learn::mermaid } else { show::learn::graph };
            front.print(&json!({ "stages": stages }), |page, _| draw(page, &stages));
        }
        HomeCommand::Trace { reference } => front.print(&house.trace(&reference)?, show::explain::trace),
        HomeCommand::Blame { file } => front.print(&house.blame(&file)?, show::explain::blame),
        HomeCommand::Impact { reference } => front.print(&house.impact(&reference)?, show::explain::impact),
        HomeCommand::Why { episode } => front.print(&house.why(&episode)?, show::explain::why),
        HomeCommand::Search { text, kind, class, dates, limit, speaker } => {
            let query = SearchOptions { kind, class, speaker, since: dates.since, until: dates.until, limit };
            front
                .print(&house.search(&text.join(" "), &query)?, |page, hits| show::explain::hits(page, hits));
        }
        HomeCommand::Reprocess { set, constitution, without, fresh, ray } => {
            let done = front.on_ray(house, ray)?.reprocess(&ReprocessOptions {
                set,
                constitution,
                without,
                fresh,
            })?;
            return conclude(front, house, &done, &done.distilled, false, |page| {
                show::redo::reprocessed(page, &done)
            });
        }
        HomeCommand::Diff { before, after } => {
            front.print(&house.diff(&before, after.as_deref())?, show::redo::diff)
        }
        HomeCommand::Forget { episodes, purge, text, keep_twins } => {
            let proposals = house.forget_with(&ForgetOptions { episodes, texts: text, purge, keep_twins })?;
            let requests = if proposals.is_empty() { house.requests()? } else { Vec::new() };
            let mut result = with_reviews(front, house, &proposals)?;
            result["requests"] = json!(requests);
            present(front, house, &result, &proposals, |page| show::requests(page, &requests))?;
        }
        HomeCommand::Replay { run, until, recompute, strict } => {
            let replay = house.replay(&ReplayOptions { run, until, recompute, strict })?;
            front.print(&replay, show::learn::replay);
            return Ok(check(replay.matches));
        }
        HomeCommand::Verify { head } => front.print(&house.verify(head)?, show::home::verified),
        HomeCommand::Repair => front.print(&house.repair()?, show::home::repaired),
        HomeCommand::Backup { file } => front.print(&house.backup(&file)?, |page, done| {
            say!(page, "Wrote ", counted(done.files, "file"), " to ", &done.archive, ", and read them back.")
        }),
        HomeCommand::Export { targets, overwrite, refresh } => {
            let exported = if refresh {
                house.refresh_exports()
            } else {
                house.export(&ExportOptions { targets, overwrite })
            }?;
            front.print(&exported, show::home::exported);
            exported.warnings.iter().for_each(|warning| front.warn(warning));
        }
        #[cfg(feature = "mcp")]
        HomeCommand::Mcp => crate::mcp::serve(house.clone())?,
        HomeCommand::Prompt => {
            let prompt = house.prompt()?;
            front.print(&prompt, |page, prompt| prompt.text.lines().for_each(|line| say!(page, line)));
            let size = format!(
                "{}, about {}, from {}",
                counted(prompt.bytes, "byte"),
                counted(prompt.tokens, "token"),
                counted(prompt.files.len(), "file")
            );
            front.reporter.tell(style("prompt:").cyan(), &size);
        }
    }
    Ok(Exit::Success)
}

fn consent(front: &Front, house: &Stillhouse, withdraw: bool) -> Result<()> {
    if withdraw {
        house.withdraw_consent()?;
    }
    let consent = match house.chat_consent()? {
        Some(consent) if !withdraw && consent.needed => Some(house.consent(&consent)?),
        other => other,
    };
    front.print(&json!({ "chat": consent }), |page, _| show::home::consent(page, consent.as_ref()));
    Ok(())
}

/// Ends a run. At a terminal the proposal comes first, so that the summary is what stays on the screen.
fn conclude(
    front: &Front,
    house: &Stillhouse,
    result: &impl serde::Serialize,
    distilled: &Distilled,
    strict: bool,
    summary: impl FnOnce(&mut Page),
) -> Result<Exit> {
    let asked = distilled
        .proposals
        .first()
        .filter(|_| front.may_ask())
        .map(|id| house.review(&id.to_string()))
        .transpose()?;
    front.print(result, |page, _| {
        asked.iter().for_each(|review| show::gate::review(page, review));
        summary(page);
        if asked.is_none() {
            show::gate::next_steps(page, &distilled.proposals);
        }
    });
    let exits =
        [report_skips(front, &distilled.ingested, strict), report_failures(front, &distilled.failures)];
    if let Some(review) = asked {
        ask::decide(front, house, &review)?;
    }
    if let Some(purge) = distilled.credential_purge.filter(|_| front.may_ask()) {
        ask::go_through(front, house, &[purge])?;
    }
    Ok(exits.into_iter().find(|exit| *exit != Exit::Success).unwrap_or(Exit::Success))
}

/// Shows new proposals, and asks about each where there is someone to ask.
fn present<T: serde::Serialize>(
    front: &Front,
    house: &Stillhouse,
    result: &T,
    proposals: &[Id],
    closing: impl FnOnce(&mut Page),
) -> Result<()> {
    front.reporter.clear();
    let mut reviews = Vec::new();
    if front.may_ask() {
        ask::go_through(front, house, proposals)?;
    } else if !front.json {
        reviews = proposals.iter().map(|id| house.review(&id.to_string())).collect::<Result<_>>()?;
    }
    front.print(result, |page, _| {
        reviews.iter().for_each(|review| show::gate::review(page, review));
        closing(page);
        show::gate::next_steps(page, if reviews.is_empty() { &[] } else { proposals });
    });
    Ok(())
}

fn requested(front: &Front, house: &Stillhouse, proposals: &[Id]) -> Result<()> {
    present(front, house, &with_reviews(front, house, proposals)?, proposals, |_| {})
}

fn with_reviews(front: &Front, house: &Stillhouse, proposals: &[Id]) -> Result<serde_json::Value> {
    let reviews: Vec<_> = proposals
        .iter()
        .filter(|_| front.json)
        .map(|id| house.review(&id.to_string()))
        .collect::<Result<_>>()?;
    Ok(json!({ "proposals": proposals, "reviews": reviews }))
}

fn draft(front: &Front, house: &Stillhouse, kind: DraftKind, dry_run: bool) -> Result<Exit> {
    let drafted = house.draft(kind, &DraftOptions { dry_run })?;
    present(front, house, &drafted, &drafted.proposals, |page| show::gate::drafted(page, &drafted, dry_run))?;
    Ok(report_failures(front, &drafted.failures))
}

fn review(front: &Front, house: &Stillhouse, id: Option<String>, full: bool) -> Result<()> {
    if let Some(id) = id {
        let review = house.review(&id)?;
        front.print(&review, if full { show::gate::full_review } else { show::gate::review });
        return if front.may_ask() { ask::decide(front, house, &review).map(drop) } else { Ok(()) };
    }
    let ids: Vec<Id> = house.visit(|home| home.pending())?.iter().map(|pending| pending.id).collect();
    present(front, house, &with_reviews(front, house, &ids)?, &ids, |page| {
        if ids.is_empty() {
            say!(page, "Nothing waits for a decision.");
        }
    })
}

fn demo(front: &Front, folder: PathBuf, sample: &str) -> Result<Exit> {
    let subject = Stillhouse::write_sample(&folder, sample)?;
    let house = front.open(folder.clone())?;
    let distilled = house.distill(&DistillOptions::default())?;
    let patterns = house.outputs::<Pattern>(PATTERNS)?;
    let best = patterns
        .iter()
        .max_by_key(|pattern| (pattern.is_correction(), pattern.said, pattern.support))
        .ok_or_else(|| Error::not_found("the sample gave no pattern"))?;
    let trace = house.trace(&best.key.to_string())?;
    let replay = house.replay(&ReplayOptions::default())?;
    let mut result = json!(distilled);
    (result["home"], result["trace"], result["replay"]) =
        (json!(house.path().display().to_string()), json!(trace), json!(replay));
    front.print(&result, |page, _| {
        say!(page, "An invented history of ", subject, " is now in ", folder.display(), ".");
        say!(page);
        say!(page, bold("$ stillhouse distill"));
        show::learn::distilled(page, &distilled, false);
        say!(page, bold(format!("$ stillhouse trace {}", best.key.short())));
        show::explain::trace(page, &trace);
        say!(page);
        say!(page, bold("$ stillhouse replay"));
        show::learn::replay(page, &replay);
        say!(page);
        let next = if distilled.proposals.is_empty() { "status" } else { "review" };
        say!(
            page,
            "Nothing reaches the agent until you approve it. Next: ",
            bold(format!("stillhouse --home {} {next}", folder.display()))
        );
    });
    Ok(check(replay.matches))
}
