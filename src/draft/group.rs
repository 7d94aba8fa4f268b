//! Groups lessons, and picks among them, by their embeddings.

use super::lessons::Lesson;
use crate::distill::chat::subjects;
use crate::model::Similarity;

/// The groups within which the mean cosine reaches `floor`. Members keep the order that they have in `lessons`.
pub(super) fn by_average_linkage(lessons: &[Lesson], floor: Similarity) -> Vec<Vec<&Lesson>> {
    let vectors: Vec<_> = lessons.iter().map(|lesson| lesson.embedding.vector()).collect();
    let groups = subjects::by_average_linkage(&vectors, floor);
    groups.into_iter().map(|group| group.into_iter().map(|member| &lessons[member]).collect()).collect()
}

/// Up to `limit` of `lessons`, in order, without any that nearly repeats one taken before it.
pub(super) fn varied<'a>(
    lessons: impl IntoIterator<Item = &'a Lesson>,
    limit: usize,
    too_close: Similarity,
) -> Vec<&'a Lesson> {
    let mut taken: Vec<&Lesson> = Vec::new();
    for lesson in lessons {
        if taken.len() < limit
            && taken.iter().all(|other| other.key != lesson.key && other.cosine(lesson) < too_close)
        {
            taken.push(lesson);
        }
    }
    taken
}
