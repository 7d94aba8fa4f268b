//! Each of the handle's methods by name, from JSON to JSON.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::supervise::Line;
use crate::error::{Error, Result};
use crate::text::credentials;
use crate::text::phrasing::one_of;
use crate::{
    Approval, DistillOptions, DraftKind, DraftOptions, EpisodesOptions, ExportOptions, ForgetOptions,
    HitKind, IngestOptions, InitOptions, LearnOptions, Origin, Rejection, ReplayOptions, ReprocessOptions,
    SearchOptions, ShareOptions, Stillhouse,
};

const DRAFTS: [(&str, DraftKind); 4] = [
    ("skills", DraftKind::Skills),
    ("rules", DraftKind::Rules),
    ("identity", DraftKind::Identity),
    ("amendment", DraftKind::Amendment),
];
const HITS: [(&str, HitKind); 3] =
    [("episode", HitKind::Episode), ("pattern", HitKind::Pattern), ("line", HitKind::Line)];

struct Arguments(Value);

impl Arguments {
    fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        T::deserialize(&self.0[name])
            .map_err(|cause| Error::invalid(format!("the argument `{name}` is not acceptable: {cause}")))
    }

    fn text(&self, name: &str) -> Result<String> {
        self.get(name)
    }

    fn optional_text(&self, name: &str) -> Result<Option<String>> {
        self.get(name)
    }
}

pub(super) fn call(folder: &Path, method: &str, arguments: &str, line: &Line) -> Result<String> {
    let given = Arguments(
        serde_json::from_str(arguments)
            .map_err(|cause| Error::invalid(format!("an argument cannot be stored as JSON: {cause}")))?,
    );
    let mut result = match method {
        "init" => json!(Stillhouse::init(
            folder,
            &InitOptions {
                template: given.get("template")?,
                sources: given.get("sources")?,
                chat: given.get("chat")?,
                multilingual: given.get("multilingual")?,
                find: given.get("find")?,
                personal: given.get("personal")?
            }
        )?),
        "restore" => json!(Stillhouse::restore(&given.get::<PathBuf>("archive")?, folder)?),
        _ => {
            let house = line
                .attach(Stillhouse::open(folder)?)
                .with_threads(given.get::<Option<u16>>("threads")?.map_or(0, usize::from));
            let workers = given.get::<Option<std::num::NonZeroU32>>("ray_workers")?.map(u32::from);
            let remote_embed =
                given.optional_text("ray")?.map(|address| line.remote_embed(&address, workers));
            on_handle(&house.with_remote_embed(remote_embed), method, &given)?
        }
    };
    credentials::mask_json(&mut result);
    Ok(result.to_string())
}

fn on_handle(house: &Stillhouse, method: &str, given: &Arguments) -> Result<Value> {
    let since = given.get("since")?;
    let until = given.get("until")?;
    Ok(match method {
        "path" => json!(house.path().to_string_lossy()),
        "record" => json!(house.record(&given.text("type")?, &given.0["data"])?),
        "ingest" => json!(house.ingest(&IngestOptions {
            paths: given.get("paths")?,
            format: given.get("format")?,
            at: given.get("at")?
        })?),
        "distill" => json!(house.distill(&DistillOptions {
            days: given.get("days")?,
            since,
            until,
            dry_run: given.get("dry_run")?
        })?),
        "draft" => {
            let (_, kind) = one_of("kind of draft", &given.text("kind")?, &DRAFTS, |(name, _)| name)?;
            json!(house.draft(kind, &DraftOptions { dry_run: given.get("dry_run")? })?)
        }
        "learn" => json!(house.learn(&LearnOptions { unless_running: given.get("unless_running")? })?),
        "add_rule" => json!(house.add_rule(&given.text("text")?, &given.get::<Vec<String>>("sources")?)?),
        "audit" => json!(house.audit(given.optional_text("file")?.as_deref())?),
        "reword" => json!(house.reword(&given.text("rule")?, &given.text("text")?)?),
        "merge" => {
            json!(house.merge(&given.get::<Vec<String>>("rules")?, given.optional_text("text")?.as_deref())?)
        }
        "refresh_exports" => json!(house.refresh_exports()?),
        "chat_consent" => json!(house.chat_consent()?),
        "consent" => {
            let (to, sends) = (given.text("to")?, given.text("sends")?);
            let is_shown = |consent: &crate::Consent| consent.to == to && consent.sends == sends;
            let shown = house.chat_consent()?.filter(is_shown).ok_or_else(|| {
                Error::invalid("the chat settings have changed since that was shown")
                    .with_hint("call `chat_consent` again")
            })?;
            json!(house.consent(&shown)?)
        }
        "withdraw_consent" => json!(house.withdraw_consent()?),
        "requests" => json!(house.requests()?),
        "status" => json!(house.status()?),
        "review" => json!(house.review(&given.text("proposal")?)?),
        "approve" => {
            let terms = Approval {
                reason: given.get("reason")?,
                except: given.get("leave_out")?,
                edits: given.get("edits")?,
                rule: given.get("rule")?,
                key: given.get("key")?,
            };
            json!(house.approve(&given.text("proposal")?, &terms)?)
        }
        "reject" => {
            let terms = Rejection { reason: given.get("reason")?, key: given.get("key")? };
            json!(house.reject_with(&given.text("proposal")?, &terms)?)
        }
        "share" => json!(house.share(&ShareOptions {
            proposals: given.get("proposals")?,
            quotations: given.get("quotations")?,
            dry_run: given.get("dry_run")?,
        })?),
        "check" => json!(house.check(given.optional_text("base")?.as_deref())?),
        "decisions" => json!(house.decisions()?),
        "revert" => json!(house.revert(&given.text("decision")?)?),
        "retire" => json!(house.retire(&given.text("file")?)?),
        "episodes" => json!(house.episodes(&EpisodesOptions {
            run: given.get("run")?,
            class: given.get("class_")?,
            since,
            until
        })?),
        "search" => {
            let kind = given
                .optional_text("kind")?
                .map(|kind| one_of("kind of hit", &kind, &HITS, |(name, _)| name))
                .transpose()?
                .map(|(_, kind)| kind);
            json!(house.search(
                &given.text("text")?,
                &SearchOptions {
                    kind,
                    speaker: given.optional_text("speaker")?.as_deref().map(Origin::named).transpose()?,
                    class: given.get("class_")?,
                    since,
                    until,
                    limit: given.get("limit")?
                }
            )?)
        }
        "trace" => json!(house.trace(&given.text("reference")?)?),
        "impact" => json!(house.impact(&given.text("reference")?)?),
        "blame" => json!(house.blame(&given.text("file")?)?),
        "why" => json!(house.why(&given.text("episode")?)?),
        "replay" => json!(house.replay(&ReplayOptions {
            run: given.get("run")?,
            until,
            recompute: given.get("recompute")?,
            strict: given.get("strict")?
        })?),
        "reprocess" => json!(house.reprocess(&ReprocessOptions {
            set: given.get("set")?,
            constitution: given.get("constitution")?,
            without: given.get("without")?,
            fresh: given.get("fresh")?
        })?),
        "diff" => json!(house.diff(&given.text("before")?, given.optional_text("after")?.as_deref())?),
        "forget" => json!(house.forget_with(&ForgetOptions {
            episodes: given.get("episodes")?,
            texts: given.get("texts")?,
            purge: given.get("purge")?,
            keep_twins: given.get("keep_twins")?,
        })?),
        "verify" => json!(house.verify(given.get("head")?)?),
        "repair" => json!(house.repair()?),
        "backup" => json!(house.backup(&given.get::<PathBuf>("archive")?)?),
        "prompt" => json!(house.prompt()?.text),
        "export" => {
            json!(house.export(&ExportOptions {
                targets: given.get("targets")?,
                overwrite: given.get("overwrite")?
            })?)
        }
        _ => return Err(Error::invalid(format!("there is no method `{method}`"))),
    })
}
