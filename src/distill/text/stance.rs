//! What a correction asks for and what it turns down.
//!
//! "Use pnpm" and "stop running npm, we are on pnpm" share little but their stance. They are too short for a
//! cosine alone, and a count of negations would set them against each other.

use std::collections::BTreeSet;

use super::opposites;
use super::words::{FUNCTION, WordList, stem, words};

static REFUSING: WordList = WordList::new(
    "not no never don't doesn't shouldn't mustn't can't cannot stop quit avoid skip skipping forget without instead_of rather_than drop ditch",
);
/// After a refusal, these bring in what must be done: "never push without testing".
static EXCEPTING: WordList = WordList::new("without until unless before");
/// These bring in the occasion, which is neither asked for nor refused.
static OCCASIONS: WordList =
    WordList::new("before after when whenever if unless until once while because since then prior");
/// Words that any correction may have.
static COMMON: WordList = WordList::new(
    "use uses using used prefer stick go goes repo repository project codebase again anymore ever first time thing \
     things stuff way like want need needs sure make keep put longer right now directly straight everything anything \
     add adding call calls calling code new worry bother mind care",
);

#[derive(Default)]
pub(crate) struct Stance {
    wanted: BTreeSet<String>,
    refused: BTreeSet<String>,
    occasion: BTreeSet<String>,
}

impl Stance {
    pub fn of(text: &str) -> Self {
        // In code marks, even a word such as `any` names something.
        let marked: Vec<_> = text
            .split('`')
            .zip([false, true].into_iter().cycle())
            .map(
                |(part, is_code)| {
                    if is_code && FUNCTION.has(part) { format!("{part}0") } else { part.to_owned() }
                },
            )
            .collect();
        let (text, mut stance) = (marked.concat(), Self::default());
        for clause in text
            .split([',', ';', ':', '—', '(', ')'])
            .flat_map(|part| part.split(" - "))
            .flat_map(|part| part.split(" but "))
        {
            stance.take(&words(clause));
        }
        // "Do not edit the migrations, add a new migration" is about migrations, and takes no side on them.
        let both = &stance.wanted & &stance.refused;
        (stance.wanted, stance.refused) = (&stance.wanted - &both, &stance.refused - &both);
        stance.occasion.extend(both);
        stance
    }

    fn take(&mut self, words: &[String]) {
        let (mut refusing, mut is_occasion, mut refused) = (false, false, BTreeSet::new());
        for (at, word) in words.iter().enumerate() {
            // As in "prefer this over that", where the two words do not stand together.
            let follows = |this: &str, marker: &str| {
                word == this && words[..at.saturating_sub(1)].iter().any(|earlier| earlier == marker)
            };
            if refusing && EXCEPTING.has(word) {
                self.occasion.append(&mut refused);
                refusing = false;
            } else if REFUSING.opens(&words[at..words.len().min(at + 2)]).is_some()
                || follows("over", "prefer")
                || follows("than", "rather")
            {
                refusing = !refusing;
            } else if OCCASIONS.has(word) {
                is_occasion = true;
            } else if word == "use" && !refused.is_empty() {
                refusing = false;
            } else if !FUNCTION.has(word) && !COMMON.has(word) {
                if is_occasion {
                    &mut self.occasion
                } else if refusing {
                    &mut refused
                } else {
                    &mut self.wanted
                }
                .insert(subject(word));
            }
        }
        self.refused.extend(refused);
    }

    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty() && self.refused.is_empty() && self.occasion.is_empty()
    }

    /// Whether one asks for all that the other turns down, or for the opposite of what the other does.
    pub fn opposes(&self, other: &Self) -> bool {
        let overrules = |one: &Self, other: &Self| {
            !one.wanted.is_disjoint(&other.refused)
                && one.refused.is_disjoint(&other.refused)
                && other.refused.iter().all(|stem| one.mentions(stem))
        };
        let reversed = |stem: &String| stem.strip_suffix(" true").map(|axis| format!("{axis} false"));
        let inverts = |a: &BTreeSet<String>, b: &BTreeSet<String>| {
            (a - b).iter().filter_map(reversed).any(|stem| b.contains(&stem) && !a.contains(&stem))
        };
        [(self, other), (other, self)]
            .into_iter()
            .any(|(a, b)| overrules(a, b) || inverts(&a.refused, &b.refused))
    }

    pub fn refuses(&self) -> bool {
        !self.refused.is_empty()
    }

    fn mentions(&self, stem: &String) -> bool {
        self.wanted.contains(stem) || self.refused.contains(stem) || self.occasion.contains(stem)
    }

    /// How far the two ask for, or turn down, the same things.
    pub fn agreement(&self, other: &Self) -> Agreement {
        let sides = [(&self.wanted, &other.wanted), (&self.refused, &other.refused)];
        let shared = |(a, b): &(&BTreeSet<String>, &BTreeSet<String>)| a.intersection(b).count();
        let is_within = |side: &BTreeSet<String>, whole: &Self| side.iter().all(|stem| whole.mentions(stem));
        // Refusing the same thing is not enough where each wants something else in its place.
        let want_otherwise = !self.wanted.is_empty() && !other.wanted.is_empty() && shared(&sides[0]) == 0;
        let contains = |side @ (a, b): &(&BTreeSet<String>, &BTreeSet<String>)| {
            shared(side) > 0
                && (is_within(a, other) || is_within(b, self))
                && 4 * shared(side) >= a.len().max(b.len())
        };
        let heard = |one: &Self, other: &Self| {
            one.wanted.iter().chain(&one.refused).filter(|stem| other.mentions(stem)).count()
        };
        let mentioned = heard(self, other).max(heard(other, self));
        match () {
            () if self.opposes(other) => Agreement::None,
            () if sides.iter().all(|side| shared(side) == 0)
                && self.occasion.intersection(&other.occasion).count() >= 2 =>
            {
                Agreement::Little
            }
            () if sides.iter().all(|side| shared(side) == 0) => Agreement::None,
            () if sides.iter().any(contains) && !want_otherwise => Agreement::Whole,
            () if mentioned >= 2 || sides.iter().any(contains) => Agreement::Much,
            () => Agreement::Little,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Agreement {
    None,
    /// One word.
    Little,
    Much,
    /// All that one of them asks for, or all that it turns down.
    Whole,
}

/// One stem for all the words that can stand for each other, such as `delete` and `remove`.
fn subject(word: &str) -> String {
    // A tool goes by its work: a logger by logging.
    let stem = word
        .strip_suffix("er")
        .filter(|root| root.len() >= 4 && opposites::poles(word).is_empty())
        .map_or_else(|| stem(word), |root| stem(&format!("{root}ing")));
    opposites::poles(&stem).last().map_or(stem, |(axis, pole)| format!("{axis} {pole}"))
}
