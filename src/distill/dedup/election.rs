//! After each day: gives each row that has gained support its best wording, and counts the episodes that say it.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::at_hand::AtHand;
use super::evidence::Evidence;
use super::pattern::{Founder, Pattern};
use super::telling::Telling;
use crate::distill::passages::passage::Passage;
use crate::engine::flow::{Recorded, Table};
use crate::engine::record::{Id, Item};
use crate::error::Result;
use crate::model::{Embedding, Similarity};
use crate::text::heads::sentence::Kinds;

/// A row's wording is chosen among this many of its first passages. It then stays, which bounds what a day costs.
const CONTENDERS: usize = 16;
/// A rival must be this much better than the present wording, since each change has to be approved.
const INCUMBENCY: Similarity = 400;

/// The passages and embeddings of recent elections.
#[derive(Default)]
pub(super) struct Recent {
    passages: AtHand<Passage>,
    embeddings: AtHand<Recorded<Embedding>>,
}

struct Member {
    text: String,
    embedding: Item<Recorded<Embedding>>,
}

impl Member {
    fn telling(&self) -> Telling<'_> {
        Telling::new(&self.text, Some(&self.embedding))
    }
}

/// The position of the best of the first `contenders`, and how many of `members` say it.
fn best(members: &[Member], contenders: usize, present: &str) -> (usize, u32) {
    let tellings: Vec<Telling> = members.iter().map(Member::telling).collect();
    let said = |own: &Telling| tellings.iter().filter(|other| other.says(own)).count() as u32;
    let counts: Vec<u32> = tellings.iter().take(contenders).map(said).collect();
    let most = counts.iter().copied().max().unwrap_or(0);
    let merit = |at: &usize| {
        let own = &tellings[*at];
        let cosines = tellings.iter().filter_map(|other| other.cosine(own));
        cosines.take(CONTENDERS).sum::<Similarity>() / tellings.len().min(CONTENDERS) as Similarity
            + Kinds::of(own.text).clarity() / 2
            + if own.text == present { INCUMBENCY } else { 0 }
    };
    let tied: Vec<usize> = (0..counts.len()).filter(|at| counts[*at] == most).collect();
    // Of equals, the earliest.
    (if let [only] = tied[..] { only } else { tied.into_iter().rev().max_by_key(merit).unwrap_or(0) }, most)
}

/// `row` once the passages of `today` have had their say. `members` are its founder and its rivals, or else, where
/// it is settled, its wording alone.
fn elect(mut row: Pattern, mut members: Vec<Member>, today: &[Evidence]) -> Pattern {
    let was_settled = is_settled(&row, today);
    let member = |Evidence { passage, embedding, .. }: &Evidence| Member {
        text: passage.text.clone(),
        embedding: embedding.clone(),
    };
    members.extend(today.iter().map(member));
    let (at, said) = best(&members, if was_settled { 1 } else { CONTENDERS }, &row.text);
    if was_settled {
        row.said = row.said.map(|before| before + said - 1);
        return row;
    }
    if members.len() < CONTENDERS {
        row.rivals.extend(today.iter().map(|one| (one.passage.to_ref(), one.embedding.to_ref())));
    } else {
        row.rivals.clear();
    }
    let founder = &members[0];
    row.founder =
        (at > 0).then(|| Founder { text: founder.text.clone(), embedding: founder.embedding.to_ref() });
    (row.text, row.embedding, row.said) =
        (members[at].text.clone(), members[at].embedding.to_ref(), Some(said));
    row
}

fn is_settled(row: &Pattern, today: &[Evidence]) -> bool {
    row.support as usize - today.len() >= CONTENDERS
}

/// `joined` has, by the key of their row, the day's passages that did not found it.
pub(super) fn end_day(
    table: &mut Table<Pattern>,
    joined: BTreeMap<Id, Vec<Evidence>>,
    recent: &mut Recent,
) -> Result<()> {
    let mut rows = Vec::new();
    for (key, today) in joined {
        rows.extend(table.get(key)?.map(|row| (row.clone(), today)));
    }
    let first = |(row, today): &(Pattern, Vec<Evidence>)| {
        let (text, embedding) =
            if is_settled(row, today) { (&*row.text, row.embedding) } else { row.founding() };
        (text.to_owned(), embedding.id())
    };
    let (texts, embeddings): (Vec<String>, Vec<Id>) = rows.iter().map(first).unzip();
    let rivals = || rows.iter().flat_map(|(row, _)| &row.rivals);
    let passages =
        recent.passages.fetch_all(table, &Vec::from_iter(rivals().map(|(passage, _)| passage.id())))?;
    let member = |(text, embedding)| Member { text, embedding };
    let firsts = texts.into_iter().zip(recent.embeddings.fetch_all(table, &embeddings)?).map(member);
    let mut rivals = (passages.iter().map(|passage| passage.text.clone()))
        .zip(
            recent
                .embeddings
                .fetch_all(table, &Vec::from_iter(rivals().map(|(_, embedding)| embedding.id())))?,
        )
        .map(member);
    let mut ballots = Vec::new();
    for ((row, today), first) in rows.into_iter().zip(firsts) {
        let members = [first].into_iter().chain(rivals.by_ref().take(row.rivals.len())).collect();
        for Evidence { passage, embedding, .. } in today.iter().filter(|_| !is_settled(&row, &today)) {
            recent.passages.keep(passage);
            recent.embeddings.keep(embedding);
        }
        ballots.push((row, members, today));
    }
    let elected: Vec<Pattern> =
        ballots.into_par_iter().map(|(row, members, today)| elect(row, members, &today)).collect();
    elected.into_iter().for_each(|row| table.put(row.key, row));
    Ok(())
}
