//! The filters of `reprocess --without`.

use crate::engine::record::{Item, Prefix};
use crate::error::{Error, Result};
use crate::source::Episode;
use crate::time::Day;

pub(crate) enum Filter {
    Id(Prefix),
    Days(Option<Day>, Option<Day>),
    Kind(String),
    /// In lower case.
    Text(String),
    Field(String, String),
}

impl Filter {
    /// `KEY=VALUE`, with `:` accepted for `=`. An id, a date or a range of dates needs no key.
    pub fn parse(source: &str) -> Result<Self> {
        let days = |range: &str| {
            let (first, last) =
                range.split_once("..").or_else(|| range.split_once('~')).unwrap_or((range, range));
            let end = |day: &str| {
                (!day.is_empty()).then(|| day.parse::<Day>().ok()).map_or(Some(None), |day| day.map(Some))
            };
            Some(Self::Days(end(first)?, end(last)?)).filter(|_| !first.is_empty() || !last.is_empty())
        };
        let filter = match source.split_once(['=', ':']).map(|(key, value)| (key.trim(), value)) {
            None => days(source).or_else(|| Prefix::parse(source).map(Self::Id)),
            Some(("", _) | ("text" | "type", "")) => None,
            Some(("id", id)) => Prefix::parse(id).map(Self::Id),
            Some(("date", range)) => days(range),
            Some(("type", kind)) => Some(Self::Kind(kind.to_lowercase())),
            Some(("text", words)) => Some(Self::Text(words.to_lowercase())),
            Some((path, value)) => Some(Self::Field(path.to_owned(), value.to_owned())),
        };
        filter.ok_or_else(|| {
            Error::invalid(format!("`{source}` is not a filter")).with_hint(
                "write id=HEX, date=YYYY-MM-DD, date=FROM..TO, type=NAME, text=WORDS or FIELD=VALUE",
            )
        })
    }

    pub fn matches(&self, episode: &Item<Episode>) -> bool {
        match self {
            Self::Id(prefix) => prefix.matches(&episode.id()),
            Self::Days(first, last) => episode.day().is_within(*first, *last),
            Self::Kind(kind) => episode.kind() == kind,
            Self::Text(words) => episode.texts().any(|text| text.to_lowercase().contains(words)),
            Self::Field(path, value) => episode.value_at(path).as_ref() == Some(value),
        }
    }
}
