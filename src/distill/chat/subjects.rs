//! Groups texts by their embeddings, with average linkage. Single linkage would chain nearly all of them into one.

use super::asker::pack;
use crate::model::{Matrix, ONE, Similarity, Vector};

/// The mean cosine within a subject.
const SUBJECT_COSINE: Similarity = 3000;

/// Merges the two closest groups for as long as the mean cosine between their members reaches `floor`.
/// Gives positions in `vectors`, in order.
pub(crate) fn by_average_linkage(vectors: &[&Vector], floor: Similarity) -> Vec<Vec<usize>> {
    let mut matrix = Matrix::default();
    vectors.iter().for_each(|vector| matrix.push(vector));
    let row = |vector: &&Vector| {
        matrix.near(vector, -2 * ONE).into_iter().map(|(_, cosine)| i64::from(cosine)).collect()
    };
    link(vectors.iter().map(row).collect(), floor)
}

/// Divides texts, given by vector and tokens, among requests of at most `room`, so that each subject stays together.
pub(crate) fn divide(texts: &[(&Vector, usize)], room: usize) -> Vec<Vec<usize>> {
    if texts.iter().map(|(_, tokens)| tokens).sum::<usize>() <= room {
        return vec![Vec::from_iter(0..texts.len())];
    }
    let tokens = |at: &usize| texts[*at].1;
    let subjects =
        by_average_linkage(&Vec::from_iter(texts.iter().map(|(vector, _)| *vector)), SUBJECT_COSINE);
    let parts = subjects.into_iter().flat_map(|subject| pack(subject, room, usize::MAX, tokens));
    pack(parts, room, usize::MAX, |part| part.iter().map(tokens).sum())
        .into_iter()
        .map(|parts| parts.concat())
        .collect()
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_chain_of_neighbours_is_not_fused() {
        let similarity = |a: i64, b: i64| 10_000 - 2_000 * (a - b).abs() - (a + b);
        let sums = (0..8).map(|a| (0..8).map(|b| similarity(a, b)).collect()).collect();
        assert_eq!(super::link(sums, 5_000), [[0, 1, 2, 3], [4, 5, 6, 7]]);
    }
}
