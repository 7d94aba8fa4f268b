//! Dot products of a few queries with sixteen rows at once, by the best instructions that the processor has.
//!
//! The rows are interleaved four components at a time, so that each lane of a register sums one row and no sum
//! crosses lanes. Every kernel gives exactly what the plain loop gives.

use std::sync::LazyLock;

pub(super) const ROWS: usize = 16;
pub(super) const QUERIES: usize = 8;

/// Four components of each of sixteen rows.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(super) struct Slab(pub [[i8; 4]; ROWS]);

/// The same four components of each query.
pub(super) type Quads = [[i8; 4]; QUERIES];
pub(super) type Products = [[i32; ROWS]; QUERIES];
type Kernel = fn(&[Slab], &[Quads]) -> Products;

/// No component may be -128.
pub(super) fn products(panel: &[Slab], queries: &[Quads]) -> Products {
    static BEST: LazyLock<Kernel> = LazyLock::new(|| kernels().last().copied().unwrap_or(portable));
    BEST(panel, queries)
}

/// Those that this processor can run, slowest first.
fn kernels() -> Vec<Kernel> {
    let mut kernels: Vec<Kernel> = Vec::new();
    kernels.extend([portable as Kernel]);
    #[cfg(target_arch = "x86_64")]
    {
        // SAFETY: each kernel is listed only where the processor has the instructions that it uses.
        let avx2: Kernel = |panel, queries| unsafe { x86::avx2(panel, queries) };
        let avx_vnni: Kernel = |panel, queries| unsafe { x86::avx_vnni(panel, queries) };
        let avx512_vnni: Kernel = |panel, queries| unsafe { x86::avx512_vnni(panel, queries) };
        if is_x86_feature_detected!("avx2") {
            kernels.push(avx2);
        }
        if is_x86_feature_detected!("avxvnni") {
            kernels.push(avx_vnni);
        }
        if is_x86_feature_detected!("avx512vnni") {
            kernels.push(avx512_vnni);
        }
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    kernels.extend(
        std::arch::is_aarch64_feature_detected!("neon")
            .then_some::<Kernel>(|panel, queries| unsafe { neon(panel, queries) }),
    );
    kernels
}

fn portable(panel: &[Slab], queries: &[Quads]) -> Products {
    let mut sums = Products::default();
    for (slab, quads) in panel.iter().zip(queries) {
        for (sums, quad) in sums.iter_mut().zip(quads) {
            for (sum, row) in sums.iter_mut().zip(&slab.0) {
                *sum += row.iter().zip(quad).map(|(a, b)| i32::from(*a) * i32::from(*b)).sum::<i32>();
            }
        }
    }
    sums
}

#[cfg(target_arch = "aarch64")]
#[target_feature(enable = "neon")]
fn neon(panel: &[Slab], queries: &[Quads]) -> Products {
    use std::arch::aarch64::*;
    let mut products = Products::default();
    for (query, products) in products.iter_mut().enumerate() {
        let mut sums = [vdupq_n_s32(0); 4];
        for (slab, quads) in panel.iter().zip(queries) {
            let quad = vreinterpretq_s8_s32(vdupq_n_s32(bytemuck::cast(quads[query])));
            for (sum, rows) in sums.iter_mut().zip(bytemuck::cast::<_, [int8x16_t; 4]>(slab.0)) {
                *sum = vpadalq_s16(
                    *sum,
                    vpaddq_s16(vmull_s8(vget_low_s8(rows), vget_low_s8(quad)), vmull_high_s8(rows, quad)),
                );
            }
        }
        *products = bytemuck::cast(sums);
    }
    products
}

/// These multiply unsigned bytes by signed ones.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Products, QUERIES, Quads, Slab};

    /// Half of the rows at a time, since there are only sixteen registers. Each row's sign moves to the query.
    macro_rules! by_halves {
        ($panel:ident, $queries:ident, |$sum:ident, $sizes:ident, $signed:ident| $accumulate:expr) => {{
            let mut products = [[_mm256_setzero_si256(); 2]; QUERIES];
            for half in 0..2 {
                let mut sums = [_mm256_setzero_si256(); QUERIES];
                for (slab, quads) in $panel.iter().zip($queries) {
                    let rows = cast::<_, [__m256i; 2]>(slab.0)[half];
                    let $sizes = _mm256_abs_epi8(rows);
                    for ($sum, quad) in sums.iter_mut().zip(quads) {
                        let $signed = _mm256_sign_epi8(_mm256_set1_epi32(cast(*quad)), rows);
                        *$sum = $accumulate;
                    }
                }
                products.iter_mut().zip(sums).for_each(|(both, sum)| both[half] = sum);
            }
            cast(products)
        }};
    }

    #[target_feature(enable = "avx2")]
    pub fn avx2(panel: &[Slab], queries: &[Quads]) -> Products {
        let ones = _mm256_set1_epi16(1);
        by_halves!(panel, queries, |sum, sizes, signed| _mm256_add_epi32(
            *sum,
            _mm256_madd_epi16(_mm256_maddubs_epi16(sizes, signed), ones)
        ))
    }

    #[target_feature(enable = "avx2,avxvnni")]
    pub fn avx_vnni(panel: &[Slab], queries: &[Quads]) -> Products {
        by_halves!(panel, queries, |sum, sizes, signed| _mm256_dpbusd_avx_epi32(*sum, sizes, signed))
    }

    /// Adds 128 to each component of the rows, and takes off again what that adds to each query's products.
    #[target_feature(enable = "avx512f,avx512vnni")]
    pub fn avx512_vnni(panel: &[Slab], queries: &[Quads]) -> Products {
        let offset = _mm512_set1_epi8(i8::MIN);
        let mut sums = [_mm512_setzero_si512(); QUERIES];
        let mut excess = _mm512_setzero_si512();
        for (slab, quads) in panel.iter().zip(queries) {
            let rows = _mm512_xor_si512(cast(slab.0), offset);
            excess = _mm512_dpbusd_epi32(excess, offset, _mm512_zextsi256_si512(cast(*quads)));
            for (sum, quad) in sums.iter_mut().zip(quads) {
                *sum = _mm512_dpbusd_epi32(*sum, rows, _mm512_set1_epi32(cast(*quad)));
            }
        }
        for (sum, excess) in sums.iter_mut().zip(cast::<_, [i32; 16]>(excess)) {
            *sum = _mm512_sub_epi32(*sum, _mm512_set1_epi32(excess));
        }
        cast(sums)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_equals_the_plain_loop() {
        for seed in 0..60 {
            let mut random = fastrand::Rng::with_seed(seed);
            let slabs = random.usize(0..300);
            let extreme = random.bool();
            let mut quad = |_| {
                [(); 4].map(|()| if extreme { [-127, 127][random.usize(..2)] } else { random.i8(-127..) })
            };
            let panel: Vec<Slab> = (0..slabs).map(|_| Slab(std::array::from_fn(&mut quad))).collect();
            let queries: Vec<Quads> = (0..slabs).map(|_| std::array::from_fn(&mut quad)).collect();
            let plain = |query: usize, row: usize| {
                (0..4 * slabs)
                    .map(|at| {
                        i32::from(panel[at / 4].0[row][at % 4]) * i32::from(queries[at / 4][query][at % 4])
                    })
                    .sum()
            };
            let expected: Products =
                std::array::from_fn(|query| std::array::from_fn(|row| plain(query, row)));
            for (at, kernel) in kernels().into_iter().enumerate() {
                assert_eq!(kernel(&panel, &queries), expected, "kernel {at}, seed {seed}");
            }
        }
    }
}
