//! The review desk: pages over the handle, for the owner's browser alone.

mod audit;
mod charts;
mod decide;
mod decisions;
mod diff;
mod episode;
mod evidence;
mod form;
mod graph;
mod guard;
mod layers;
mod layout;
mod lineage;
mod lines;
mod notices;
mod overview;
mod patterns;
pub(crate) mod report;
mod review;
mod runs;
mod search;
mod sheet;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use axum::Router;
use axum::extract::{Form, Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use maud::Markup;

use crate::error::{Error, ErrorKind, Result};
use crate::handle::Visit;
use crate::{Channel, Stillhouse};
use guard::Guard;

const STYLE: &str = include_str!("assets/desk.css");
const SCRIPT: &str = include_str!("assets/desk.js");

/// What a view is asked for: the variable part of its path, and its query.
struct Request {
    path: String,
    query: BTreeMap<String, String>,
}

impl Request {
    /// Where a long list is to begin, counted from 0.
    fn start(&self) -> usize {
        self.get("from").and_then(|from| from.parse::<u32>().ok()).unwrap_or(0) as usize
    }

    /// An empty field of a form counts as none.
    fn get(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}

/// Works off the server's thread, since the store may have to be waited for.
async fn respond(work: impl FnOnce() -> Result<Response> + Send + 'static) -> Response {
    let crashed = |_| {
        Err(Error::new(ErrorKind::Io, "the page could not be made")
            .with_hint("the terminal that runs `stillhouse serve` shows why"))
    };
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(crashed)
        .unwrap_or_else(|error| layout::failure(&error))
}

/// A page that holds the store for as long as it takes to draw.
fn view(draw: fn(&Visit, &Request) -> Result<Markup>) -> MethodRouter<Stillhouse> {
    get(move |State(house): State<Stillhouse>, path: Option<Path<String>>, Query(query)| {
        let request = Request { path: path.map(|Path(path)| path).unwrap_or_default(), query };
        respond(move || Ok(layout::html(house.visit(|home| draw(home, &request))?).into_response()))
    })
}

/// What a form is sent to. Its path has an id and a verb.
fn action(act: fn(&Stillhouse, &str, &str, &form::Form) -> Result<Response>) -> MethodRouter<Stillhouse> {
    post(
        move |State(house): State<Stillhouse>,
              Path((id, verb)): Path<(String, String)>,
              Form(form): Form<Vec<_>>| { respond(move || act(&house, &id, &verb, &form)) },
    )
}

fn routes() -> Router<Stillhouse> {
    let asset = |kind: &'static str, text: &'static str| {
        get(move || async move { ([(header::CONTENT_TYPE, kind)], text) })
    };
    Router::new()
        .route("/", view(review::page))
        .route("/review/{id}", view(review::page))
        .route("/review/{id}/{verb}", action(decide::act))
        .route("/evidence/{id}", view(evidence::page))
        .route("/decisions", view(decisions::page))
        .route("/decisions/{id}/{verb}", action(decisions::act))
        .route("/audit", view(audit::page))
        .route("/overview", view(overview::page))
        .route("/lineage", view(lineage::page))
        .route("/episodes/{id}", view(episode::page))
        .route("/layers", view(layers::index))
        .route("/layers/{*path}", view(layers::file))
        .route("/patterns", view(patterns::page))
        .route("/search", view(search::page))
        .route("/runs", view(runs::page))
        .route("/desk.css", asset("text/css; charset=utf-8", STYLE))
        .route("/desk.js", asset("text/javascript; charset=utf-8", SCRIPT))
        .fallback(async || {
            layout::failure(&Error::not_found("there is no such page").with_hint("pick a view above"))
        })
}

/// Serves until the process ends. `announce` is given the address with its token, once that can be opened.
pub(crate) fn serve(house: Stillhouse, port: u16, announce: impl FnOnce(&str)) -> Result<()> {
    let failed = |cause: std::io::Error| {
        Error::new(ErrorKind::Io, format!("cannot serve on 127.0.0.1:{port}: {cause}"))
            .with_hint("name another port, or let `--port 0` pick a free one")
    };
    let house = house.with_channel(Channel::Web);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(failed)?;
    listener.set_nonblocking(true).map_err(failed)?;
    let guard = Arc::new(Guard::new(listener.local_addr().map_err(failed)?.port())?);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
    announce(&guard.address());
    let indexing = house.clone();
    // Any fault shows again when a page is asked for.
    std::thread::spawn(move || indexing.visit(Visit::prepare_search));
    let app = routes().with_state(house).layer(axum::middleware::from_fn_with_state(guard, guard::admit));
    runtime
        .block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, app).await })
        .map_err(failed)
}
