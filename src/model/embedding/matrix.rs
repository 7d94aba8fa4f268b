//! Many vectors of one width, laid out for finding those near a query.

use super::dots::{self, QUERIES, Quads, ROWS, Slab};
use super::vector::{ONE, Similarity, Vector, cosine};

/// Rows and their cosines.
pub(crate) type Near = Vec<(usize, Similarity)>;

#[derive(Default)]
pub(crate) struct Matrix {
    /// Panels of sixteen rows, each `depth` slabs long.
    slabs: Vec<Slab>,
    depth: usize,
    inverse_lengths: Vec<i64>,
    /// The same roughly, by panel, to pass over the far rows without exact arithmetic.
    rough: Vec<[f32; ROWS]>,
}

fn quads(vector: &Vector) -> impl Iterator<Item = [i8; 4]> {
    let (whole, rest) = vector.components.as_chunks();
    whole
        .iter()
        .copied()
        .chain((!rest.is_empty()).then(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))))
}

impl Matrix {
    pub fn len(&self) -> usize {
        self.inverse_lengths.len()
    }

    pub fn push(&mut self, vector: &Vector) {
        let panel = self.len() / ROWS;
        let lane = self.len() % ROWS;
        if self.len() == 0 {
            self.depth = vector.components.len().div_ceil(4);
        }
        self.slabs.resize((panel + 1) * self.depth, Slab::default());
        self.rough.resize(panel + 1, [0.0; ROWS]);
        self.slabs[panel * self.depth..]
            .iter_mut()
            .zip(quads(vector))
            .for_each(|(slab, quad)| slab.0[lane] = quad);
        self.rough[panel][lane] = vector.inverse_length as f32;
        self.inverse_lengths.push(vector.inverse_length);
    }

    /// Moves the last row into the place of `row`.
    pub fn swap_remove(&mut self, row: usize) {
        let last = self.len() - 1;
        for at in 0..self.depth {
            self.slabs[row / ROWS * self.depth + at].0[row % ROWS] =
                self.slabs[last / ROWS * self.depth + at].0[last % ROWS];
        }
        self.rough[row / ROWS][row % ROWS] = self.rough[last / ROWS][last % ROWS];
        self.inverse_lengths.swap_remove(row);
    }

    /// Every row at least `floor` close to `query`, in order.
    pub fn near(&self, query: &Vector, floor: Similarity) -> Near {
        self.near_each(&[query], floor).pop().unwrap_or_default()
    }

    /// The same for each of `queries`. A panel meets them all while it is in the processor's nearest cache,
    /// so a few dozen at once are fastest.
    pub fn near_each(&self, queries: &[&Vector], floor: Similarity) -> Vec<Near> {
        let interleave = |group: &[&Vector]| {
            let mut packed = vec![Quads::default(); self.depth];
            for (lane, query) in group.iter().enumerate() {
                packed.iter_mut().zip(quads(query)).for_each(|(quads, quad)| quads[lane] = quad);
            }
            packed
        };
        let groups: Vec<Vec<Quads>> = queries.chunks(QUERIES).map(interleave).collect();
        // Lower than rounding could make up for, so that the exact test alone decides.
        let bound = |query: &&Vector| {
            (floor - 5) as f32 / ONE as f32 * 2f32.powi(60) / query.inverse_length.max(1) as f32
        };
        let bounds: Vec<f32> = queries.iter().map(bound).collect();
        let mut found = vec![Near::new(); queries.len()];
        for panel in 0..self.len().div_ceil(ROWS) {
            let slabs = &self.slabs[panel * self.depth..][..self.depth];
            let rough = &self.rough[panel];
            for (group, packed) in groups.iter().enumerate() {
                for (query, dots) in (group * QUERIES..queries.len()).zip(&dots::products(slabs, packed)) {
                    if dots
                        .iter()
                        .zip(rough)
                        .fold(false, |any, (dot, inverse)| any | (*dot as f32 * inverse >= bounds[query]))
                    {
                        let exact = (panel * ROWS..self.len()).zip(dots).map(|(row, dot)| {
                            (row, cosine(*dot, queries[query].inverse_length, self.inverse_lengths[row]))
                        });
                        found[query].extend(exact.filter(|(_, cosine)| *cosine >= floor));
                    }
                }
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_comparing_with_each_row_finds() {
        for seed in 0..40 {
            let mut random = fastrand::Rng::with_seed(seed);
            let width = random.usize(1..40);
            let floor = random.i32(-ONE..ONE);
            let mut matrix = Matrix::default();
            let mut vectors = |count| {
                Vec::from_iter((0..count).map(|at| {
                    Vector::new((0..width).map(|_| if at == 3 { 0 } else { random.i8(..) }).collect())
                }))
            };
            let mut rows = vectors(70);
            let queries = vectors(19);
            rows.iter().for_each(|row| matrix.push(row));
            for row in [0, 68, 17, 5, 5, 5, 40] {
                rows.swap_remove(row);
                matrix.swap_remove(row);
            }
            rows.push(queries[0].clone());
            matrix.push(&queries[0]);
            let plain = |query: &Vector| {
                Near::from_iter(
                    rows.iter()
                        .map(|row| query.cosine(row))
                        .enumerate()
                        .filter(|(_, cosine)| *cosine >= floor),
                )
            };
            assert_eq!(
                matrix.near_each(&Vec::from_iter(&queries), floor),
                Vec::from_iter(queries.iter().map(plain)),
                "seed {seed}"
            );
        }
    }

    #[test]
    fn the_integer_cosine_is_the_real_one() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let [a, b] = [(); 2].map(|()| Vector::new((0..384).map(|_| random.i8(-40..)).collect()));
            let dot = |a: &Vector, b: &Vector| {
                a.components
                    .iter()
                    .zip(&b.components)
                    .map(|(a, b)| f64::from(*a) * f64::from(*b))
                    .sum::<f64>()
            };
            assert!(
                (f64::from(a.cosine(&b)) - f64::from(ONE) * dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt())
                    .abs()
                    <= 1.0
            );
        }
    }
}
