//! Recognising keys, tokens and passwords.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex, RegexBuilder};

/// Agents that load `knowledge.json` refuse the whole file if it holds one of these.
const REFUSED_IN_KNOWLEDGE: [&str; 8] =
    ["api_key", "api-key", "apikey", "bearer ", "auth_token", "access_token", "private_key", "-----begin"];

pub(crate) const MASK: &str = "[credential]";

static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"-----BEGIN[A-Z ]*-----[A-Za-z0-9+/=\s]*(?:-----END[A-Z ]*-----)?",
        r"(?i:\bbearer\s+[\w.~+/=-]+)",
        r"(?i:\bauthorization:\s*(?:basic|token|bearer)?\s*[\w.~+/=-]+)",
        r#"(?i:\b\w*(?:password|passwd|passphrase|secret|token|api[ _-]?key|access[ _-]?key|private[ _-]?key)\w*["']?\s*[:=]\s*["']?[!#-&(-~]{3,})"#,
        r#"(?i:\b(?:(?:password|passphrase|passcode)(?:\s+(?:is|was))?|(?:secret|token|key)\s+(?:is|was))\s+["'`]?(?P<told>[!-~]{6,}))"#,
        r"\b(?:sk|pk|rk)[-_][A-Za-z0-9_-]{12,}",
        r"\b(?:gh[pousr]_|github_pat_|glpat-|hf_|npm_|pypi-|xox[abprs]-|AIza|ya29\.)[A-Za-z0-9_-]{16,}",
        r"\b(?:AKIA|ASIA)[A-Z0-9]{12,}",
        r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
        r"\b[a-z][a-z0-9+]*://[!-.0-9;-?A-~]+:[!-.0-?A-~]+@",
        r"(?P<random>[A-Za-z0-9+_=-]{28,})",
    ];
    RegexBuilder::new(&shapes.join("|")).unicode(false).build().expect("the built-in expression is valid")
});

/// The two loose shapes count only where the value looks made by a machine.
fn is_credential(found: &Captures) -> bool {
    let switches = |value: &str| {
        value
            .as_bytes()
            .windows(2)
            .filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit())
            .count()
    };
    match (found.name("told"), found.name("random")) {
        (Some(told), _) => switches(told.as_str()) >= 1,
        (_, Some(random)) => {
            switches(random.as_str()) >= 6 && random.as_str().split('-').any(|part| part.len() > 16)
        }
        _ => true,
    }
}

/// Whether `text` must be kept out of every pattern.
pub(crate) fn taints(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    REFUSED_IN_KNOWLEDGE.iter().any(|word| lower.contains(word))
        || SHAPES.captures_iter(text).any(|found| is_credential(&found))
}

/// `text` with each credential replaced by a mark.
pub(crate) fn mask(text: &str) -> Cow<'_, str> {
    SHAPES.replace_all(
        text,
        |found: &Captures| {
            if is_credential(found) { MASK.to_owned() } else { found[0].to_owned() }
        },
    )
}
