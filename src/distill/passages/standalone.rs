//! Which sentences say something that can be read without the conversation around them.
//!
//! A sentence that is a whole text was written to be read alone, and is judged leniently. One from
//! within a longer text must show that it leans on nothing before it. Rules of grammar come first, and then a
//! trained head for what no list can tell.

use std::ops::Range;

use crate::text::heads::sentence::Kinds;
use crate::text::sentences::{self, Sentence, is_stop, last_mark};
use crate::text::word_list::{Word, WordList};
use crate::text::words::{FUNCTION, words};
use crate::text::{credentials, language, lists, markdown};

const MAX_WORDS_WITHIN: usize = 42;
const MAX_WORDS_ALONE: usize = 120;
/// Without a full stop, a longer text was more likely cut off than left unpunctuated.
const MAX_UNPUNCTUATED_CHARS: usize = 170;

static CONNECTIVES: WordList = lists::STANDALONE.list("connectives");
static BARE_CONNECTIVES: WordList = lists::STANDALONE.list("bare_connectives");
static REPORTS: WordList = lists::STANDALONE.list("reports");
static OWN_WORK: WordList = lists::STANDALONE.list("own_work");
static INSTRUCTIONS: WordList = lists::STANDALONE.list("instructions");
static ADDRESSED_INSTRUCTIONS: WordList = lists::STANDALONE.list("addressed_instructions");
pub(crate) static CONDITIONS: WordList = lists::STANDALONE.list("conditions");
static PLEASANTRIES: WordList = lists::STANDALONE.list("pleasantries");
static COMMENTARY: WordList = lists::STANDALONE.list("commentary");
static BACK_REFERENCES: WordList = lists::STANDALONE.list("back_references");
static DEMONSTRATIVES: WordList = lists::STANDALONE.list("demonstratives");
pub(crate) static SURROUNDINGS: WordList = lists::STANDALONE.list("surroundings");
pub(crate) static DISCOURSE: WordList = lists::STANDALONE.list("discourse");
static BACKWARD: WordList = lists::STANDALONE.list("backward");
static REPORTING: WordList = lists::STANDALONE.list("reporting");
static DIARY: WordList = lists::STANDALONE.list("diary");
static ADVERBS: WordList = lists::STANDALONE.list("adverbs");
static DETERMINERS: WordList = lists::STANDALONE.list("determiners");
static SECOND_PERSON: WordList = lists::STANDALONE.list("second_person");
static SPEECH: WordList = lists::STANDALONE.list("speech");
static IMPERSONAL: WordList = lists::STANDALONE.list("impersonal");

/// A sentence that passed: where it stands, and how it reads on its own.
pub(crate) struct Statement {
    pub span: Range<usize>,
    pub text: String,
}

/// Every sentence of `text`, each with its statement or the rule that drops it.
pub(crate) fn judge_all(text: &str) -> Vec<(Range<usize>, Result<Statement, &'static str>)> {
    let all = sentences::split(text);
    let ends_text = |sentence: &Sentence| sentence.span.end == text.trim_end().len();
    all.iter()
        .map(|sentence| (sentence.span.clone(), judge(text, sentence, all.len() == 1, ends_text(sentence))))
        .collect()
}

fn judge(text: &str, sentence: &Sentence, alone: bool, ends_text: bool) -> Result<Statement, &'static str> {
    let whole = &text[sentence.span.clone()];
    let mark = last_mark(whole).unwrap_or(' ');
    if matches!(mark, '?' | '？' | '؟') {
        return Err("a question");
    }
    if whole.len() > 20 * MAX_WORDS_ALONE {
        return Err("too long");
    }
    let trails_off =
        mark == '…' || whole.ends_with("...") || matches!(mark, ':' | ',' | ';' | '-' | '—' | '：');
    if trails_off || !is_stop(mark) && !is_unpunctuated_note(text, sentence, ends_text) {
        return Err("a fragment or a heading");
    }
    let span = sentence.span.end - without_opener(whole, alone).len()..sentence.span.end;
    let statement = markdown::plain(&text[span.clone()]);
    let words = words(&statement);
    let foreign = language::is_foreign(&words);
    let limit = if alone || foreign { MAX_WORDS_ALONE } else { MAX_WORDS_WITHIN };
    let instruction = is_instruction(&statement) || ADDRESSED_INSTRUCTIONS.opens(&words).is_some();
    let shortest = if instruction || alone && is_stop(mark) {
        3
    } else if alone {
        4
    } else {
        5
    };
    if words.len() > limit {
        return Err("too long");
    }
    if words.len() < shortest {
        return Err("too short");
    }
    if !foreign {
        check_english(&words, alone, instruction)?;
    }
    check_shape(&statement)?;
    if credentials::taints(whole) || statement != whole && credentials::taints(&statement) {
        return Err("holds a credential");
    }
    // The head is the costliest test, and is not trusted to overrule an order.
    if let Some(fault) = (!alone && !instruction).then(|| Kinds::of(&statement).fault()).flatten() {
        return Err(fault);
    }
    let text = if span == sentence.span { statement } else { capitalized(&statement) };
    Ok(Statement { span, text })
}

/// A line that someone typed without a full stop, as opposed to a heading or a text that was cut off.
fn is_unpunctuated_note(text: &str, sentence: &Sentence, ends_text: bool) -> bool {
    let line = &text[sentence.span.clone()];
    let long_words: Vec<_> = line.split_whitespace().filter(|word| word.len() > 3).collect();
    let titled = long_words.len() > 1
        && long_words.iter().all(|word| !word.starts_with(char::is_lowercase))
        && line.is_ascii();
    let dangles = words(line).last().is_some_and(|word| {
        FUNCTION.has(word) && word.len() <= 3 && !["it", "up", "out", "off", "one"].contains(&word.as_str())
    });
    let short_text =
        text.len() <= 4 * MAX_UNPUNCTUATED_CHARS && text.chars().count() <= MAX_UNPUNCTUATED_CHARS;
    let placed = short_text || sentence.fills_block && (sentence.listed || !line.is_ascii()) && !ends_text;
    placed
        && !titled
        && !dangles
        && markdown::heading(line).is_none()
        && line.chars().count() <= MAX_UNPUNCTUATED_CHARS
}

fn without_opener(sentence: &str, alone: bool) -> &str {
    let mut rest = sentence;
    // A label, as in "**Latency:** the cache hides it" or "Key Finding: The cache hides it".
    if let Some((label, after)) = rest.split_once(':') {
        let after = after.trim_start_matches(['*', '_']);
        let is_marked = label.starts_with(['*', '_']) && !label.trim_matches(['*', '_']).contains('*');
        let is_titled = label.len() < 32 && label.split(' ').all(|word| word.starts_with(char::is_uppercase));
        if after.starts_with(' ') && (is_marked || !alone && is_titled) {
            rest = after.trim_start();
        }
    }
    for _ in 0..3 {
        let head = |end: usize| words(&rest[..end]).join(" ");
        let near = |at: &usize| *at < 32;
        let cut = [
            rest.find([',', ':']).filter(near).filter(|at| CONNECTIVES.has(&head(*at))).map(|at| at + 1),
            rest.find(", ")
                .filter(|at| !alone && cites_own_work(&rest[..*at], &rest[at + 2..]))
                .map(|at| at + 1),
            rest.find(' ').filter(near).filter(|at| BARE_CONNECTIVES.has(&head(*at))),
            rest.find(" that ")
                .filter(near)
                .filter(|at| !alone && REPORTS.has(&head(*at)))
                .map(|at| at + " that ".len()),
        ];
        match cut.into_iter().flatten().next() {
            Some(at) => rest = rest[at..].trim_start(),
            None => break,
        }
    }
    rest
}

/// As in "In my work on queues, I've found that…", where the claim that follows has to stand on its own merits.
/// With a figure, the opener stays, since it shows where the figure is supposed to come from.
fn cites_own_work(opener: &str, rest: &str) -> bool {
    let reports = |(report, _): (&str, _)| REPORTS.has(&words(report).join(" "));
    OWN_WORK.opens(&words(opener)).is_some()
        && rest.split_once(" that ").is_some_and(reports)
        && !rest.contains(|c: char| c.is_ascii_digit())
}

fn check_english(words: &[Word], alone: bool, instruction: bool) -> Result<(), &'static str> {
    let any = |list: &WordList| list.occurs_in(words);
    let followed = |first: &dyn Fn(&str) -> bool, within: usize, second: &WordList| {
        (0..words.len())
            .any(|at| first(&words[at]) && words[at + 1..].iter().take(within).any(|word| second.has(word)))
    };
    if PLEASANTRIES.opens(words).is_some() {
        return Err("a greeting or a pleasantry");
    }
    let is_resolution = words.iter().take(4).any(|word| word == "always" || word == "never");
    if COMMENTARY.opens(words).is_some() && !is_resolution {
        return Err("commentary on the conversation");
    }
    let verb = usize::from(words[0] == "just");
    if !alone
        && (DIARY.has(&words[verb]) || words[verb].ends_with("ed"))
        && FUNCTION.has(&words[verb + 1])
        && !instruction
    {
        return Err("a fragment or a heading");
    }
    let replies = any(&SECOND_PERSON)
        && (words[0] == "your"
            || followed(&|word| word == "your", 2, &DISCOURSE) && !instruction
            || followed(&|word| word.starts_with("you"), 2, &SPEECH) && !instruction
            || !alone && !instruction);
    if replies {
        return Err("a reply to someone");
    }
    // As in "it is rude to interrupt", where `it` stands for what follows.
    let judges_an_act =
        matches!(words, [_, is, verdict, to, ..] if is == "is" && to == "to" && !verdict.ends_with("ed"));
    let impersonal = words[0].starts_with("it")
        && (judges_an_act || words[1..].iter().take(3).any(|word| IMPERSONAL.has(word)));
    let points_back = |at: usize| {
        DEMONSTRATIVES.has(&words[at]) && !words.get(at + 1).is_some_and(|next| SURROUNDINGS.has(next))
    };
    let leans = if alone {
        let pronoun = ["it", "it's", "that", "that's", "this", "they"].contains(&words[0].as_str());
        pronoun && !impersonal && (words[0] != "this" || FUNCTION.has(&words[1]) || DISCOURSE.has(&words[1]))
    } else {
        let hedge = usize::from(words[0] == "perhaps" || words[0] == "maybe");
        let opens_back = BACK_REFERENCES.opens(&words[hedge..]).is_some()
            && !impersonal
            && !words.starts_with(&["rather", "than"].map(Word::new));
        let plural = |word: &Word| !FUNCTION.has(word) && (word.ends_with('s') || word == "people");
        let them =
            words.iter().position(|word| word == "them").is_some_and(|at| !words[..at].iter().any(plural));
        let that_thing = them
            || any(&BACKWARD)
            || followed(&|word| word == "that", 1, &DISCOURSE)
            || words
                .windows(2)
                .any(|pair| pair[0].ends_with("ing") && pair[1] == "that" && !REPORTING.has(&pair[0]));
        opens_back && words[1] != "of"
            || points_back(0)
            || !instruction && (that_thing || (0..words.len()).any(points_back))
    };
    if leans { Err("refers to something outside itself") } else { Ok(()) }
}

pub(crate) fn check_shape(statement: &str) -> Result<(), &'static str> {
    let prose: String = statement.split('`').step_by(2).collect();
    let punctuation: String = prose.chars().filter(|c| !c.is_ascii_alphanumeric() && *c != ' ').collect();
    let count = |marks: &[char]| punctuation.chars().filter(|c| marks.contains(c)).count();
    let formula = prose.contains("$\\")
        || prose.split('$').skip(1).any(|after| after.starts_with(char::is_alphabetic)) && count(&['$']) > 1;
    let letters = statement.chars().filter(|c| c.is_alphabetic()).count();
    if formula || count(&['{', '}', '\\', '=', '|', ';']) > 2 || letters * 2 < statement.chars().count() {
        return Err("code or a formula");
    }
    if count(&['"']) % 2 == 1 || count(&['“']) != count(&['”']) || count(&['(']) != count(&[')']) {
        return Err("a fragment or a heading");
    }
    let unquoted: usize = statement.split(['"', '“', '”']).step_by(2).map(str::len).sum();
    if unquoted * 3 < statement.len() { Err("a quotation") } else { Ok(()) }
}

/// Leaves alone a first word that may be a name in lower case, such as `npm`.
pub(crate) fn capitalized(text: &str) -> String {
    let first = text.split(' ').next().unwrap_or_default();
    match first.chars().next() {
        Some(initial)
            if first.contains(['a', 'e', 'i', 'o', 'u', 'y']) && !first.contains(['_', '.', '/']) =>
        {
            initial.to_uppercase().chain(text[initial.len_utf8()..].chars()).collect()
        }
        _ => text.to_owned(),
    }
}

/// Whether the statement tells someone what to do, outright or after a condition.
pub(crate) fn is_instruction(text: &str) -> bool {
    let commands = |clause: &str| {
        let words = words(&clause[..clause.floor_char_boundary(48)]);
        let [first, second, ..] = words.as_slice() else { return false };
        let bare = !FUNCTION.has(first)
            && !DIARY.has(first)
            && !["ing", "ed", "ly", "s"].iter().any(|end| first.ends_with(end));
        let is_subject = words
            .iter()
            .take(4)
            .skip(1)
            .any(|word| ["is", "are", "was", "were", "can", "should", "must"].contains(&word.as_str()));
        (INSTRUCTIONS.has(first)
            || bare && DETERMINERS.has(second) && !CONNECTIVES.has(first) && !ADVERBS.has(first))
            && !is_subject
    };
    let opener = text.split(' ').next().unwrap_or_default().to_lowercase();
    commands(text)
        || (CONDITIONS.has(&opener) || opener == "for")
            && at_first_comma(text).is_some_and(|(_, rest)| commands(rest))
}

/// The text on either side of its first comma outside brackets and quotation marks.
pub(crate) fn at_first_comma(text: &str) -> Option<(&str, &str)> {
    let is_outside = |before: &str| {
        before.matches(['(', '“']).count() == before.matches([')', '”']).count()
            && before.matches('"').count().is_multiple_of(2)
    };
    text.match_indices(", ")
        .map(|(at, _)| (&text[..at], &text[at + 2..]))
        .find(|(before, _)| is_outside(before))
}
