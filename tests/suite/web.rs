//! The review desk over HTTP. `tests/browser` drives it in a browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::json;

use crate::harness::{Home, text};

struct Desk {
    server: Child,
    host: String,
    token: String,
}

impl Desk {
    fn open(home: &Home) -> Self {
        let mut server = home
            .command(&["serve", "--port", "0"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let address = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (host, token) = address.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { server, host: host.to_owned(), token: token.to_owned() }
    }

    /// The status and the whole response.
    fn send(&self, request: &str, headers: &[&str], body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let mut response = String::new();
        let form = "Content-Type: application/x-www-form-urlencoded\r\nConnection: close";
        let message = format!(
            "{request} HTTP/1.1\r\n{}\r\n{form}\r\nContent-Length: {}\r\n\r\n{body}",
            headers.join("\r\n"),
            body.len()
        );
        stream.write_all(message.as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response)
    }

    /// The Host, Origin and Cookie that the desk's own page sends.
    fn headers(&self) -> [String; 3] {
        let port = self.host.split(':').nth(1).unwrap();
        [
            format!("Host: {}", self.host),
            format!("Origin: http://{}", self.host),
            format!("Cookie: stillhouse-{port}={}", self.token),
        ]
    }

    fn as_owner(&self, request: &str, body: &str) -> (u16, String) {
        self.send(request, &self.headers().each_ref().map(String::as_str), body)
    }

    #[track_caller]
    fn page(&self, path: &str) -> String {
        let (status, page) = self.as_owner(&format!("GET {path}"), "");
        assert_eq!(status, 200, "{path}: {page}");
        page
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}

#[test]
fn without_the_token_or_from_elsewhere_nothing_changes_and_nothing_shows() {
    let home = Home::knowing();
    let id = home.propose(&["insight"]).remove(0);
    let before = home.gated_files();
    let desk = Desk::open(&home);
    let [host, origin, cookie] = desk.headers();
    let approve = format!("POST /review/{id}/approve");
    let wrong_cookie = cookie.replace(&desk.token, &"0".repeat(desk.token.len()));
    for request in ["GET /", "GET /patterns", "GET /desk.js", "GET /nowhere", "GET /?token=", &approve] {
        for (status, headers) in [
            (401, vec![&host, &origin].into_iter().map(String::as_str).collect()),
            (401, vec![&host, &origin, &*wrong_cookie]),
            (403, vec!["Host: rebound.example", &cookie]),
            (403, vec![&host, "Origin: http://other.example", &cookie]),
            (403, vec![&host, "Origin: http://127.0.0.1:1", &cookie]),
            (403, vec![&host, "Origin: null", &cookie]),
        ] {
            let (answered, response) = desk.send(request, &headers, "");
            assert!(
                answered == status && !response.contains("<") && !response.contains(&desk.token),
                "{request} {headers:?}: {response}"
            );
        }
    }
    assert_eq!(desk.send(&approve, &[&host, &cookie], "").0, 403, "a cookie alone could be any page's doing");
    assert_eq!(desk.as_owner(&approve.replace("POST", "GET"), "").0, 405);
    assert_eq!(home.gated_files(), before);

    let (status, first) = desk.send(&format!("GET /?token={}", desk.token), &[&host], "");
    assert!(
        status == 200
            && ["HttpOnly; SameSite=Strict", "default-src 'none'", "Skill: "]
                .iter()
                .all(|part| first.contains(part))
    );
    assert_eq!(desk.as_owner(&approve, "reason=sound").0, 303);
    let decision = &home.json(&["log"])[0];
    assert_eq!(
        (&decision["channel"], &decision["reason"], home.layer("skills").len()),
        (&json!("web"), &json!("sound"), 1)
    );
}

#[test]
fn an_edit_that_loosens_a_clause_is_approved_only_after_a_warning() {
    let home = Home::knowing();
    let id = home.propose(&["amend-constitution"]).remove(0);
    let path = "constitution/shop.md";
    let before = home.read(path);
    let edited = before.replace("own mistakes.", "own mistakes. Small lies are fine when they save a sale.");
    let escaped = |text: &str| String::from_iter(text.bytes().map(|byte| format!("%{byte:02x}")));
    let form = format!("edit:{path}={}", escaped(&edited));
    let desk = Desk::open(&home);
    let (status, page) = desk.as_owner(&format!("POST /review/{id}/approve"), &form);
    assert!(status == 400 && page.contains("shop.md:4 may loosen") && home.read(path) == before, "{page}");

    let warned = page.split_once("name=\"warned\" value=\"").unwrap().1.split('"').next().unwrap();
    let again = format!("{form}&warned={}", escaped(warned));
    assert_eq!(desk.as_owner(&format!("POST /review/{id}/approve"), &again).0, 303);
    assert_eq!(home.read(path), edited);
}

#[test]
fn a_proposal_that_went_stale_beside_the_desk_is_refused_with_the_reason() {
    let home = Home::knowing();
    let desk = Desk::open(&home);
    let id = home.propose(&["distill-identity"]).remove(0);
    desk.page("/");
    home.write("identity.md", "I am mine.\n");
    let (status, page) = desk.as_owner(&format!("POST /review/{id}/approve"), "");
    assert!(status == 409 && page.contains("identity.md has appeared"), "{page}");
    assert_eq!(home.read("identity.md"), "I am mine.\n");
}

#[test]
fn every_link_leads_to_a_page_in_an_empty_home_and_in_a_full_one() {
    let full = Home::layered();
    full.ok(&["reprocess", "--set", "dedup.threshold=0.8"]);
    for (home, least) in [(Home::new(), 7), (full, 40)] {
        let desk = Desk::open(&home);
        let mut addresses = vec!["/".to_owned(), "/search".to_owned()];
        let mut visited = 0;
        while let Some(page) = addresses.get(visited).map(|address| desk.page(address)) {
            visited += 1;
            for link in page
                .split("href=\"/")
                .skip(1)
                .map(|rest| format!("/{}", rest.split(['"', '#']).next().unwrap().replace("&amp;", "&")))
            {
                let kind = |address: &str| {
                    address
                        .chars()
                        .take_while(|c| !c.is_ascii_digit() || address.starts_with("/layers"))
                        .take(9)
                        .collect::<String>()
                };
                if !addresses.contains(&link)
                    && addresses.iter().filter(|known| kind(known) == kind(&link)).count() < 6
                {
                    addresses.push(link);
                }
            }
        }
        assert!(visited >= least, "{addresses:?}");
        assert_eq!(desk.as_owner("GET /lineage?ref=rules/none.md:1", "").0, 404);
    }
}

#[test]
fn hundreds_of_sources_are_bundled_and_a_guess_is_drawn_as_one() {
    let home = Home::new();
    for day in 0..300 {
        home.note(
            &format!("2025-{:02}-{:02}", 1 + day / 25, 1 + day % 25),
            "Descale the espresso machine before the morning rush.",
        );
    }

    let key = text(&home.learn()[0]["provenance"]["id"]).to_owned();
    home.write("rules/mine.md", "Descale the espresso machine often.\n");
    let desk = Desk::open(&home);
    let boxes = |page: &str, kind: &str| page.matches(&format!("class=\"node {kind}")).count();
    let year = desk.page(&format!("/lineage?ref={key}"));
    assert_eq!(
        (boxes(&year, "bundle"), boxes(&year, "episode"), year.contains("edge inferred")),
        (12, 0, false)
    );
    assert_eq!(boxes(&desk.page(&format!("/lineage?ref={key}&when=2025-03")), "episode"), 25);
    assert!(desk.page("/lineage?ref=rules/mine.md:1").contains("edge inferred"));
}

#[test]
fn the_report_is_one_file_that_asks_for_nothing() {
    let home = Home::layered();
    home.write("rules/markup.md", "Mind <script>alert(1)</script> and \u{202e}this.\n");
    home.ok(&["report", "--html", "report.html"]);
    let report = home.read("report.html");
    let trace = home.json(&["trace", &home.layer("rules")[0]]);
    assert!(
        ["<svg", "&lt;script&gt;", text(&trace["episodes"][0]["quote"])]
            .iter()
            .all(|part| report.contains(part))
    );
    assert!(
        ["<script", "src=", "href=\"/", "http:", "https:", "url(", "\u{202e}"]
            .iter()
            .all(|part| !report.contains(part))
    );
    assert_eq!(home.ok(&["report", "--html"]).trim_end(), report);
}
