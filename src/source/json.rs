//! JSON as real writers produce it, and its canonical form.

use serde_json::Value;

pub(super) enum Fault {
    /// The text stops before the value ends.
    Unfinished,
    Broken(String),
}

pub(super) fn parse(bytes: &[u8]) -> Result<Value, Fault> {
    let text = std::str::from_utf8(bytes).map_err(|cause| match cause.error_len() {
        None => Fault::Unfinished,
        Some(_) => Fault::Broken(format!(
            "invalid UTF-8 at byte {}; save the file as UTF-8",
            cause.valid_up_to() + 1
        )),
    })?;
    serde_json::from_str(text).or_else(|first| {
        serde_json::from_str(&mend(text)).map_err(|cause| {
            let message = cause.to_string();
            let problem = message.split(" at line ").next().unwrap_or_default();
            if cause.is_eof() || first.is_eof() {
                Fault::Unfinished
            } else if problem.contains("recursion limit") {
                Fault::Broken("nested too deeply; the limit is 128 levels".to_owned())
            } else {
                Fault::Broken(format!("not valid JSON: {problem} at column {}", cause.column()))
            }
        })
    })
}

/// Rewrites what Python emits and JSON forbids: `NaN` and infinities as null, lone surrogates as U+FFFD.
fn mend(text: &str) -> String {
    let surrogate = |rest: &str, range: std::ops::Range<u16>| {
        let code = rest.strip_prefix("\\u").and_then(|digits| u16::from_str_radix(digits.get(..4)?, 16).ok());
        code.is_some_and(|code| range.contains(&code))
    };
    let mut mended = String::with_capacity(text.len());
    let mut rest = text;
    let mut in_string = false;
    while let Some(character) = rest.chars().next() {
        let mut length = character.len_utf8();
        let mut replacement = None;
        match character {
            '"' => in_string = !in_string,
            '\\' if surrogate(rest, 0xD800..0xDC00) && surrogate(&rest[6..], 0xDC00..0xE000) => length = 12,
            '\\' if surrogate(rest, 0xD800..0xE000) => (length, replacement) = (6, Some("\\ufffd")),
            '\\' => length += rest[1..].chars().next().map_or(0, char::len_utf8),
            _ if in_string => {}
            _ => {
                if let Some(word) =
                    ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| rest.starts_with(word))
                {
                    (length, replacement) = (word.len(), Some("null"));
                }
            }
        }
        mended.push_str(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    mended
}

/// Sorted keys, no spaces, the fewest escapes, and whole numbers without a point.
pub(super) fn canonical(mut value: Value) -> String {
    fn tidy(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(tidy),
            Value::Object(fields) => {
                fields.sort_keys();
                fields.values_mut().for_each(tidy);
            }
            Value::Number(number) if number.is_f64() => {
                if let Some(whole) = number.as_f64().filter(|x| x.fract() == 0.0 && x.abs() < 9e15) {
                    *value = (whole as i64).into();
                }
            }
            _ => {}
        }
    }
    tidy(&mut value);
    serde_json::to_string(&value).unwrap_or_default()
}

/// The first of `names` that `object` has, whatever the case of its key.
pub(super) fn field<'a>(object: &'a Value, names: &[&str]) -> Option<&'a Value> {
    let fields = object.as_object()?;
    let named = |name: &&str| {
        let loosely = || {
            fields.iter().filter(|(key, _)| key.trim().eq_ignore_ascii_case(name)).min_by_key(|(key, _)| *key)
        };
        fields.get(*name).or_else(|| loosely().map(|(_, value)| value)).filter(|value| !value.is_null())
    };
    names.iter().find_map(named)
}

pub(super) fn text<'a>(object: &'a Value, names: &[&str]) -> &'a str {
    field(object, names).and_then(Value::as_str).unwrap_or_default()
}

/// The value under a dotted path, in which a number is a position in a list.
pub(super) fn at_path<'a>(start: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.')
        .try_fold(start, |value, key| field(value, &[key]).or_else(|| value.get(key.parse::<usize>().ok()?)))
}

/// A string as it is, and anything else as JSON.
pub(super) fn written(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Every string and number in `value`, at any depth.
pub(crate) fn strings(value: Value) -> Vec<String> {
    let mut strings = Vec::new();
    let mut values = vec![value];
    while let Some(value) = values.pop() {
        match value {
            Value::String(text) => strings.push(text),
            Value::Number(number) => strings.push(number.to_string()),
            Value::Array(items) => values.extend(items),
            Value::Object(fields) => values.extend(fields.into_values()),
            _ => {}
        }
    }
    strings
}
