//! Groups lessons, and picks among them, by their embeddings.

use super::lessons::Lesson;
use super::quotable::Quotable;
use crate::distill::chat::subjects;
use crate::model::Similarity;

/// The groups within which the mean cosine reaches `floor`. Members keep the order that they have in `all`.
pub(super) fn by_average_linkage<'a>(all: &[&'a Lesson], floor: Similarity) -> Vec<Vec<&'a Lesson>> {
    let vectors: Vec<_> = all.iter().map(|lesson| lesson.embedding.vector()).collect();
    let groups = subjects::by_average_linkage(&vectors, floor);
    groups.into_iter().map(|group| group.into_iter().map(|member| all[member]).collect()).collect()
}

/// Up to `limit` of `all`, in order, without any that nearly repeats one taken before it.
pub(super) fn varied<'a>(
    all: impl IntoIterator<Item = &'a Quotable>,
    limit: usize,
    too_close: Similarity,
) -> Vec<&'a Quotable> {
    let mut taken: Vec<&Quotable> = Vec::new();
    for one in all {
        let repeats = |other: &&Quotable| other.lesson.cosine(&one.lesson) >= too_close;
        if taken.len() < limit && !taken.iter().any(repeats) {
            taken.push(one);
        }
    }
    taken
}
