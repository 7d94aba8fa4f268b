//! The review desk: pages over the handle, for the owner's browser alone.

mod charts;
mod diff;
mod episode;
mod graph;
mod guard;
mod layers;
mod layout;
mod lineage;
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
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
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
    /// An empty field of a form counts as none.
    fn get(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}

fn failure(error: &Error) -> Response {
    let status = match error.kind() {
        ErrorKind::Invalid => StatusCode::BAD_REQUEST,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Stale => StatusCode::CONFLICT,
        ErrorKind::Busy => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    };
    (status, layout::html(layout::error_page(error))).into_response()
}

/// Works off the server's thread, since the store may have to be waited for.
async fn respond(work: impl FnOnce() -> Result<Response> + Send + 'static) -> Response {
    let crashed = |_| {
        Err(Error::new(ErrorKind::Io, "the page could not be made")
            .with_hint("the terminal that runs `stillhouse serve` shows why"))
    };
    tokio::task::spawn_blocking(work).await.unwrap_or_else(crashed).unwrap_or_else(|error| failure(&error))
}

/// A page that holds the store for as long as it takes to draw.
fn view(draw: fn(&Visit, &Request) -> Result<Markup>) -> MethodRouter<Stillhouse> {
    get(move |State(house): State<Stillhouse>, path: Option<Path<String>>, Query(query)| {
        let request = Request { path: path.map(|Path(path)| path).unwrap_or_default(), query };
        respond(move || Ok(layout::html(draw(&house.visit()?, &request)?).into_response()))
    })
}

async fn decide(
    State(house): State<Stillhouse>,
    Path((id, verdict)): Path<(String, String)>,
    Form(form): Form<Vec<(String, String)>>,
) -> Response {
    respond(move || match review::decide(&house, &id, &verdict, &form) {
        Ok(decided) => Ok(Redirect::to(&format!("/?decided={}", decided.id)).into_response()),
        // What was typed stays on the page.
        Err(error) if matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Stale) => Ok((
            failure(&error).status(),
            layout::html(review::refused(&house.visit()?, &id, &form, &error)?),
        )
            .into_response()),
        Err(error) => Err(error),
    })
    .await
}

fn routes() -> Router<Stillhouse> {
    let asset = |kind: &'static str, text: &'static str| {
        get(move || async move { ([(header::CONTENT_TYPE, kind)], text) })
    };
    Router::new()
        .route("/", view(review::page))
        .route("/review/{id}", view(review::page))
        .route("/review/{id}/{verdict}", post(decide))
        .route("/evidence/{id}", view(review::evidence))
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
        .fallback(async || failure(&Error::not_found("there is no such page").with_hint("pick a view above")))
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
    let app = routes().with_state(house).layer(axum::middleware::from_fn_with_state(guard, guard::admit));
    runtime
        .block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, app).await })
        .map_err(failed)
}
