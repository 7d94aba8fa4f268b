//! Words that mean the opposite of each other.

use std::sync::LazyLock;

use foldhash::{HashMap, HashMapExt};

use super::word_list::Word;
use super::words::stem;

/// Each line is an axis with two poles. Words of one pole can stand for each other; some axes have just one.
const AXES: &str = "
before beforehand prior earlier early first ahead | after afterwards afterward later late last
more most many | less least fewer fewest few
increase raise rise grow climb boost improve strengthen extend lengthen higher up | decrease reduce lower drop fall shrink decline cut worsen weaken shorten down
above over exceed beyond | below under beneath
large larger big bigger huge | small smaller tiny little
long longer lengthy | short shorter brief
high higher maximum max upper | low lower minimum min
fast faster quick quicker quickly rapid rapidly speed sooner | slow slower slowly
easy easier simple simpler | hard harder difficult complex complicated
good better best well | bad worse worst badly poor poorly
always often usually frequently commonly regularly | rarely seldom
allow permit accept approve grant admit | reject deny block refuse
enable activate on | disable deactivate off
include add keep retain preserve kept | exclude remove delete discard drop omit
start begin open launch resume | stop end close finish halt pause
succeed success successful pass work | fail failure break broke broken crash
help benefit improve | hurt harm hinder damage
build strengthen earn gain win | erode destroy undermine lose lost
safe secure harmless | dangerous risky harmful
required mandatory compulsory necessary | optional voluntary
public shared | private
manual manually hand | automatic automatically automated
internal inside | external outside
local locally | remote remotely
old older oldest stale outdated | new newer newest fresh latest
cheap cheaper | expensive costly
true right correct | false wrong
same identical | different
attract encourage | repel deter discourage
calm soothe | anger irritate annoy escalate
morning day daytime | evening night
weekday | weekend
upload push send sent | download pull receive
read | write written
ascending | descending
show shown visible reveal | hide hidden conceal
like love prefer enjoy | dislike hate
cause create | prevent
strong stronger | weak weaker
hot warm warmer | cold cool colder
full | empty
present | absent missing
formal | casual
together | separately apart
parallel concurrently | sequentially serially
only | anyone everyone anybody everybody
check verify confirm validate inspect |
short small brief concise |
fix repair mend resolve solve |
show display |
use employ |
need require |
buy purchase |
choose pick select |
reply answer response respond |
error mistake fault bug defect |
problem issue trouble |
customer client buyer shopper |
change modify edit alter update touch |
save store keep |
ask request |
tell inform notify |
run execute |
important essential crucial vital |
";

/// The axes that a stem lies on, and at which pole.
static POLES: LazyLock<HashMap<Word, Vec<(usize, bool)>>> = LazyLock::new(|| {
    let mut poles: HashMap<Word, Vec<_>> = HashMap::new();
    for (axis, (one, other)) in AXES.lines().filter_map(|line| line.split_once('|')).enumerate() {
        for (words, pole) in [(one, true), (other, false)] {
            words.split_whitespace().for_each(|word| poles.entry(stem(word)).or_default().push((axis, pole)));
        }
    }
    poles
});

pub(super) fn poles(stem: &str) -> &'static [(usize, bool)] {
    POLES.get(stem).map_or(&[], Vec::as_slice)
}

/// Whether the two differ by a negating affix, as `safe` and `unsafe` or `import` and `export` do.
pub(super) fn by_affix(a: &str, b: &str) -> bool {
    let negates = |long: &str, short: &str| {
        let prefixed =
            |prefix: &&str| long.strip_prefix(prefix).is_some_and(|rest| stem(rest) == stem(short));
        short.len() >= 4
            && ["un", "in", "im", "ir", "il", "dis", "non", "de", "mis", "anti", "a"].iter().any(prefixed)
    };
    let swaps = |a: &str, b: &str| {
        let same_rest = |(x, y): &(&str, &str)| {
            a.strip_prefix(x).zip(b.strip_prefix(y)).is_some_and(|(p, q)| p.len() >= 3 && stem(p) == stem(q))
        };
        [
            ("in", "ex"),
            ("im", "ex"),
            ("in", "out"),
            ("in", "de"),
            ("en", "de"),
            ("up", "down"),
            ("over", "under"),
            ("pre", "post"),
        ]
        .iter()
        .any(same_rest)
            || a.strip_suffix("ful").is_some_and(|root| b.strip_suffix("less") == Some(root))
    };
    negates(a, b) || negates(b, a) || swaps(a, b) || swaps(b, a)
}
