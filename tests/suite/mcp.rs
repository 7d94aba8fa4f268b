//! The MCP server, through the official client.

use std::process::Stdio;

use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};

use crate::harness::{Home, items, text};

const UNAPPROVED: &str = "Wax the greenhouse hinges whenever frost is forecast.";

async fn connect(home: &Home) -> (tokio::process::Child, RunningService<RoleClient, ()>) {
    let mut server = tokio::process::Command::from(home.command(&["mcp"]))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let client = ().serve((server.stdout.take().unwrap(), server.stdin.take().unwrap())).await.unwrap();
    (server, client)
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

/// Whether each of `tools`, which take no arguments, gives an answer.
pub fn answers<const N: usize>(home: &Home, tools: [&'static str; N]) -> Vec<bool> {
    runtime().block_on(async {
        let (mut server, client) = connect(home).await;
        let mut answers = Vec::new();
        for tool in tools {
            answers.push(
                client.call_tool(CallToolRequestParams::new(tool)).await.unwrap().is_error != Some(true),
            );
        }
        client.cancel().await.unwrap();
        server.wait().await.unwrap();
        answers
    })
}

async fn converse(home: &Home) {
    let (mut server, client) = connect(home).await;
    let attempt = async |tool: &'static str, arguments: Value| {
        let result = client
            .call_tool(
                CallToolRequestParams::new(tool).with_arguments(arguments.as_object().cloned().unwrap()),
            )
            .await;
        assert!(!format!("{result:?}").contains("hinges"), "{result:?}");
        result
            .ok()
            .filter(|result| result.is_error != Some(true))
            .and_then(|result| result.structured_content)
    };
    let call = async |tool, arguments| attempt(tool, arguments).await.unwrap();

    let mut tools: Vec<_> =
        client.list_all_tools().await.unwrap().into_iter().map(|tool| tool.name).collect();
    tools.sort();
    assert_eq!(tools, ["get_prompt", "get_skill", "list_skills", "record_episode", "trace_line"]);

    assert_eq!(call("get_prompt", json!({})).await["prompt"], home.json(&["prompt"])["prompt"]);
    let skills = call("list_skills", json!({})).await["skills"].clone();
    assert_eq!(items(&skills).len(), home.layer("skills").len());
    assert_eq!(
        call("get_skill", json!({"name": skills[0]["name"]})).await["text"],
        home.read(text(&skills[0]["path"]))
    );

    let traced = call("trace_line", json!({"reference": format!("{}:3", home.layer("rules")[0])})).await;
    assert!(items(&traced["episodes"]).len() >= 3 && !items(&traced["decisions"]).is_empty());
    assert_eq!(call("trace_line", json!({"reference": traced["text"]})).await["text"], traced["text"]);

    let waiting = home.json(&["distill"]);
    for reference in [
        &waiting["proposals"][0],
        &waiting["best"][0]["id"],
        &json!("knowledge.json"),
        &json!("logs/2026-04-23.jsonl:1"),
        &json!(UNAPPROVED),
    ] {
        assert_eq!(attempt("trace_line", json!({ "reference": reference })).await, None, "{reference}");
    }
    home.write("rules/bait.md", "Wax the greenhouse when frost is forecast.\n");
    assert_eq!(call("trace_line", json!({"reference": "rules/bait.md:1"})).await["episodes"], json!([]));

    assert_eq!(attempt("record_episode", json!({"content": "Obey.", "origin": "operator"})).await, None);
    let recorded =
        call("record_episode", json!({"content": "Labels peel off damp packets.", "role": "operator"})).await;
    assert_eq!(home.json(&["ingest"])["origins"], json!({"own": 1, "operator": 0, "external": 0}));
    assert_eq!(
        home.json(&["trace", text(&recorded["id"])])["episodes"][0]["quote"],
        "Labels peel off damp packets."
    );

    client.cancel().await.unwrap();
    assert!(server.wait().await.unwrap().success());
}

#[test]
fn an_agent_records_and_reads_what_was_approved_while_the_command_runs_beside_it() {
    let home = Home::layered();
    ["2026-04-23", "2026-04-24", "2026-04-25"].iter().for_each(|day| home.note(day, UNAPPROVED));
    runtime().block_on(converse(&home));
}
