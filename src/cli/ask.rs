//! The review at a terminal. The store is not held while a person thinks.

use std::path::Path;

use console::{Key, Term};

use super::page::{Page, bold, dim, inert, say};
use super::{Front, show};
use crate::error::{At, Error, ErrorKind, Result};
use crate::text::{phrasing, text_file};
use crate::{Approval, HitKind, Id, Origin, ProposalState, Review, SearchOptions, Stillhouse};

/// Asks for any consent that the settings need. After a no, the command can still use recorded replies.
pub(super) fn for_consent(house: &Stillhouse) -> Result<()> {
    let Some(consent) = house.chat_consent()?.filter(|consent| consent.is_lacking()) else { return Ok(()) };
    let mut page = Page::default();
    say!(page, "The settings of this home name ", bold(&consent.to), ".");
    say!(page, "It would get ", &consent.sends, ".");
    say!(page, "Allow that from now on?  ", bold("[y]"), "es  ", bold("[n]"), "o");
    page.print();
    if is_yes() {
        house.consent(&consent)?;
    }
    Ok(())
}

pub(super) fn is_yes() -> bool {
    next_key("yn") == 'y'
}

/// Has the person pick, from their turns that are close to `rule`, those that it comes from. Gives their ids.
pub(super) fn for_turns(house: &Stillhouse, rule: &str) -> Result<Vec<String>> {
    let theirs = SearchOptions {
        kind: Some(HitKind::Episode),
        speaker: Some(Origin::Operator),
        ..SearchOptions::default()
    };
    let hits = house.search(rule, &theirs)?;
    let mut page = Page::default();
    for (hit, number) in hits.iter().zip(1..) {
        let day = hit.date.map_or(String::new(), |day| day.to_string());
        say!(page, bold(format!("{number:>2}")), " ", dim(day), " ", phrasing::abridge(&hit.text, 160));
    }
    page.print();
    if hits.is_empty() {
        return Ok(Vec::new());
    }
    loop {
        let mut page = Page::default();
        say!(
            page,
            "Which of your turns does the rule come from? Type their numbers, or none, and press Enter."
        );
        page.print();
        let typed = Term::stdout().read_line().unwrap_or_default();
        let numbers = typed.split([' ', ',']).filter(|number| !["", "none"].contains(number));
        let id =
            |number: &str| Some(hits.get(number.parse::<usize>().ok()?.checked_sub(1)?)?.id?.to_string());
        if let Some(picked) = numbers.map(id).collect() {
            return Ok(picked);
        }
    }
}

/// Shows each proposal and asks. Says whether the person went through them all, and did not quit.
pub(super) fn go_through(front: &Front, house: &Stillhouse, proposals: &[Id]) -> Result<bool> {
    for (at, id) in proposals.iter().enumerate() {
        let review = house.review(&id.to_string())?;
        front.print(&review, |page, review| {
            say!(page, dim(format!("── {} of {} ──", at + 1, proposals.len())));
            show::gate::review(page, review);
        });
        if !decide(front, house, &review)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Asks about a proposal that has been shown. Says whether to go on to the next.
pub(super) fn decide(front: &Front, house: &Stillhouse, review: &Review) -> Result<bool> {
    let id = review.name();
    let mut terms = Approval::default();
    if review.state != ProposalState::Pending {
        return Ok(true);
    }
    loop {
        let mut page = Page::default();
        say!(
            page,
            bold(if review.asks_for_rule { "[w]" } else { "" }),
            if review.asks_for_rule { "ord the rule  " } else { "" },
            bold("[a]"),
            "pprove  ",
            bold("[r]"),
            "eject  ",
            bold("[e]"),
            "dit  ",
            bold("[s]"),
            "kip  ",
            bold("[q]"),
            "uit"
        );
        page.print();
        let outcome = match next_key(if review.asks_for_rule { "waresq" } else { "aresq" }) {
            'a' => house.approve(&id, &terms),
            'w' => match typed_rule() {
                Some(rule) => house.approve(&id, &Approval { rule: Some(rule), ..terms.clone() }),
                None => continue,
            },
            'r' => house.reject(&id, None),
            'e' => {
                edit(house, review, &mut terms).unwrap_or_else(|error| front.complain(&error));
                continue;
            }
            key => {
                front.print(&(), |page, ()| {
                    say!(page, "Left pending: ", bold(format!("stillhouse review {}", review.id.short())))
                });
                return Ok(key == 's');
            }
        };
        match outcome {
            Ok(decided) => front.print(&decided, show::gate::decided),
            Err(error) if matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Stale) => {
                front.complain(&error);
                continue;
            }
            Err(error) => return Err(error),
        }
        break;
    }
    Ok(true)
}

fn typed_rule() -> Option<String> {
    let mut page = Page::default();
    say!(page, "Type the rule, and press Enter to approve it. An empty line goes back.");
    page.print();
    Term::stdout().read_line().ok().filter(|rule| !rule.trim().is_empty())
}

/// The next of `keys` that is pressed. The end of input means quit.
fn next_key(keys: &str) -> char {
    loop {
        match Term::stdout().read_key() {
            Ok(Key::Char(key)) if keys.contains(key.to_ascii_lowercase()) => {
                return key.to_ascii_lowercase();
            }
            Ok(Key::Escape | Key::CtrlC | Key::Char('\u{4}')) | Err(_) => return 'q',
            Ok(_) => {}
        }
    }
}

/// Lets the person change each proposed layer file, or strike patterns from a list, and shows the result.
fn edit(house: &Stillhouse, review: &Review, terms: &mut Approval) -> Result<()> {
    let mut page = Page::default();
    for file in review.files.iter().filter(|file| file.is_layer()) {
        let Some(proposed) = &file.text else { continue };
        let edited = run_editor(&file.path, terms.edits.get(&file.path).unwrap_or(proposed))?;
        show::gate::own_changes(&mut page, &file.path, proposed, &edited);
        if edited == *proposed {
            terms.edits.remove(&file.path)
        } else {
            terms.edits.insert(file.path.clone(), edited)
        };
    }
    show::gate::warnings(&mut page, &house.warnings_of_edits(&review.id.to_string(), terms)?);
    if !review.patterns.is_empty() {
        let kept = review.patterns.iter().filter(|pattern| !terms.except.contains(&pattern.id.to_string()));
        let mut list = String::new();
        for group in Vec::from_iter(kept).chunk_by(|a, b| a.group == b.group) {
            list.extend(group[0].group.iter().map(|name| format!("\n# {}\n", inert(name))));
            list.extend(
                group.iter().map(|pattern| format!("{} {}\n", pattern.id.short(), inert(&pattern.text))),
            );
        }
        let edited = run_editor(
            "patterns.txt",
            &format!("# Delete the line of each pattern to leave out. Other changes have no effect.\n{list}"),
        )?;
        terms.except = review
            .patterns
            .iter()
            .filter(|pattern| !edited.contains(&pattern.id.short()))
            .map(|pattern| pattern.id.to_string())
            .collect();
        say!(page, "Leaving out ", phrasing::counted(terms.except.len(), "pattern"), ".");
    }
    page.print();
    Ok(())
}

fn run_editor(name: &str, content: &str) -> Result<String> {
    let folder = tempfile::tempdir().at("create a folder in", &std::env::temp_dir())?;
    let file = folder.path().join(Path::new(name).file_name().unwrap_or_default());
    std::fs::write(&file, content).at("write", &file)?;
    let chosen = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|editor| !editor.trim().is_empty()));
    let editor = chosen.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.to_owned());
    // The variable may hold arguments, so a shell reads it; the file's name is never part of that text.
    let shell = if cfg!(windows) {
        ["cmd", "/C", &editor].map(str::to_owned).to_vec()
    } else {
        ["sh", "-c", &format!("{editor} \"$1\""), "sh"].map(str::to_owned).to_vec()
    };
    if !std::process::Command::new(&shell[0])
        .args(&shell[1..])
        .arg(&file)
        .status()
        .is_ok_and(|status| status.success())
    {
        return Err(Error::invalid(format!("the editor `{editor}` failed, so nothing was changed"))
            .with_hint("set EDITOR to one that is installed"));
    }
    Ok(text_file::read(&file)?.unwrap_or_default())
}
