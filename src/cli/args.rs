//! The command line's grammar.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};

use crate::handle::{CHAT_CHOICES, SAMPLES, TEMPLATES};
use crate::time::Day;
use crate::{Class, Format, HitKind, Id, Origin};

/// Distills an agent's logs into knowledge, skills, rules, an identity and amendments.
/// You approve every change, every line traces to its episodes, and every history replays to the same hash.
#[derive(Parser)]
#[command(
    name = "stillhouse",
    bin_name = "stillhouse",
    version,
    after_help = "Start with `stillhouse demo`.\n\
                  Exit status: 0 success, 1 failure, 2 usage, 3 a failed check or a damaged store."
)]
pub(super) struct Cli {
    /// The agent's folder [default: $STILLHOUSE_HOME, $MOLTBOOK_HOME, or the current folder]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Global options")]
    pub home: Option<PathBuf>,
    /// Print the result as JSON, and never ask
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,
    /// Threads to work on [default: one for each core]
    #[arg(long, global = true, value_name = "N", help_heading = "Global options")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    #[command(subcommand)]
    pub command: Command,
}

/// Released lines of the help never change, so the later formats are named beneath it.
fn listed_format(format: Format) -> clap::builder::PossibleValue {
    clap::builder::PossibleValue::new(format.name()).hide(format > Format::Openai)
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Make a home from an invented history, distill it, and show a trace and a replay
    Demo {
        /// Where [default: --home, or ./stillhouse-demo]
        dir: Option<PathBuf>,
        /// Which history: a shop's assistant, or a coding agent's transcripts
        #[arg(long, value_name = "NAME", default_value = SAMPLES[0].name)]
        #[arg(value_parser = PossibleValuesParser::new(SAMPLES.iter().map(|sample| sample.name)))]
        sample: String,
    },
    /// Create the files that a home lacks; overwrites nothing
    #[command(
        after_help = "In a coding project, it finds your agents' conversations. A home for transcripts gets a \
        constitution only with --template."
    )]
    Init {
        /// The constitution to start from [default: contemplative, or blank with --source]
        #[arg(long, value_name = "NAME")]
        #[arg(value_parser = PossibleValuesParser::new(TEMPLATES.iter().map(|(name, _)| *name)))]
        template: Option<String>,
        /// A file or folder of transcripts for every distill to read
        #[arg(long, value_name = "PATH")]
        source: Vec<PathBuf>,
        /// Consent to have this agent's model read what you typed; with `files`, any agent can answer
        #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(CHAT_CHOICES))]
        chat: Option<String>,
        /// Use an embedding model that knows about 50 languages; it is a download of 480 MB
        #[arg(long)]
        multilingual: bool,
        /// Read this project's conversations with your coding agents, also where the home reads something else
        #[arg(long, help_heading = "Finding conversations")]
        find: bool,
        /// Read all your projects, and propose what recurs in two or more for your personal instruction file
        #[arg(long, help_heading = "Finding conversations")]
        personal: bool,
    },
    /// Show the home, model and runtime that were found, and what is wrong
    Doctor,
    /// For CI: exit 3 unless the layers and exports are what enough people approved
    Check {
        /// A trusted git revision, whose list, quorum and decisions must still hold
        #[arg(long, value_name = "REF")]
        base: Option<String>,
    },
    /// Unpack a backup into a new or empty home
    Restore {
        /// An archive that `backup` wrote
        file: PathBuf,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    #[command(flatten)]
    InHome(HomeCommand),
}

#[derive(Subcommand)]
pub(super) enum HomeCommand {
    /// Allow this home to use the chat program or address that its settings name
    Consent {
        /// Take that back
        #[arg(long)]
        withdraw: bool,
    },
    /// Take logs and transcripts into the store
    #[command(after_help = "--format also takes copilot, gemini, cursor, qwen and opencode.")]
    Ingest {
        /// Files or folders, or - for standard input [default: the home's logs and sources]
        paths: Vec<PathBuf>,
        /// The format of every line [default: recognised from the lines]
        #[arg(long, value_name = "NAME")]
        #[arg(value_parser = PossibleValuesParser::new(Format::ALL.map(listed_format))
            .try_map(|name| name.parse::<Format>()))]
        format: Option<Format>,
        /// The day of the lines that have no time (YYYY-MM-DD)
        #[arg(long, value_name = "DATE")]
        at: Option<Day>,
        /// Exit 1 if any line was skipped
        #[arg(long)]
        strict: bool,
    },
    /// Ingest, classify and deduplicate the episodes, and propose knowledge
    Distill {
        /// Newly take in only the last N days, counted back from the latest episode
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        days: Option<u32>,
        #[command(flatten)]
        dates: Dates,
        /// Show the result and keep nothing
        #[arg(long)]
        dry_run: bool,
        /// Exit 1 if any line was skipped
        #[arg(long)]
        strict: bool,
        #[command(flatten)]
        ray: RayFlags,
    },
    /// Ingest, distill and draft what is due, and go through one ranked queue
    Learn {
        /// For a hook or cron: never ask, pass if another is running, and print a line only when something waits
        #[arg(long, short)]
        quiet: bool,
    },
    /// Propose a rule in your own words
    AddRule {
        /// The rule, in one sentence
        text: String,
        /// An episode that it comes from: its id, or FILE:LINE in a log [default: at a terminal, pick from a search]
        #[arg(long, value_name = "REF", num_args = 1..)]
        from: Vec<String>,
    },
    /// Show for each rule whether you still have to ask for it, and find duplicates and contradictions
    Audit {
        /// One file [default: the layers, AGENTS.md and CLAUDE.md]
        file: Option<String>,
        /// List every line, and not only those with something to tell
        #[arg(long)]
        full: bool,
    },
    /// Propose another wording for a rule, in a layer or in your AGENTS.md
    Reword {
        /// The rule, as FILE:LINE
        #[arg(value_name = "REF")]
        rule: String,
        /// Its new wording, in one sentence
        text: String,
    },
    /// Propose to make one rule of several
    Merge {
        /// The rules, as FILE:LINE; the first one stays
        #[arg(value_name = "REF", required = true, num_args = 2..)]
        rules: Vec<String>,
        /// A new wording for it
        #[arg(long, value_name = "TEXT")]
        text: Option<String>,
    },
    /// Propose skills from approved patterns
    Insight(DraftFlags),
    /// Propose rules from your repeated corrections, and from approved skills
    RulesDistill(DraftFlags),
    /// Propose identity.md from what the agent says of itself
    DistillIdentity(DraftFlags),
    /// Propose deeper clauses from approved constitutional patterns
    AmendConstitution(DraftFlags),
    /// Show what waits for a decision, with its evidence; at a terminal, decide it
    Review {
        /// One proposal [default: all that wait]
        id: Option<String>,
        /// List every pattern of a long proposal, and not one of each group
        #[arg(long, requires = "id")]
        full: bool,
    },
    /// Approve a proposal and write its files
    Approve {
        /// The proposal's id, or its first digits
        id: String,
        /// Patterns (by id) or lines (as FILE:LINE) to leave out, now and later
        #[arg(long, value_name = "REF", num_args = 1..)]
        except: Vec<String>,
        /// Your own wording of a proposed rule, in one sentence
        #[arg(long, value_name = "TEXT")]
        rule: Option<String>,
        /// Why, for the record
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        signing: Signing,
    },
    /// Reject a proposal; it comes back only when its evidence has grown
    Reject {
        /// The proposal's id, or its first digits
        id: String,
        /// Why, for the record
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        signing: Signing,
    },
    /// Write the provenance folder to commit, and show what that would make public
    Share {
        /// Proposals to pass on for signatures [default: with a list of approvers, all that change a layer]
        #[arg(value_name = "ID")]
        proposals: Vec<String>,
        /// Leave your quotations out, now and from now on
        #[arg(long)]
        no_quotations: bool,
        /// Put them in again
        #[arg(long, conflicts_with = "no_quotations")]
        quotations: bool,
        /// Show it, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Propose to undo an approval, or reopen a rejected proposal
    Revert {
        /// The decision's id, as `log` shows it
        decision: String,
    },
    /// Propose to move a layer file out of the prompt and into an archive
    #[command(after_help = "To take out one rule, also of your AGENTS.md, give it as FILE:LINE.")]
    Retire {
        /// A layer file, such as skills/name.md
        file: String,
    },
    /// Open the review desk for a browser on this machine; the first line printed is its address
    #[cfg(feature = "web")]
    Serve {
        /// The port on 127.0.0.1; 0 picks a free one
        #[arg(long, default_value_t = 7845)]
        port: u16,
    },
    /// Show what the home holds, what waits, and what was edited by hand
    Status,
    /// List episodes with their class, reason and score
    Episodes {
        /// Only this class
        #[arg(long, value_parser = parse_class)]
        class: Option<Class>,
        #[command(flatten)]
        dates: Dates,
        /// The run whose verdicts to show [default: the latest]
        #[arg(long)]
        run: Option<String>,
    },
    /// Show any record, with its parents and children
    Show {
        /// An id, or its first digits
        id: String,
    },
    /// List the decisions, newest first
    Log,
    /// Draw the saturation curve, and show how dedup and the gate are doing
    Report {
        /// A run [default: the latest]
        run: Option<String>,
        /// Write the overview and the traces of the layers as one page, to FILE or to stdout
        #[cfg(feature = "web")]
        #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-", conflicts_with = "run")]
        html: Option<PathBuf>,
        /// A row for each day, and not for each week
        #[arg(long, help_heading = "Detail")]
        days: bool,
    },
    /// Print the stages of the distill graph
    Graph {
        /// As a Mermaid flowchart
        #[arg(long)]
        mermaid: bool,
    },
    /// Follow a pattern, file or line back to its quoted episodes
    Trace {
        /// An id or its first digits, a file of the home, or FILE:LINE
        #[arg(value_name = "REF")]
        reference: String,
    },
    /// Show for each line of a layer file its decision and support
    Blame {
        /// A layer file, such as rules/name.md
        file: String,
    },
    /// Follow an episode or a pattern forward to patterns, files and lines
    Impact {
        /// An id or its first digits, a layer file, or FILE:LINE
        #[arg(value_name = "REF")]
        reference: String,
    },
    /// Explain an episode's class, and what became of each of its sentences
    Why {
        /// Its id or first digits, or its FILE:LINE in a log
        episode: String,
    },
    /// Find episodes, patterns and layer lines by meaning and by words
    Search {
        /// What to look for
        #[arg(required = true)]
        text: Vec<String>,
        /// Only this kind
        #[arg(long)]
        kind: Option<HitKind>,
        /// Only episodes and patterns of this class
        #[arg(long, value_parser = parse_class)]
        class: Option<Class>,
        #[command(flatten)]
        dates: Dates,
        /// The most results to show
        #[arg(long, value_name = "N", default_value_t = 10)]
        limit: usize,
        /// Only the words of this speaker: operator (you), own (the agent) or external
        #[arg(long, value_name = "WHO", value_parser = Origin::named, help_heading = "Whose words")]
        speaker: Option<Origin>,
    },
    /// Run the whole history again under other terms, and propose the result
    Reprocess {
        /// Another setting, such as dedup.threshold=0.7
        #[arg(long, value_name = "KEY=VALUE")]
        set: Vec<String>,
        /// A folder of Markdown files to be the constitution for all time
        #[arg(long, value_name = "DIR")]
        constitution: Option<PathBuf>,
        /// Leave out episodes: id=HEX, date=FROM..TO, type=NAME, text=WORDS or FIELD=VALUE
        #[arg(long, value_name = "FILTER")]
        without: Vec<String>,
        /// Replace the rows of knowledge.json that another tool wrote
        #[arg(long)]
        fresh: bool,
        #[command(flatten)]
        ray: RayFlags,
    },
    /// Compare two runs
    Diff {
        /// The earlier run
        #[arg(value_name = "RUN")]
        before: String,
        /// The later run [default: the latest]
        #[arg(value_name = "RUN")]
        after: Option<String>,
    },
    /// Propose to leave episodes out from now on, and show what follows
    Forget {
        /// Ids or their first digits, or FILE:LINE in a log
        #[arg(required = true, value_name = "EPISODE")]
        episodes: Vec<String>,
        /// Also erase their text from everything that Stillhouse wrote
        #[arg(long)]
        purge: bool,
        /// Every episode that has these words, in place of naming them
        #[arg(long, value_name = "WORDS", conflicts_with = "episodes", allow_hyphen_values = true)]
        #[arg(help_heading = "Which episodes")]
        text: Vec<String>,
        /// Leave the other records of the same action out of the purge
        #[arg(long, requires = "purge", help_heading = "Which episodes")]
        keep_twins: bool,
    },
    /// Compute a run again without any model, and compare the roots
    Replay {
        /// A run [default: the latest]
        run: Option<String>,
        /// Stop after this day, and show knowledge as it stood
        #[arg(long, value_name = "DATE")]
        until: Option<Day>,
        /// Run the embedding model too, and report drift
        #[arg(long)]
        recompute: bool,
        /// Fail unless every stage is computed again
        #[arg(long)]
        strict: bool,
    },
    /// Check every hash, link and index, the chain and the ledger
    Verify {
        /// A head that verify printed earlier; the log must still pass through it
        #[arg(long, value_name = "HASH")]
        head: Option<Id>,
    },
    /// Rebuild a damaged store from what is sound, keeping a copy of it
    Repair,
    /// Write one checked archive of the home
    Backup {
        /// Where, such as home.tar.zst
        file: PathBuf,
    },
    /// Print the agent's system prompt; its size goes to stderr
    Prompt,
    /// Write the layers as a marked block in AGENTS.md or CLAUDE.md, and as Agent Skills folders
    #[command(
        after_help = "Where the project's agents read other files, such as CLAUDE.md, those are the default."
    )]
    Export {
        /// A Markdown file for the block, or a folder for the skills [default: AGENTS.md and .agents/skills in the home]
        #[arg(value_name = "PATH")]
        targets: Vec<PathBuf>,
        /// Replace what was edited by hand since the last export
        #[arg(long)]
        overwrite: bool,
        /// Export again to every place that has been exported to, or else to the usual ones
        #[arg(long, conflicts_with_all = ["targets", "overwrite"], help_heading = "Earlier exports")]
        refresh: bool,
    },
    /// Serve an agent over MCP on stdin and stdout: it can record, and read what was approved
    #[cfg(feature = "mcp")]
    Mcp,
}

impl HomeCommand {
    /// Whether it may run a chat program or send to a chat server, and a person may be asked to consent to that.
    pub fn may_ask_model(&self) -> bool {
        match self {
            Self::Distill { dry_run, .. } => !dry_run,
            Self::Insight(flags)
            | Self::RulesDistill(flags)
            | Self::DistillIdentity(flags)
            | Self::AmendConstitution(flags) => !flags.dry_run,
            Self::Learn { quiet } => !quiet,
            Self::Reprocess { .. } | Self::Forget { .. } | Self::Audit { .. } => true,
            _ => false,
        }
    }
}

#[derive(Args)]
pub(super) struct Signing {
    /// Sign with this SSH key, or with the one in ssh-agent whose .pub file this is [default: share.key]
    #[arg(long, value_name = "FILE", help_heading = "Signing")]
    pub key: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct DraftFlags {
    /// Count the chat calls that it would take, and keep nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub(super) struct RayFlags {
    /// Embed on Ray: `local`, or a cluster's address (needs the Python package, with its `ray` extra)
    #[arg(long, value_name = "ADDRESS")]
    pub ray: Option<String>,
    /// The number of Ray workers [default: one for each of the cluster's cores]
    #[arg(long, value_name = "N", requires = "ray", value_parser = clap::value_parser!(u32).range(1..))]
    pub ray_workers: Option<u32>,
}

#[derive(Args)]
pub(super) struct Dates {
    /// No day before this one (YYYY-MM-DD, UTC)
    #[arg(long, value_name = "DATE")]
    pub since: Option<Day>,
    /// No day after this one
    #[arg(long, value_name = "DATE")]
    pub until: Option<Day>,
}

fn parse_class(name: &str) -> crate::Result<Class> {
    crate::text::phrasing::one_of("class", name, &Class::ALL, Class::name)
}
