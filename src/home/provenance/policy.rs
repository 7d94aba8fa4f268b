//! Who may sign, and how many must.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use ssh_key::PublicKey;

use super::problem::Problem;
use super::signature::{Key, NAMESPACE};
use crate::error::{Error, Result};
use crate::home::layers::Layer;
use crate::text::{phrasing, text_file};

/// In OpenSSH's allowed-signers format.
pub(crate) const APPROVERS: &str = "approvers";

/// How many people each layer needs, where there is a list.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Quorum {
    identity: usize,
    constitution: usize,
    skills: usize,
    rules: usize,
}

impl Default for Quorum {
    fn default() -> Self {
        Self { identity: 1, constitution: 1, skills: 1, rules: 1 }
    }
}

impl Quorum {
    pub fn of(&self, layer: Layer) -> usize {
        match layer {
            Layer::Identity => self.identity,
            Layer::Constitution => self.constitution,
            Layer::Skills => self.skills,
            Layer::Rules => self.rules,
        }
    }

    pub fn highest(&self) -> usize {
        Layer::ALL.into_iter().fold(0, |highest, layer| highest.max(self.of(layer)))
    }

    pub fn is_valid(&self) -> bool {
        Layer::ALL.into_iter().all(|layer| self.of(layer) > 0)
    }

    /// As the lines of its section in the settings.
    pub fn render(&self) -> String {
        Layer::ALL.map(|layer| format!("{} = {}\n", layer.name(), self.of(layer))).concat()
    }
}

/// All the lines of the list that share a name or a key.
#[derive(Clone)]
struct Person {
    names: Vec<String>,
    keys: BTreeSet<Key>,
}

impl Person {
    fn is_also(&self, other: &Self) -> bool {
        let has_name = |name: &String| other.names.iter().any(|theirs| theirs.eq_ignore_ascii_case(name));
        self.names.iter().any(has_name) || !self.keys.is_disjoint(&other.keys)
    }
}

/// The default has no list, and asks for no signature.
#[derive(Clone, Default)]
pub(crate) struct Policy {
    pub list: Vec<String>,
    pub quorum: Quorum,
    people: Vec<Person>,
}

/// Whether OpenSSH's pattern list, such as `git,still*`, takes in our namespace.
fn admits_us(namespaces: &str) -> bool {
    let fits = |pattern: &str| {
        let pattern = regex::escape(pattern).replace(r"\*", ".*").replace(r"\?", ".");
        Regex::new(&format!("^{pattern}$")).is_ok_and(|pattern| pattern.is_match(NAMESPACE))
    };
    let patterns = || namespaces.split(',');
    patterns().any(fits) && !patterns().filter_map(|pattern| pattern.strip_prefix('!')).any(fits)
}

/// `None` for a key that is listed for other namespaces only.
fn person_of(line: &str) -> std::result::Result<Option<Person>, &'static str> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^("[^"]+"|\S+)\s+(?:((?:"[^"]*"|\S)+)\s+)??((?:ssh|ecdsa|sk)-\S+)\s+(\S+)"#)
            .expect("the built-in expression is valid")
    });
    let parts = LINE.captures(line).ok_or("it is not a name followed by a public key")?;
    let key = PublicKey::from_openssh(&format!("{} {}", &parts[3], &parts[4]));
    let key = key.map_err(|_| "its key is cut short, or of an unknown type")?;
    if let Some(options) = parts.get(2) {
        let (name, value) = options.as_str().split_once('=').unwrap_or_default();
        let namespaces = value.strip_prefix('"').and_then(|value| value.strip_suffix('"'));
        let namespaces =
            namespaces.filter(|all| name.eq_ignore_ascii_case("namespaces") && !all.contains('"'));
        // A signature proves no time, and a certificate authority could name any number of people.
        if !admits_us(namespaces.ok_or("only `namespaces=\"…\"` may stand between the name and the key")?) {
            return Ok(None);
        }
    }
    let names = parts[1].trim_matches('"').split(',').map(str::to_owned).collect();
    Ok(Some(Person { names, keys: BTreeSet::from([Key::of(&key)]) }))
}

/// The lines of a list that name a key, each with its number.
fn entries(list: &[String]) -> impl Iterator<Item = (&str, usize)> {
    list.iter()
        .map(|line| line.trim())
        .zip(1..)
        .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
}

/// The text of the list in the home at `root`.
pub(crate) fn list_text(root: &Path) -> Result<Option<String>> {
    let file = root.join(APPROVERS);
    if file.is_file() { text_file::read(&file) } else { Ok(None) }
}

/// For a command that cannot go on with a faulty list.
pub(crate) fn refusal(Problem { path, line, reason }: Problem) -> Error {
    Error::invalid(format!("{path}, line {line}: {reason}"))
        .with_hint("correct it; docs/teams.md describes the list and the numbers")
}

impl Policy {
    /// `list` is `None` where there is no such file. The numbers then count for nothing.
    pub fn new(list: Option<&str>, quorum: Quorum) -> std::result::Result<Self, Problem> {
        let Some(list) = list else { return Ok(Self::default()) };
        let list = Vec::from_iter(list.lines().map(str::to_owned));
        let mut people: Vec<Person> = Vec::new();
        for (line, number) in entries(&list) {
            let Some(new) = person_of(line).map_err(|cause| Problem::new(APPROVERS, number, cause))? else {
                continue;
            };
            let mut same = Vec::from_iter(people.extract_if(.., |known| known.is_also(&new)));
            same.push(new);
            people.push(Person {
                names: same.iter().flat_map(|person| person.names.clone()).collect(),
                keys: same.into_iter().flat_map(|person| person.keys).collect(),
            });
        }
        if people.len() < quorum.highest() {
            let (has, needs) = (people.len(), quorum.highest());
            let cause = format!("it has too few distinct people for the quorum: {has} of {needs}");
            return Err(Problem::new(APPROVERS, 1, cause));
        }
        Ok(Self { list, quorum, people })
    }

    pub fn has_list(&self) -> bool {
        !self.people.is_empty()
    }

    pub fn text(&self) -> Option<String> {
        self.has_list().then(|| phrasing::ended(self.list.iter().map(String::as_str)))
    }

    /// Comments and spacing say nothing of who may sign.
    pub fn has_list_of(&self, other: &Self) -> bool {
        entries(&self.list).map(|(line, _)| line).eq(entries(&other.list).map(|(line, _)| line))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.has_list_of(other) && self.quorum == other.quorum
    }

    /// The distinct people who hold any of `keys`. Without a list, only the fingerprints are known.
    pub fn signers(&self, keys: &BTreeSet<Key>) -> Vec<String> {
        if !self.has_list() {
            return keys.iter().map(|key| key.0.clone()).collect();
        }
        let signing = self.people.iter().filter(|person| !person.keys.is_disjoint(keys));
        signing.map(|person| person.names[0].clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use ssh_key::public::{Ed25519PublicKey, KeyData};

    use super::*;

    fn key(seed: u8) -> PublicKey {
        KeyData::Ed25519(Ed25519PublicKey([seed; 32])).into()
    }

    /// `<1>` in `list` stands for the first key, and so on.
    fn parse(list: &str) -> std::result::Result<Policy, Problem> {
        let list = (1..=4).fold(list.to_owned(), |list, seed| {
            list.replace(&format!("<{seed}>"), &key(seed).to_openssh().unwrap())
        });
        Policy::new(Some(&list), Quorum::default())
    }

    fn signers(list: &str) -> Vec<String> {
        parse(list).ok().unwrap().signers(&(1..=4).map(|seed| Key::of(&key(seed))).collect())
    }

    #[test]
    fn lines_that_share_a_name_or_a_key_are_one_person() {
        assert_eq!(
            signers("# staff\n\n  one <1> laptop\nONE\t<2>\n\"two words\" <3>\n"),
            ["one", "two words"]
        );
        assert_eq!(signers("one <1>\ntwo <1>\n"), ["one"]);
        assert_eq!(signers("one <1>\ntwo <2>\none,two <3>\nthree <4>"), ["one", "three"]);
    }

    #[test]
    fn namespaces_are_honoured_and_other_options_refused() {
        let list = "one namespaces=\"git,still*\" <1>\ntwo namespaces=\"git\" <2>\nthree namespaces=\"*,!stillhouse\" <3>";
        assert_eq!(signers(list), ["one"]);
        for line in [
            "two cert-authority <2>",
            "two valid-before=\"20270101\" <2>",
            "two namespaces=\"stillhouse\",valid-after=\"20270101\" <2>",
            "<2> two@laptop",
            "two ssh-ed25519 AAAAC3",
        ] {
            assert_eq!(parse(&format!("one <1>\n{line}\n")).err().map(|fault| fault.line), Some(2), "{line}");
        }
    }
}
