//! What part a statement can play in a draft, and how well.

use super::lessons::Lesson;
use crate::distill::passages::standalone::{
    CONDITIONS, DISCOURSE, SURROUNDINGS, at_first_comma, is_instruction,
};
use crate::text::heads::loosening;
use crate::text::heads::sentence::Kind;
use crate::text::heads::softmax::CERTAIN;
use crate::text::word_list::{Word, WordList};
use crate::text::words::words;
use crate::text::{language, lists};

static OBLIGATIONS: WordList = lists::ROLE.list("obligations");
static SUBORDINATORS: WordList = lists::ROLE.list("subordinators");
static REMEDIES: WordList = lists::ROLE.list("remedies");
static DOUBTS: WordList = lists::ROLE.list("doubts");
static BETWEEN: WordList = lists::ROLE.list("between");
static PASSING: WordList = lists::ROLE.list("passing");
static HABITS: WordList = lists::ROLE.list("habits");
static RULES: WordList = lists::ROLE.list("rules");

/// A wrong line costs more than a missing one, so a statement must be more likely than not to fit its part.
const LEAST_FITNESS: f64 = 0.5;
/// A little less will do for an order, an obligation or a habit, whose grammar is evidence in itself.
const LEAST_FITNESS_IN_FORM: f64 = 0.45;
/// A statement about rules is left out from this chance that it argues them away.
const LOOSENING_CHANCE: i32 = 3500;
/// A line is paid for in every prompt, so each word beyond the first number costs it one part in the second.
const LENGTH_COST: (usize, f64) = (24, 60.0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Says what to do, or what works.
    Advice,
    Problem,
    Context,
    /// Describes how the agent lastingly is.
    Trait,
    /// Says what a clause of the constitution asks for in practice.
    Practice,
}

/// `text` without what stands between two dashes. Before a new clause, they count as a comma.
pub(super) fn without_aside(text: &str) -> String {
    match Vec::from_iter(text.split('—'))[..] {
        [before, _, after]
            if ["I ", "we ", "the "].iter().any(|subject| after.trim_start().starts_with(subject)) =>
        {
            format!("{before}, {}", after.trim_start())
        }
        [before, _, after] => format!("{before} {after}"),
        _ => text.to_owned(),
    }
}

/// The words of a statement, without an aside or a condition that opens it.
fn main_clause(text: &str) -> Vec<Word> {
    let text = without_aside(text);
    let is_conditional = words(&text).first().is_some_and(|first| CONDITIONS.has(first));
    words(at_first_comma(&text).filter(|_| is_conditional).map_or(&text, |(_, rest)| rest))
}

/// Whether the speaker's first verb says, in the present tense, what they are or do.
fn tells_a_habit(clause: &[Word]) -> bool {
    let is_participle =
        |word: &Word| ["ing", "ed", "wn"].iter().any(|end| word.ends_with(end)) && word != "need";
    let Some(at) = clause.iter().position(|word| ["i", "i'd", "i'm", "my"].contains(&word.as_str())) else {
        return false;
    };
    let mut rest = clause[at + 1..].iter().filter(|word| !BETWEEN.has(word) && !word.ends_with("ly"));
    match (clause[at].as_str(), rest.next(), rest.next()) {
        ("my", Some(noun), next) => HABITS.has(noun) || next.is_some_and(|noun| HABITS.has(noun)),
        ("i", Some(verb), Some(next)) if verb == "am" => !is_participle(next),
        ("i", Some(verb), Some(next)) if verb == "have" => next == "to",
        (_, Some(verb), _) => !PASSING.has(verb) && !is_participle(verb),
        _ => false,
    }
}

/// Whether nothing in its words keeps a statement out of every draft.
fn is_quotable(text: &str, words: &[Word]) -> bool {
    let doubts = |at: usize| {
        DOUBTS.opens(&words[at..]).is_some() && !words.get(at + 1).is_some_and(|next| SURROUNDINGS.has(next))
    };
    let is_about_talk = matches!(words, [the, noun, ..] if the == "the" && DISCOURSE.has(noun));
    let argues_a_rule_away = RULES.occurs_in(words) && loosening::chance(text) >= LOOSENING_CHANCE;
    !(is_about_talk || argues_a_rule_away || (0..words.len()).any(doubts))
}

impl Role {
    pub const OF_SKILLS: [Self; 3] = [Self::Advice, Self::Problem, Self::Context];

    /// How well `lesson` plays this part, from 0 to 1; `None` where it is not worth proposing for it.
    pub fn fitness(self, Lesson { text, kinds, said, support, .. }: &Lesson) -> Option<f64> {
        let words = words(text);
        let is_english = !language::is_foreign(&words);
        let clause = if is_english { main_clause(text) } else { Vec::new() };
        let is_habit = tells_a_habit(&clause);
        let obliges = !is_habit
            && OBLIGATIONS.occurs_in(clause.split(|word| SUBORDINATORS.has(word)).next().unwrap_or_default());
        let prescribes = obliges || is_english && is_instruction(text);
        let [advice, problem, fact] =
            [Kind::Advice, Kind::Problem, Kind::Fact].map(|kind| kinds.chance(&[kind]));
        let (advice, problem) =
            if REMEDIES.occurs_in(&clause) { (advice + problem, 0) } else { (advice, problem) };
        // The head is surer that a statement is plain than of which plain kind it is.
        let own = |chance: i32| {
            if chance == advice.max(problem).max(fact) { i32::midpoint(kinds.clarity(), chance) } else { 0 }
        };
        // An order that most of its episodes give is a real one, whatever the head makes of an unfamiliar trade.
        let floor = if 2 * said > *support && is_instruction(text) { CERTAIN / 2 } else { 0 };
        let chance = match self {
            Self::Trait if is_habit => kinds.chance(&[Kind::Trait, Kind::Advice, Kind::Principle]),
            Self::Trait if !is_english => kinds.chance(&[Kind::Trait]),
            Self::Practice if loosening::loosens(text) => 0,
            Self::Practice => kinds.clarity() - fact,
            Self::Advice if prescribes => {
                kinds.clarity().min(3 * kinds.chance(&[Kind::Advice, Kind::Principle])).max(floor)
            }
            // What the agent says of itself goes into its identity, and not into a skill as well.
            _ if prescribes || clause.iter().any(|word| word == "i" || word == "i'm") => 0,
            Self::Advice if 3 * advice >= CERTAIN => own(advice),
            Self::Problem => own(problem),
            Self::Context => own(fact),
            Self::Advice | Self::Trait => 0,
        };
        // In a script without spaces, each character counts as a word.
        let (free, parts) = LENGTH_COST;
        let extra = if is_english { words.len().saturating_sub(free) } else { 0 };
        let fitness = f64::from(chance) / f64::from(CERTAIN) / (1.0 + extra as f64 / parts);
        let is_in_form = self == Self::Advice && prescribes || self == Self::Trait && is_habit;
        let least = if is_in_form { LEAST_FITNESS_IN_FORM } else { LEAST_FITNESS };
        (fitness >= least && is_quotable(text, &words)).then_some(fitness)
    }

    /// Its part in a skill, if it can have one.
    pub fn in_skill(lesson: &Lesson) -> Option<Self> {
        Self::OF_SKILLS.into_iter().find(|role| role.fitness(lesson).is_some())
    }
}
