//! Groups lessons by average linkage. Single linkage would chain nearly all of them into one.

use super::lessons::Lesson;
use crate::model::{Matrix, ONE, Similarity};

/// Merges the two closest groups for as long as the mean cosine between their members reaches `floor`.
/// Members keep the order that they have in `lessons`.
pub(super) fn by_average_linkage(lessons: &[Lesson], floor: Similarity) -> Vec<Vec<&Lesson>> {
    let mut matrix = Matrix::default();
    lessons.iter().for_each(|lesson| matrix.push(lesson.embedding.vector()));
    let row = |lesson: &Lesson| {
        matrix
            .near(lesson.embedding.vector(), -2 * ONE)
            .into_iter()
            .map(|(_, cosine)| i64::from(cosine))
            .collect()
    };
    let groups = link(lessons.iter().map(row).collect(), floor);
    groups.into_iter().map(|group| group.into_iter().map(|member| &lessons[member]).collect()).collect()
}

/// The nearest-neighbour chain algorithm; `sums[a][b]` is the total similarity between groups a and b.
fn link(mut sums: Vec<Vec<i64>>, floor: Similarity) -> Vec<Vec<usize>> {
    let mut open: Vec<Vec<usize>> = (0..sums.len()).map(|member| vec![member]).collect();
    let mut chain = Vec::<usize>::new();
    let mut done = Vec::new();
    while let Some(tip) = chain.pop().or_else(|| open.iter().position(|group| !group.is_empty())) {
        let mean = |other: usize| sums[tip][other].div_euclid((open[tip].len() * open[other].len()) as i64);
        let others = (0..open.len()).filter(|other| *other != tip && !open[*other].is_empty());
        // A tie goes to the previous link, or the chain could circle.
        let nearest =
            others.max_by_key(|other| (mean(*other), chain.last() == Some(other), !chain.contains(other)));
        match nearest.filter(|nearest| mean(*nearest) >= i64::from(floor)) {
            None => done.push(std::mem::take(&mut open[tip])),
            Some(nearest) if chain.contains(&nearest) => {
                chain.truncate(chain.iter().position(|link| *link == nearest).unwrap_or(0));
                let members = std::mem::take(&mut open[tip]);
                open[nearest].extend(members);
                let merged: Vec<i64> = sums[nearest].iter().zip(&sums[tip]).map(|(a, b)| a + b).collect();
                sums.iter_mut().zip(&merged).for_each(|(row, sum)| row[nearest] = *sum);
                sums[nearest] = merged;
            }
            Some(nearest) => chain.extend([tip, nearest]),
        }
    }
    done.iter_mut().for_each(|group| group.sort_unstable());
    done.sort();
    done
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_chain_of_neighbours_is_not_fused() {
        let similarity = |a: i64, b: i64| 10_000 - 2_000 * (a - b).abs() - (a + b);
        let sums = (0..8).map(|a| (0..8).map(|b| similarity(a, b)).collect()).collect();
        assert_eq!(super::link(sums, 5_000), [[0, 1, 2, 3], [4, 5, 6, 7]]);
    }
}
