//! Credentials that are known by their place in an address, a header or a command.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::value::{self, Written, expression};

/// A place: what leads up to the value there, what ends it besides a space, and what it has to look like.
struct Place {
    /// A text that has none of these is not searched, and most texts spare us building the expression.
    cues: &'static [&'static str],
    lead: LazyLock<Regex>,
    ends: &'static [char],
    fits: fn(&str) -> bool,
}

macro_rules! place {
    ($cues:expr, $lead:expr, $ends:expr, $fits:expr) => {
        Place { cues: &$cues, lead: LazyLock::new(|| expression($lead)), ends: &$ends, fits: $fits }
    };
}

fn any(_: &str) -> bool {
    true
}

fn is_no_word(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic)
        || value::is_random(value)
}

fn has_random_part(path: &str) -> bool {
    path.split(['/', '?', '=']).any(value::is_random)
}

/// The value starts where the lead's group does, or else where the lead ends.
static PLACES: [Place; 15] = [
    place!(["@tcp(", "@unix("], r"\w:()[!-~]+@(?:tcp|unix)\(", ['@'], any),
    place!(["://"], r"://()[\w-]{16,}(?::[\w-]*)?@", ['@', ':'], value::is_random),
    place!(
        ["hook", "ifttt", "chat.googleapis", "hc-ping"],
        r"https?://(?:[\w.-]*(?:hook|ifttt|hc-ping|chat\.googleapis)[\w.-]*(?:/services)?|[\w.:-]+(?:/[\w.-]+)*?/[\w-]*hooks?)/",
        [')', '>'],
        has_random_part
    ),
    place!(
        ["uthorization", "UTHORIZATION"],
        r#"(?i)authorization(?:\\?["']?[:=,] ?\\?["']?(?:\w+ )?| ["']\w+ )"#,
        ['\''],
        is_no_word
    ),
    place!(["Bearer ", "bearer "], r"(?i)\bbearer ", ['\''], |token| token.len() >= 12 && is_no_word(token)),
    place!(
        ["ookie", " -b "],
        r#"(?:[Cc]ookie:? | -b )["']?(?:[\w.-]+=[\w.-]{0,15}; ?)*[\w.-]+="#,
        [';', '\''],
        value::is_random
    ),
    place!(["mysql", "mariadb", "7z"], r"\b(?:mysql\w*|mariadb[\w-]*|7za?) (?:[ -~]*? )?-p", [], any),
    place!(
        ["sshpass", "mongo", " login ", "bolt:", "cqlsh"],
        r"\b(?:sshpass -p ?|(?:mongo\w*|cqlsh|(?:docker|podman|az|oc|cf|registry) login) (?:[!-%'-:<-{]+ +)*?-p +)",
        [],
        any
    ),
    place!(
        ["redis-cli", "sqlcmd", "zip ", "ldap", "mosquitto", "ipmitool"],
        r"\b(?:redis-cli (?:[ -~]*? )?-a|(?:sqlcmd|(?:un)?zip|mosquitto_\w+|ipmitool) (?:[ -~]*? )?-P|ldap\w+ (?:[ -~]*? )?-w) +",
        [],
        any
    ),
    place!(
        ["curl", "http ", "wget", "smbclient"],
        r#"\b(?:curl|http|wget|smbclient)\s(?:(?:[ -~]|\\\n)*?\s)?(?:-[a-zA-Z]*[uUa] ?|--(?:proxy-)?user[ =]|--auth[ =])["']?[\w.@${}\\/-]*[:%]"#,
        ['\''],
        any
    ),
    place!(
        ["htpasswd", " pass:"],
        r"\bhtpasswd (?:-\w+ )*-\w*b\w* (?:-\w+ )*[!-~]+ [!-~]+ |-\w+ pass:",
        [],
        any
    ),
    place!(
        ["sudo -S", "-stdin", "chpasswd"],
        r#"\becho (?:-n )?(?:["']?\w+:)?()[!-~]+ *\| *(?:sudo -S|(?:sudo )?chpasswd|[ -~]*-stdin)"#,
        ['|', '\''],
        any
    ),
    place!(["IDENTIFIED", "identified"], r#"(?i)\bidentified (?:with \w+ )?by ()["']"#, [], any),
    place!(["auth=", "Auth(", "login("], r#"(?:auth=|Auth|login)\(["'][\w.@+-]+["'], ?()["']"#, [], any),
    // A line of `.pgpass`.
    place!([":543"], r"(?m)^[\w.*-]+:543\d:[\w*-]+:[\w*-]+:", [], any),
];

/// One pass over a text, in place of one for each cue.
static ANY_CUE: LazyLock<Regex> = LazyLock::new(|| {
    expression(
        &Vec::from_iter(PLACES.iter().flat_map(|place| place.cues).map(|cue| regex::escape(cue))).join("|"),
    )
});

/// A password may have an `@` of its own, so it reaches to the last one before the host. Where it has a slash, a
/// capital tells it from a port and a path.
static IN_ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| expression(r"://[\w.%+~$@{}-]*:([!#-&(-.0-~]+|\w*[A-Z][\w+=]*/[\w/+=]*)@[\w\[$<{-]"));

pub(super) fn find(text: &str, found: &mut Vec<Range<usize>>) {
    // Every place has one of these, and most sentences have none.
    if !text.contains([':', '-', '\'', '"', '=', '|']) && !text.contains("earer ") {
        return;
    }
    if text.contains("://") && text.contains('@') {
        let passwords = IN_ADDRESS.captures_iter(text).filter_map(|address| address.get(1));
        found.extend(passwords.filter(|word| !value::is_stand_in(word.as_str())).map(|word| word.range()));
    }
    if !ANY_CUE.is_match(text) {
        return;
    }
    for place in PLACES.iter().filter(|place| place.cues.iter().any(|cue| text.contains(cue))) {
        for lead in place.lead.captures_iter(text) {
            let start = lead.get(1).map_or(lead.get_match().end(), |group| group.start());
            let value = Written::at(text, start).up_to(place.ends);
            if !value::is_stand_in(value.text) && (place.fits)(value.text) {
                found.push(value.span);
            }
        }
    }
}
