//! The direction of the source's imports, which the compiler does not check within a crate.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::harness::{files_under, repository};

/// A module may use only those before it.
const ORDER: [&str; 24] = [
    "error", "event", "time", "disk", "engine", "text", "model", "home", "source", "distill", "gate",
    "rulebook", "draft", "export", "query", "team", "learn", "setup", "care", "handle", "web", "mcp", "cli",
    "python",
];
const FRONTS: [&str; 4] = ["web", "mcp", "cli", "python"];
/// What knows nothing of a home, so that a front may use it too.
const PLUMBING: [&str; 5] = ["error", "event", "time", "disk", "text"];
/// Stands for the public names of `lib.rs`.
const PUBLIC: &str = "";

/// Each module, such as `gate::review`, with the modules that it names.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn pattern(source: &str) -> Regex {
    Regex::new(source).unwrap()
}

/// `a::{b, c::{d, e}}` as `a::b`, `a::c::d` and `a::c::e`.
fn flatten(tree: &str) -> Vec<String> {
    static INNERMOST: LazyLock<Regex> = LazyLock::new(|| pattern(r"([\w:]*)\{([^{}]*)\}"));
    let mut flat = tree.to_owned();
    while let Some(group) = INNERMOST.captures(&flat) {
        let paths: Vec<_> = group[2]
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map(|name| format!("{}{name}", &group[1]))
            .collect();
        flat = flat.replacen(&group[0], &paths.join(","), 1);
    }
    flat.split(',').filter_map(|path| path.split_whitespace().next()).map(str::to_owned).collect()
}

/// The paths in a file's `use` lines and in its code. Comments and the file's own tests do not count.
fn paths(source: &str) -> Vec<String> {
    static IGNORED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^\s*//.*|pub\(in [\w:]+\)|(?s:^mod tests \{.*)"));
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\buse ([\w:]+(?:\{[^;]*\})?)|\b((?:crate|super)(?:::\w+)+)"));
    let code = IGNORED.replace_all(source, "");
    PATH.captures_iter(&code)
        .flat_map(|found| flatten(found.get(1).or(found.get(2)).unwrap().as_str()))
        .collect()
}

/// The innermost of `modules` on `path`, as that is written in `from`. `None` for another crate's path.
fn resolve(from: &str, path: &str, modules: &BTreeSet<&str>) -> Option<String> {
    let mut parts: Vec<&str> = from.split("::").collect();
    for (at, part) in path.split("::").enumerate() {
        match part {
            "crate" => parts.clear(),
            "super" => _ = parts.pop(),
            _ if modules.contains([&parts[..], &[part]].concat().join("::").as_str()) => parts.push(part),
            _ if at == 0 => return None,
            _ => break,
        }
    }
    Some(parts.join("::"))
}

fn imports(sources: &BTreeMap<String, String>) -> Imports {
    let modules: BTreeSet<&str> = sources.keys().map(String::as_str).collect();
    let named_in = |module: &String| {
        let named = paths(&sources[module]).into_iter().filter_map(|path| resolve(module, &path, &modules));
        (module.clone(), named.filter(|other| other != module).collect())
    };
    sources.keys().map(named_in).collect()
}

fn top(module: &str) -> &str {
    module.split("::").next().unwrap()
}

fn may_use(user: &str, used: &str) -> bool {
    let rank = |name: &str| {
        ORDER
            .iter()
            .position(|known| *known == name)
            .unwrap_or_else(|| panic!("give `{name}` its place in ORDER"))
    };
    if FRONTS.contains(&user) && !FRONTS.contains(&used) {
        used == PUBLIC || used == "handle" || PLUMBING.contains(&used)
    } else {
        used != PUBLIC && rank(used) <= rank(user)
    }
}

fn reaches(imports: &Imports, from: &str, goal: &str) -> bool {
    let mut seen = BTreeSet::new();
    let mut open = vec![from];
    while let Some(module) = open.pop() {
        open.extend(
            imports.get(module).into_iter().flatten().map(String::as_str).filter(|next| seen.insert(*next)),
        );
    }
    seen.contains(goal)
}

fn faults(sources: &BTreeMap<String, String>) -> Vec<String> {
    let imports = imports(sources);
    let mut faults = Vec::new();
    for (module, used) in imports.iter().flat_map(|(module, all)| all.iter().map(move |used| (module, used)))
    {
        if !may_use(top(module), top(used)) {
            faults.push(format!("{module} may not use crate::{used}"));
        } else if reaches(&imports, used, module) {
            faults.push(format!("{module} is in a circle with {used}"));
        }
    }
    faults
}

#[test]
fn modules_use_only_those_before_them_and_never_in_a_circle() {
    let mut sources = BTreeMap::new();
    for (path, bytes) in files_under(&repository("src")) {
        let Some(name) = path.strip_suffix(".rs") else { continue };
        let module = name.trim_end_matches("/mod").replace('/', "::");
        if !["lib", "main", "fuzz", "releases"].contains(&top(&module)) && !module.ends_with("::tests") {
            sources.insert(module, String::from_utf8(bytes).unwrap());
        }
    }
    assert!(sources.len() > ORDER.len());
    assert_eq!(faults(&sources), [""; 0]);
}

#[test]
fn each_kind_of_wrong_import_is_found() {
    let sources = [
        ("home", "fn read() { crate::gate::a::run() }"),
        ("gate", "mod a; mod b;"),
        ("gate::a", "use super::{b::{self, B}};"),
        ("gate::b", "use std::fs; // crate::web\nuse crate::gate::a::A;"),
        ("web", "use crate::{Stillhouse, gate::b::B};"),
    ];
    let sources = sources.map(|(module, code)| (module.to_owned(), code.replace(" // ", "\n// ")));
    assert_eq!(
        faults(&sources.into()),
        [
            "gate::a is in a circle with gate::b",
            "gate::b is in a circle with gate::a",
            "home may not use crate::gate::a",
            "web may not use crate::gate::b",
        ]
    );
}
