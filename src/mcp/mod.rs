//! The Model Context Protocol server: what an agent may do with its own home.
//!
//! It can record episodes, and read and trace what was approved. Nothing here decides, proposes, or reads
//! knowledge.

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, ContentBlock, Implementation, ServerCapabilities, ServerConfig};
use rmcp::{ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Stillhouse;
use crate::error::{Error, ErrorKind, Result};
use crate::text::credentials;

#[derive(Clone, Copy, Default, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(crate = "rmcp::schemars", inline)]
enum Speaker {
    #[default]
    Own,
    External,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
struct NewEpisode {
    /// What happened or what you learned, in sentences that can be read alone.
    content: String,
    /// `own` for your words, which is the default; `external` for anyone else's or a tool's.
    #[serde(default)]
    origin: Speaker,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
struct SkillName {
    /// As `list_skills` gives it.
    name: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
struct LineReference {
    /// `FILE:LINE`, a layer file such as `rules/name.md`, or the words of a line of your prompt.
    reference: String,
}

#[derive(Clone)]
struct Server {
    house: Stillhouse,
    tool_router: ToolRouter<Self>,
}

impl Server {
    /// Works off the protocol's thread, since a call may wait for the store.
    async fn answer(
        &self,
        work: impl FnOnce(&Stillhouse) -> Result<Value> + Send + 'static,
    ) -> CallToolResult {
        let house = self.house.clone();
        let failure = |message: String| CallToolResult::error(vec![ContentBlock::text(message)]);
        match tokio::task::spawn_blocking(move || work(&house)).await {
            Ok(Ok(mut value)) => {
                credentials::mask_json(&mut value);
                CallToolResult::structured(value)
            }
            Ok(Err(error)) => failure(error.with_next_step()),
            Err(cause) => failure(cause.to_string()),
        }
    }
}

#[tool_router]
impl Server {
    #[tool(
        description = "Record an episode in your log. It reaches your prompt only if it recurs and your operator approves."
    )]
    async fn record_episode(&self, Parameters(episode): Parameters<NewEpisode>) -> CallToolResult {
        self.answer(move |house| {
            if episode.content.trim().is_empty() {
                return Err(Error::invalid("`content` is empty").with_hint("say what happened"));
            }
            let origin = match episode.origin {
                Speaker::Own => "own",
                Speaker::External => "external",
            };
            let id =
                house.record("note", &json!({"content": episode.content, "origin": origin, "via": "mcp"}))?;
            Ok(json!({"id": id, "origin": origin}))
        })
        .await
    }

    #[tool(
        description = "Read your approved identity, constitution, skills and rules as one prompt.",
        annotations(read_only_hint = true)
    )]
    async fn get_prompt(&self) -> CallToolResult {
        self.answer(|house| Ok(json!(house.prompt()?))).await
    }

    #[tool(
        description = "List your approved skills, each with what it is for.",
        annotations(read_only_hint = true)
    )]
    async fn list_skills(&self) -> CallToolResult {
        self.answer(|house| house.visit(|home| home.approved_skills())).await
    }

    #[tool(description = "Read one approved skill.", annotations(read_only_hint = true))]
    async fn get_skill(&self, Parameters(skill): Parameters<SkillName>) -> CallToolResult {
        self.answer(move |house| house.visit(|home| home.approved_skill(&skill.name))).await
    }

    #[tool(
        description = "Find out why a line is in your prompt: the episodes that it was learned from, and its approval.",
        annotations(read_only_hint = true)
    )]
    async fn trace_line(&self, Parameters(line): Parameters<LineReference>) -> CallToolResult {
        self.answer(move |house| house.visit(|home| home.approved_trace(&line.reference))).await
    }
}

#[tool_handler(router = self.tool_router)]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("stillhouse", env!("CARGO_PKG_VERSION")))
            .with_instructions(
                "Your long-term memory. Record what you learn, and read what your operator has approved.",
            )
    }
}

/// Serves on standard input and output until the client closes them.
pub(crate) fn serve(house: Stillhouse) -> Result<()> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Io, format!("the MCP connection failed: {cause}"))
            .with_hint("this command is for an MCP client to start; docs/agents.md shows how")
    };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|cause| failed(&cause))?;
    let outcome = runtime.block_on(async {
        let server = Server { house, tool_router: Server::tool_router() };
        let running = server.serve(rmcp::transport::stdio()).await.map_err(|cause| failed(&cause))?;
        running.waiting().await.map(drop).map_err(|cause| failed(&cause))
    });
    // A read of standard input cannot be cancelled, and would be waited for.
    runtime.shutdown_timeout(std::time::Duration::from_secs(2));
    outcome
}
