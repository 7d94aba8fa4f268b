//! What was found on this machine, and what is wrong with it. It fetches and creates nothing.

use std::path::Path;

use serde::Serialize;

use crate::engine::flow::{CallError, Model};
use crate::engine::store::{FORMAT, Store};
use crate::error::Result;
use crate::event::Events;
use crate::gate::access::Access;
use crate::home::chat_setup;
use crate::home::consent::{self, Consent};
use crate::home::settings::Settings;
use crate::model::downloads::runtime;
use crate::model::{Cache, Embedder, ModelFiles};
use crate::text::phrasing::counted;

#[derive(Serialize)]
pub(crate) struct Check {
    pub name: &'static str,
    pub ok: bool,
    pub detail: String,
    pub hint: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Diagnosis {
    pub ok: bool,
    pub checks: Vec<Check>,
}

pub(crate) fn diagnose(folder: &Path, events: &Events) -> Diagnosis {
    let mut checks = Vec::new();
    let mut check = |name, outcome: Result<String>| {
        let hint = outcome.as_ref().err().and_then(|error| error.hint().map(str::to_owned));
        checks.push(Check {
            name,
            ok: outcome.is_ok(),
            detail: outcome.unwrap_or_else(|error| error.to_string()),
            hint,
        });
    };
    let access = Access::to(folder).ok().map(|access| Access { events: events.clone(), ..access });
    check(
        "home",
        Ok(access.as_ref().map_or_else(
            || "none here; `stillhouse init` starts one".to_owned(),
            |access| access.root.display().to_string(),
        )),
    );
    let settings = access.as_ref().map_or(Ok(Settings::default()), |access| Settings::read(&access.root));
    check("settings", settings.as_ref().map(|_| "valid".to_owned()).map_err(Clone::clone));
    if let (Some(access), true) = (&access, settings.is_ok()) {
        let describe = |home: crate::home::Home| {
            format!("format {FORMAT}, {}", counted(home.store.tip().records, "record"))
        };
        check(
            "store",
            if Store::exists(&access.store_folder()) {
                access.enter().map(describe)
            } else {
                Ok("not created yet".to_owned())
            },
        );
    }

    let settings = settings.unwrap_or_default();
    let cache = Cache::locate(events);
    check("cache", Ok(cache.folder.display().to_string()));
    let runtime = runtime::load(&cache, false).map(|found| found.map(|(_, place)| place));
    let later = "not there yet; the first distill fetches it";
    check(
        "runtime",
        runtime
            .clone()
            .map(|place| format!("ONNX Runtime, telemetry off: {}", place.as_deref().unwrap_or(later))),
    );
    let name = &settings.models.embedding;
    let files = ModelFiles::resolve(&settings.models.embedding, folder, cache);
    let model = || {
        let place = files.folder.display();
        if files.is_fetched() && !files.is_present() {
            return Ok(format!("{name}: {later} into {place}"));
        }
        let embedder = Embedder::new(files.identify()?, files.clone());
        match matches!(runtime, Ok(Some(_))).then(|| embedder.call(&"ready".to_owned())) {
            None => Ok(format!("{name} in {place}")),
            Some(Ok(embedding)) => {
                Ok(format!("{name}, {} dimensions, in {place}", embedding.components().len()))
            }
            Some(Err(CallError::Fatal(error))) => Err(error),
            Some(Err(CallError::Failed(cause))) => Err(crate::error::Error::model(cause)),
        }
    };
    check("model", model());
    match (&access, &settings.chat) {
        (Some(Access { root, .. }), Some(chat)) => {
            let name = if chat.model.is_empty() {
                "requests go to".to_owned()
            } else {
                format!("{} on", chat.model)
            };
            let describe = |Consent { to, sends, .. }| format!("{name} {to}, which gets {sends}");
            let checked = consent::chat(root, chat, events, false).check().and_then(|()| Consent::read(root));
            check("chat", checked.map(|consent| consent.map(describe).unwrap_or_default()));
        }
        _ => check("chat", Ok(format!("none, so nothing is sent. {}", chat_setup::offer()))),
    }
    Diagnosis { ok: checks.iter().all(|check| check.ok), checks }
}
