//! Reads the SQLite databases of OpenClaw and OpenCode as if each were a file with one event a line.
//!
//! Nothing is written, and the agent can go on writing: one read transaction gives a single state of the database.

use std::collections::VecDeque;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, Row};
use serde_json::{Value, json};

use super::scan::{MAX_OBJECT_BYTES, Piece};
use crate::home::sources::Format;

const MAGIC: &[u8; 16] = b"SQLite format 3\0";
const BUSY_WAIT: Duration = Duration::from_secs(10);

type Event = Result<Vec<u8>, String>;

pub(super) fn is_database(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    // Looking into a pipe would take its first bytes away.
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *MAGIC
}

/// Where a database keeps its latest changes, which leave its own file as it was.
pub(super) fn journal(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}

/// The table that a session's events are in.
#[derive(Clone, Copy)]
enum Table {
    Openclaw,
    /// OpenCode 1, which has their parts in another.
    Message,
    /// OpenCode 2.
    SessionMessage,
}

impl Table {
    fn name(self) -> &'static str {
        match self {
            Self::Openclaw => "transcript_events",
            Self::Message => "message",
            Self::SessionMessage => "session_message",
        }
    }
}

pub(super) struct Session {
    id: String,
    table: Table,
    /// The line that says where it took place.
    pub header: Value,
    /// Counted from 1 through all sessions, so that it does not depend on which are read.
    first_line: u64,
}

pub(super) struct Database {
    connection: Connection,
    pub format: Format,
    /// Those that are still to be read, oldest first.
    pub sessions: VecDeque<Session>,
    ready: VecDeque<Piece>,
}

/// The text of a row of OpenClaw's, which has compressed it if it is long.
fn event(row: &Row) -> Event {
    let bytes = |column: &str| row.get_ref(column).ok().and_then(|value| value.as_bytes().ok());
    match (bytes("event_json"), bytes("event_zstd")) {
        (Some(plain), _) => Ok(plain.to_vec()),
        (None, Some(packed)) => zstd::Decoder::new(packed)
            .and_then(|decoder| {
                let mut plain = Vec::new();
                decoder.take(MAX_OBJECT_BYTES as u64).read_to_end(&mut plain).map(|_| plain)
            })
            .map_err(|cause| format!("its event_zstd cannot be unpacked: {cause}")),
        (None, None) => Err("it has neither event_json nor event_zstd".to_owned()),
    }
}

/// The JSON in a row of OpenCode's.
fn data(row: &Row) -> Result<Value, String> {
    let bytes = row.get_ref("data").ok().and_then(|value| value.as_bytes().ok()).unwrap_or_default();
    let object = super::json::parse(bytes).ok().filter(Value::is_object);
    object.ok_or_else(|| "its data is not a JSON object".to_owned())
}

impl Database {
    /// `None` for a database of any other program.
    pub fn open(path: &Path) -> rusqlite::Result<Option<Self>> {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        connection.busy_timeout(BUSY_WAIT)?;
        connection.execute_batch("BEGIN")?;
        let mut database =
            Self { connection, format: Format::Openclaw, sessions: VecDeque::new(), ready: VecDeque::new() };
        let sessions = if database.has(Table::Openclaw.name())? {
            database.openclaw_sessions()?
        } else if database.has("part")? && database.has("session")?
            || database.has(Table::SessionMessage.name())?
        {
            database.format = Format::Opencode;
            database.opencode_sessions()?
        } else {
            return Ok(None);
        };
        let mut first_line = 1;
        for (id, table, header) in sessions {
            let lines = database.events_in(table, &id)? + u64::from(database.format == Format::Opencode);
            database.sessions.push_back(Session { id, table, header, first_line });
            first_line += lines;
        }
        Ok(Some(database))
    }

    fn has(&self, table: &str) -> rusqlite::Result<bool> {
        self.connection.prepare("SELECT 1 FROM sqlite_master WHERE name = ?")?.exists([table])
    }

    fn rows<T>(&self, query: &str, id: Option<&str>, read: impl Fn(&Row) -> T) -> rusqlite::Result<Vec<T>> {
        self.connection
            .prepare(query)?
            .query_map(rusqlite::params_from_iter(id), |row| Ok(read(row)))?
            .collect()
    }

    fn events_in(&self, table: Table, session: &str) -> rusqlite::Result<u64> {
        if !self.has(table.name())? {
            return Ok(0);
        }
        let query = format!("SELECT count(*) FROM {} WHERE session_id = ?", table.name());
        self.connection.query_row(&query, [session], |row| row.get::<_, u32>(0).map(u64::from))
    }

    fn openclaw_sessions(&self) -> rusqlite::Result<Vec<(String, Table, Value)>> {
        // Beside min(), SQLite gives the other columns of the row that has the least.
        let query =
            "SELECT *, min(seq) FROM transcript_events GROUP BY session_id ORDER BY created_at, session_id";
        self.rows(query, None, |row| {
            let header = event(row).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            (row.get("session_id").unwrap_or_default(), Table::Openclaw, header.unwrap_or_default())
        })
    }

    /// Release 2 copies a session into tables of its own, and leaves the old ones as they were.
    fn opencode_sessions(&self) -> rusqlite::Result<Vec<(String, Table, Value)>> {
        let mut sessions = Vec::new();
        let mut known = std::collections::HashSet::new();
        let orders = [
            ("session_v2", [Table::SessionMessage, Table::Message]),
            ("session", [Table::Message, Table::SessionMessage]),
        ];
        for (name, tables) in orders {
            if !self.has(name)? {
                continue;
            }
            let listed = self.rows(&format!("SELECT * FROM {name} ORDER BY id"), None, |row| {
                let column = |name: &str| row.get::<_, String>(name).ok();
                let info = json!({"id": column("id"), "directory": column("directory"), "parentID": column("parent_id")});
                (row.get::<_, i64>("time_created").ok(), column("id").unwrap_or_default(), info)
            })?;
            for (created, id, info) in listed.into_iter().filter(|(_, id, _)| known.insert(id.clone())) {
                let table = if self.events_in(tables[0], &id)? > 0 { tables[0] } else { tables[1] };
                if self.has(table.name())? {
                    sessions.push((created, (id, table, json!({"info": info, "messages": []}))));
                }
            }
        }
        sessions.sort_by_key(|(created, _)| *created);
        Ok(sessions.into_iter().map(|(_, session)| session).collect())
    }

    fn events(&self, Session { id, table, header, .. }: &Session) -> rusqlite::Result<Vec<Event>> {
        let of_session =
            |order: &str| format!("SELECT * FROM {} WHERE session_id = ? ORDER BY {order}", table.name());
        let messages = match table {
            Table::Openclaw => return self.rows(&of_session("seq"), Some(id), event),
            Table::SessionMessage => self.rows(&of_session("seq"), Some(id), |row| {
                let mut message = data(row)?;
                message["type"] = json!(row.get::<_, String>("type").ok());
                Ok(message)
            })?,
            Table::Message => {
                let infos = self.rows(&of_session("time_created, id"), Some(id), |row| {
                    (row.get::<_, String>("id").unwrap_or_default(), data(row))
                })?;
                let with_parts = |(id, info): (String, Result<Value, String>)| {
                    let parts =
                        self.rows("SELECT data FROM part WHERE message_id = ? ORDER BY id", Some(&id), data)?;
                    let parts: Result<Vec<Value>, String> = parts.into_iter().collect();
                    Ok(info.and_then(|info| Ok(json!({"info": info, "parts": parts?}))))
                };
                infos.into_iter().map(with_parts).collect::<rusqlite::Result<_>>()?
            }
        };
        let lines = [Ok(header.clone())].into_iter().chain(messages);
        Ok(lines.map(|line| line.map(|line| line.to_string().into_bytes())).collect())
    }
}

impl Iterator for Database {
    type Item = Piece;

    fn next(&mut self) -> Option<Piece> {
        while self.ready.is_empty() {
            let session = self.sessions.pop_front()?;
            let events = self.events(&session).unwrap_or_else(|cause| {
                self.sessions.clear();
                vec![Err(format!("{} from here on: {cause}", super::scan::UNREADABLE))]
            });
            let piece = |(bytes, line)| Piece { line, bytes, at_open_end: false };
            self.ready.extend(events.into_iter().zip(session.first_line..).map(piece));
        }
        self.ready.pop_front()
    }
}
