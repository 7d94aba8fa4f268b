//! After each day: gives each row that has gained support its best wording, and counts the episodes that say it.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::evidence::Evidence;
use super::pattern::{Founder, Pattern};
use super::telling::Telling;
use crate::distill::passages::passage::Passage;
use crate::engine::flow::{Recorded, Table};
use crate::engine::record::{Id, Item, Ref};
use crate::engine::store::Cache;
use crate::error::Result;
use crate::model::{Embedding, Similarity, Vector};
use crate::text::heads::sentence::Kinds;

/// A row's wording is chosen among this many of its first passages. It then stays, which bounds what a day costs.
const CONTENDERS: usize = 16;
/// A rival must be this much better than the present wording, since each change has to be approved.
const INCUMBENCY: Similarity = 400;

/// At least so many members are kept in memory, and at most twice as many. One takes about 600 bytes.
const RECENT_MEMBERS: usize = 250_000;

/// The members of the rows that were elected last, by the row's key. They lie all over the log, so to read one from
/// the store is to unpack a whole segment.
pub(super) struct Recent(Cache<Id, Vec<Member>>);

impl Default for Recent {
    fn default() -> Self {
        Self(Cache::new(RECENT_MEMBERS))
    }
}

struct Member {
    text: String,
    embedding: Ref<Recorded<Embedding>>,
    vector: Vector,
}

impl Member {
    fn new(text: &str, embedding: &Item<Recorded<Embedding>>) -> Self {
        Self { text: text.to_owned(), embedding: embedding.to_ref(), vector: embedding.vector().clone() }
    }

    fn telling(&self) -> Telling<'_> {
        Telling::with_vector(&self.text, &self.vector)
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

/// A row that has gained support today.
struct Ballot {
    row: Pattern,
    /// Its founder and its rivals, or else, where it is settled, its wording alone.
    members: Vec<Member>,
    today: Vec<Evidence>,
}

impl Ballot {
    fn is_settled(&self) -> bool {
        self.row.support as usize - self.today.len() >= CONTENDERS
    }

    fn first(&self) -> (&str, Ref<Recorded<Embedding>>) {
        if self.is_settled() { (&self.row.text, self.row.embedding) } else { self.row.founding() }
    }

    fn embeddings(&self) -> impl Iterator<Item = Id> {
        [self.first().1.id()].into_iter().chain(self.row.rivals.iter().map(|(_, embedding)| embedding.id()))
    }

    /// Those in memory may be of an earlier row of the same key, which was dropped.
    fn has_its_members(&self) -> bool {
        self.members.iter().map(|member| member.embedding.id()).eq(self.embeddings())
            && self.members[0].text == self.first().0
    }

    /// The row once the passages of today have had their say, and the members of its next ballot.
    fn elect(self) -> (Pattern, Vec<Member>) {
        let was_settled = self.is_settled();
        let Self { mut row, mut members, today } = self;
        members.reserve_exact(today.len());
        members.extend(today.iter().map(|one| Member::new(&one.passage.text, &one.embedding)));
        let (at, said) = best(&members, if was_settled { 1 } else { CONTENDERS }, &row.text);
        if was_settled {
            row.said = row.said.map(|before| before + said - 1);
            return (row, vec![members.swap_remove(at)]);
        }
        let founder = &members[0];
        row.founder = (at > 0).then(|| Founder { text: founder.text.clone(), embedding: founder.embedding });
        (row.text, row.embedding, row.said) = (members[at].text.clone(), members[at].embedding, Some(said));
        if members.len() >= CONTENDERS {
            row.rivals.clear();
            return (row, vec![members.swap_remove(at)]);
        }
        row.rivals.extend(today.iter().map(|one| (one.passage.to_ref(), one.embedding.to_ref())));
        (row, members)
    }
}

fn read_members(table: &Table<Pattern>, ballots: Vec<&mut Ballot>) -> Result<()> {
    let rivals = ballots.iter().flat_map(|ballot| &ballot.row.rivals);
    let passages = table.fetch_scattered::<Passage>(rivals.map(|(passage, _)| passage.id()))?;
    let embeddings = table.fetch_scattered(ballots.iter().flat_map(|ballot| ballot.embeddings()))?;
    let (mut passages, mut embeddings) = (passages.iter(), embeddings.iter());
    for ballot in ballots {
        let rivals = passages.by_ref().take(ballot.row.rivals.len()).map(|passage| passage.text.as_str());
        let texts = [ballot.first().0].into_iter().chain(rivals);
        ballot.members =
            texts.zip(&mut embeddings).map(|(text, embedding)| Member::new(text, embedding)).collect();
    }
    Ok(())
}

/// `joined` has, by the key of their row, the day's passages that did not found it.
pub(super) fn end_day(
    table: &mut Table<Pattern>,
    joined: BTreeMap<Id, Vec<Evidence>>,
    Recent(recent): &mut Recent,
) -> Result<()> {
    let mut ballots = Vec::new();
    for (key, today) in joined {
        let members = recent.take(&key).unwrap_or_default();
        ballots.extend(table.get(key)?.map(|row| Ballot { row: row.clone(), members, today }));
    }
    read_members(table, ballots.iter_mut().filter(|ballot| !ballot.has_its_members()).collect())?;
    for (row, members) in ballots.into_par_iter().map(Ballot::elect).collect::<Vec<_>>() {
        let size = members.len();
        recent.get(row.key, || Ok((members, size)))?;
        table.put(row.key, row);
    }
    Ok(())
}
