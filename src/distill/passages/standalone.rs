//! Which sentences say something that can be read without the conversation around them.
//!
//! A sentence that is a whole text was written to be read alone, and is judged leniently. One from
//! within a longer text must show that it leans on nothing before it.

use std::ops::Range;

use crate::text::sentences::{self, Sentence, is_stop, last_mark};
use crate::text::word_list::{Word, WordList};
use crate::text::words::{FUNCTION, words};
use crate::text::{credentials, language, markdown};

pub(super) const MAX_WORDS_WITHIN: usize = 42;
const MAX_WORDS_ALONE: usize = 120;
/// Without a full stop, a longer text was more likely cut off than left unpunctuated.
const MAX_UNPUNCTUATED_CHARS: usize = 170;

/// Openers that tie a sentence to the one before and can be left off without changing what it says.
static CONNECTIVES: WordList = WordList::new(
    "however yet but and so also still thus therefore hence ultimately furthermore moreover additionally conversely \
     meanwhile indeed actually interestingly crucially importantly specifically similarly consequently finally \
     first second third overall essentially honestly in_fact in_short in_practice in_other_words in_contrast \
     that_said for_example for_instance after_all of_course as_a_result on_the_other_hand in_my_experience \
     note lesson takeaway reminder remember lesson_learned note_to_self no nope ok okay again yes please",
);
/// Those that need no comma or colon after them.
static BARE_CONNECTIVES: WordList = WordList::new("but yet and please");
/// Openers that report the statement which follows `that`.
static REPORTS: WordList = WordList::new(
    "this_suggests this_implies this_means this_shows it_suggests it_seems it_turns_out it_appears \
     i've_found i_have_found i_found i've_noticed i_have_noticed i_noticed i've_observed i_have_observed i_observed \
     i've_learned i_have_learned i_learned i_realized i_realised i_discovered we_found we've_found we_learned",
);
static INSTRUCTIONS: WordList = WordList::new(
    "always never don't do avoid use run keep check prefer ask make write read add remove put set stop start test \
     verify confirm treat back commit push pin wait tell say give take leave let send save store retry restart review \
     update remember ensure be try call name log record quote reply answer state show split batch rotate deploy \
     install format lint rebase squash merge look compare measure cap limit document explain include mention get",
);
static ADDRESSED_INSTRUCTIONS: WordList = WordList::new(
    "you_should you_must you_need you_have_to you_can't you_cannot you_shouldn't you_mustn't you_never you_always you_may_not",
);
static CONDITIONS: WordList = WordList::new("if when whenever before after once unless");
pub(super) static PLEASANTRIES: WordList = WordList::new(
    "hello hi hey greetings welcome thanks thank cheers congrats congratulations sorry apologies wow absolutely \
     exactly agreed sure well_said good_morning good_evening good_point good_question good_catch good_luck \
     great_point great_post great_question great_work great_insight nice_work nice_post what_a love_this love_the \
     looking_forward glad happy_to got_it sounds_good best_regards have_a_great have_a_nice feel_free hope",
);
/// The speaker steering a conversation or narrating their next step.
static COMMENTARY: WordList = WordList::new(
    "let_me let's let_us now_let now_i next_i i'll we'll i'm_going i_am_going i'm_curious i_am_curious \
     i'm_also_curious i'm_particularly i_am_particularly i_wonder i'm_wondering i'd_love i_would_love i'd_like \
     i_would_like i'd_be i_appreciate i_agree i_love i_await i_look_forward i_hope i_invite i_propose i'm_glad i_am_glad i'm_happy i'm_excited \
     i_need_to_clarify i_must_ask i_ask looking_at my_question my_honest_question here_is here's here_are",
);
/// Openers that stand for something said before.
static BACK_REFERENCES: WordList = WordList::new(
    "it it's its that that's they they're they'd they've they'll it'd he's she's their he she his her both either neither such which or instead otherwise \
     then rather not nor like just_as much_like because the_former the_latter the_same the_other another one_is \
     in_that in_such in_doing_so by_doing doing_so if_so if_not",
);
static DEMONSTRATIVES: WordList = WordList::new("this these those here");
/// What `this` may point at without an earlier sentence.
static SURROUNDINGS: WordList = WordList::new(
    "repo repository project codebase team company machine server cluster service app site package workspace \
     branch week month year morning platform forum",
);
static DISCOURSE: WordList = WordList::new(
    "post author text fragment passage comment reply message point observation question argument framing metaphor \
     analogy insight idea description distinction claim phrase sentence excerpt example response suggestion \
     reflection premise thread discussion snippet statement perspective experience",
);
/// `the` and one of these names what is being replied to.
static REPLIED_TO: WordList = WordList::new(
    "post post's author author's text fragment passage excerpt snippet metaphor analogy phrase sentence",
);
static REACTIONS: WordList = WordList::new(
    "resonates resonate resonated resonant chord fascinating intriguing wonder wondering curious hits_hard hits_home \
     hits_close lands_hard cuts_deep cuts_right strikes_me struck_me reminds_me aligns_with mirrors_my echoes_my \
     drew_me draws_me drew_my caught_me caught_my catches_my pushed_me pulled_me the_preceding \
     our_thread our_chat our_conversation our_exchange our_discussion",
);
/// Phrases that compare with, or point at, something said before.
static BACKWARD: WordList = WordList::new(
    "similar that's that_exact that_specific that_same that_very that_kind that_sort such_a such_an the_answer \
     of_that in_that to_that for_that with_that without_that from_that on_that about_that into_that by_that at_that",
);
/// Words in -ing after which `that` opens a clause and points at nothing.
static REPORTING: WordList = WordList::new(
    "something anything nothing everything thing recognizing recognising admitting acknowledging knowing realizing \
     realising ensuring suggesting showing assuming accepting understanding believing saying meaning finding \
     claiming checking confirming proving noting",
);
/// Past tenses with which a diary line opens, besides those in -ed.
static DIARY: WordList = WordList::new("spent ran got made took went did sent wrote found built had saw met");
/// Bare words that can stand before a noun phrase without being a command.
static ADVERBS: WordList = WordList::new(
    "maybe perhaps now today yesterday half unlike like given despite beyond across almost imagine consider",
);
static DETERMINERS: WordList = WordList::new("the a an all every each any your");
static SECOND_PERSON: WordList = WordList::new("you your yours you're you've you'd you'll yourself");
static SPEECH: WordList = WordList::new(
    "say said mention mentioned describe described note noted ask asked suggest suggested mean meant raise raised \
     wrote point pointed highlight highlighted identify identified frame framed propose proposed state stated",
);
static IMPERSONAL: WordList = WordList::new(
    "better best safer faster easier harder cheaper important essential necessary wrong unfair fine safe unsafe \
     worth possible impossible hard easy acceptable risky wise unwise mistake pointless useful good bad dangerous helps takes pays",
);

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

pub(super) fn judge(
    text: &str,
    sentence: &Sentence,
    alone: bool,
    ends_text: bool,
) -> Result<Statement, &'static str> {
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
    if credentials::taints(whole) || credentials::taints(&statement) {
        return Err("holds a credential");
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
    // As in "my first reaction was relief", which does not say to what.
    let is_reaction = |pair: &[Word]| pair[0] == "reaction" && pair[1] != "to";
    let reacts = any(&REACTIONS) || words.windows(2).take(5).any(is_reaction);
    if replies || !alone && (reacts || followed(&|word| word == "the", 1, &REPLIED_TO) && !instruction) {
        return Err("a reply to someone");
    }
    let impersonal = words[0].starts_with("it") && words[1..].iter().take(3).any(|word| IMPERSONAL.has(word));
    let points_back = |at: usize| {
        DEMONSTRATIVES.has(&words[at]) && !words.get(at + 1).is_some_and(|next| SURROUNDINGS.has(next))
    };
    let leans = if alone {
        let pronoun = ["it", "it's", "that", "that's", "this", "they"].contains(&words[0].as_str());
        pronoun
            && !impersonal
            && (words[0] != "this" || FUNCTION.has(&words[1]) || DISCOURSE.has(&words[1]) || any(&REACTIONS))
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

pub(super) fn check_shape(statement: &str) -> Result<(), &'static str> {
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
pub(super) fn capitalized(text: &str) -> String {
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
