//! The fields of the form that decides a proposal.

use crate::handle::Unsent;
use crate::text::phrasing;

/// With a file's path after it: the text in its editor.
pub(super) const EDIT: &str = "edit:";
/// With a file's path after it: the [`text_mark`] that the editor has for as long as nobody has typed in it.
pub(super) const UNEDITED: &str = "unedited:";
/// The [`terms_mark`] of the terms that the diff on the page was drawn with. Only the desk's own page sends it.
pub(super) const SHOWN: &str = "shown";
/// The last refusal that the person was shown. A warning stops an approval only once.
pub(super) const WARNED: &str = "warned";
/// For a shared proposal, the name that binds the decision to the text on the page.
pub(super) const STATEMENT: &str = "statement";

pub(super) type Form = [(String, String)];

pub(super) fn field<'a>(form: &'a Form, name: &str) -> Option<&'a str> {
    form.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
}

/// The same for texts that differ only in their line ends.
pub(super) fn text_mark(text: &str) -> String {
    blake3::hash(phrasing::ended(phrasing::normalize(text).lines()).as_bytes()).to_hex()[..16].to_owned()
}

/// Of those terms that change the text of a file. A ticked pattern shows as such without the page being drawn again.
pub(super) fn terms_mark(terms: &Unsent) -> String {
    let Unsent { rule, except, edits, .. } = terms.masked();
    let lines = Vec::from_iter(except.iter().filter(|name| name.contains(':')));
    text_mark(&serde_json::json!([rule, lines, edits]).to_string())
}

pub(super) fn terms(form: &Form) -> Unsent {
    let typed = |name| field(form, name).filter(|text| !text.trim().is_empty()).map(phrasing::normalize);
    let edits = form.iter().filter_map(|(name, text)| Some((name.strip_prefix(EDIT)?, text)));
    let edits =
        edits.filter(|(path, text)| field(form, &format!("{UNEDITED}{path}")) != Some(&text_mark(text)));
    Unsent {
        reason: typed("reason").map(|reason| reason.trim().to_owned()),
        rule: typed("rule"),
        except: form.iter().filter(|(name, _)| name == "except").map(|(_, name)| name.clone()).collect(),
        edits: edits
            .map(|(path, text)| (path.to_owned(), phrasing::ended(phrasing::normalize(text).lines())))
            .collect(),
        ..Unsent::default()
    }
}
