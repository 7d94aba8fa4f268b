//! Small helpers for the words that we show to people.

use crate::error::{Error, Result};

pub(crate) fn normalize(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() }
}

/// `lines` as a text, with the last one ended too.
pub(crate) fn ended<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    lines.into_iter().flat_map(|line| [line, "\n"]).collect()
}

/// At most `limit` characters, ending in an ellipsis where something was left out.
pub(crate) fn abridge(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        None => text.to_owned(),
        Some(_) => text.chars().take(limit.saturating_sub(1)).collect::<String>().trim_end().to_owned() + "…",
    }
}

/// "1,200".
pub(crate) fn grouped(number: u64) -> String {
    let digits = number.to_string();
    Vec::from_iter(digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy)).join(",")
}

/// "1 day", "1,200 days".
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(0);
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// "said in 1, same subject in 38", where `said` of the `support` episodes say it. Earlier releases did not count those.
pub(crate) fn said_in<N: TryInto<u64>>(said: impl Into<Option<N>>, support: N) -> String {
    let support = support.try_into().unwrap_or(0);
    match said.into().and_then(|said| said.try_into().ok()) {
        None => format!("said or same subject in {support}"),
        Some(said) if said >= support => format!("said in {said}"),
        Some(said) => format!("said in {said}, same subject in {}", support - said),
    }
}

/// "said in 1→2, same subject in 4→6", from the counts that [`said_in`] takes.
pub(crate) fn said_in_change<N>((said_before, before): (N, N), (said, support): (N, N)) -> String
where
    N: Copy + Ord + std::fmt::Display + std::ops::Sub<Output = N>,
{
    let change = |old: N, new: N| if old == new { new.to_string() } else { format!("{old}→{new}") };
    let others = |said: N, support: N| support - said.min(support);
    let subject = if said_before < before || said < support {
        format!(", same subject in {}", change(others(said_before, before), others(said, support)))
    } else {
        String::new()
    };
    format!("said in {}{subject}", change(said_before, said))
}

/// The one of `all` that is called `name`.
pub(crate) fn one_of<T: Copy>(
    what: &str,
    name: &str,
    all: &[T],
    name_of: fn(T) -> &'static str,
) -> Result<T> {
    all.iter().copied().find(|one| name_of(*one) == name).ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|one| name_of(*one)).collect();
        Error::invalid(format!("there is no {what} `{name}`; expected one of {}", names.join(", ")))
    })
}

/// The name that a unit variant has in JSON.
pub(crate) fn variant_name(value: &impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

/// "40 s", "3 h".
pub(crate) fn duration(seconds: i64) -> String {
    let units = [(86_400, "d"), (3600, "h"), (60, "min")];
    units
        .into_iter()
        .find(|(size, _)| seconds >= 2 * size)
        .map_or_else(|| format!("{} s", seconds.max(0)), |(size, unit)| format!("{} {unit}", seconds / size))
}

pub(crate) fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().map_or(String::new(), |first| first.to_uppercase().chain(characters).collect())
}

/// With one space for each run of white space.
pub(crate) fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Text that cannot start a new line, a heading or a comment, or move a terminal's cursor.
pub(crate) fn one_line(text: &str) -> String {
    let words: Vec<_> =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()).collect();
    words.join(" ").trim_start_matches(['#', '>', '-', ' ']).replace("<!--", "<! --")
}
