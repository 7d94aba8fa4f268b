//! A chat server on loopback that answers as a test tells it to.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::harness::{Home, text};

#[derive(Clone)]
pub struct Asked {
    pub route: String,
    pub body: Value,
    pub authorization: Option<String>,
    /// How many requests came before it.
    pub number: usize,
}

pub type Answer = (u16, String);

/// The numbered lines of a prompt, each as its number and its text.
pub fn numbered(prompt: &str) -> impl Iterator<Item = (u64, &str)> {
    prompt.lines().filter_map(|line| {
        let (number, said) = line.strip_prefix('[')?.split_once("] ")?;
        Some((number.parse().ok()?, said))
    })
}

impl Asked {
    pub fn schema(&self) -> &Value {
        self.body.get("format").unwrap_or(&self.body["response_format"]["json_schema"]["schema"])
    }

    pub fn wants(&self, property: &str) -> bool {
        !self.schema()["properties"][property].is_null()
    }

    /// The numbered texts.
    pub fn evidence(&self) -> Vec<&str> {
        numbered(text(&self.body["messages"][1]["content"])).map(|(_, said)| said).collect()
    }

    pub fn ending(&self, content: &str, reason: &str) -> Answer {
        let message = json!({"role": "assistant", "content": content});
        let body = match self.route.as_str() {
            "/api/chat" => json!({"message": message, "done": true, "done_reason": reason}),
            _ => json!({"choices": [{"message": message, "finish_reason": reason}]}),
        };
        (200, body.to_string())
    }

    pub fn saying(&self, reply: Value) -> Answer {
        self.ending(&reply.to_string(), "stop")
    }

    /// A sound draft of whatever was asked for.
    pub fn draft(&self) -> Value {
        let sections = &self.schema()["properties"]["lines"]["items"]["properties"]["section"]["enum"];
        let section = if sections[0] == "do" { "do" } else { "solution" };
        let first = self.evidence()[0].to_lowercase();
        json!({
            "title": format!("About {}", &first[..first.len().min(24)]),
            "lines": [{"cites": [1], "section": section, "text": format!("Always remember: {first}")}],
        })
    }
}

pub struct MockChat {
    server: Arc<tiny_http::Server>,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl MockChat {
    /// Starts a server, and points `home` at it with `settings` in its `[chat]` section.
    pub fn start(home: &Home, settings: &str, answer: impl Fn(&Asked) -> Answer + Send + 'static) -> Self {
        let mock =
            Self { server: Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap()), asked: Arc::default() };
        let old = std::fs::read_to_string(home.file("stillhouse.toml")).unwrap_or_default();
        let section =
            format!("[chat]\nurl = \"http://{}\"\nmodel = \"tiny\"\n{settings}\n", mock.server.server_addr());
        home.write("stillhouse.toml", format!("{}{section}", old.split("[chat]").next().unwrap()));
        let server = Arc::clone(&mock.server);
        let log = Arc::clone(&mock.asked);
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let header = request.headers().iter().find(|header| header.field.equiv("Authorization"));
                let authorization = header.map(|header| header.value.to_string());
                let number = log.lock().unwrap().len();
                let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let asked = Asked { route: request.url().to_owned(), body, authorization, number };
                log.lock().unwrap().push(asked.clone());
                let (status, body) = answer(&asked);
                drop(request.respond(tiny_http::Response::from_string(body).with_status_code(status)));
            }
        });
        mock
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}

impl Drop for MockChat {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
