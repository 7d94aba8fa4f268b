//! Integer products of up to six tokens with a panel of 64 columns, which is nearly all of the model's work.
//!
//! They are assembly so that they keep their speed in a build without optimisation.

use std::arch::asm;
use std::arch::x86_64::__m256i;

use crate::model::embedding::dots::Slab;

pub(super) const TOKENS: usize = 6;
/// A panel is this many strips, one after another. A strip is sixteen columns, four inputs to a slab.
pub(super) const STRIPS: usize = 4;

/// A token's inputs, a byte each. It is longer than the widest layer so that rows do not share cache sets.
pub(super) type Row = [__m256i; 50];
pub(super) type Sums = [[__m256i; 2 * STRIPS]; TOKENS];

/// The first token's row, the panel, the slabs in a strip, what to fetch into the cache, and the result.
type Kernel = unsafe fn(*const Row, *const Slab, usize, *const Slab, &mut Sums);

/// One for each number of tokens.
#[derive(Clone, Copy)]
pub(super) struct Kernels([Kernel; TOKENS]);

macro_rules! kernels {
    ($kernel:ident) => {
        Kernels([$kernel::<1>, $kernel::<2>, $kernel::<3>, $kernel::<4>, $kernel::<5>, $kernel::<6>])
    };
}

impl Kernels {
    /// Those that this processor can run, slowest first.
    pub fn available() -> Vec<Self> {
        let all = [
            (true, kernels!(avx2)),
            (is_x86_feature_detected!("avxvnni"), kernels!(avx_vnni)),
            (is_x86_feature_detected!("avx512vnni"), kernels!(avx512_vnni)),
        ];
        let has_avx2 = is_x86_feature_detected!("avx2");
        all.into_iter().filter(|(has, _)| has_avx2 && *has).map(|(_, kernels)| kernels).collect()
    }

    /// Fills as many of `sums` as there are `rows`. No weight may be outside -64 to 64, or a pair of products
    /// could overflow. Meanwhile a strip's length from `ahead`, which may point anywhere, is prefetched.
    pub fn multiply(&self, rows: &[Row], panel: &[Slab], ahead: *const Slab, sums: &mut Sums) {
        let depth = panel.len() / STRIPS;
        assert!((1..=size_of::<Row>() / 4).contains(&depth));
        // SAFETY: the processor has the instructions. The kernel reads `rows.len()` rows, four bytes of each for
        // every one of `depth` steps, and `STRIPS * depth` slabs.
        unsafe { self.0[rows.len() - 1](rows.as_ptr(), panel.as_ptr(), depth, ahead, sums) }
    }
}

/// Text for each of the six tokens, with the registers that hold its sums, left out where there are fewer.
macro_rules! for_tokens {
    ($line:ident: $($token:literal [$($sum:literal)*])*) => {
        concat!($(".if {tokens} > ", $token, "\n", $line!($token $($sum)*), "\n.endif\n",)*)
    };
}

#[rustfmt::skip]
#[target_feature(enable = "avx512f,avx512vnni")]
unsafe fn avx512_vnni<const COUNT: usize>(
    rows: *const Row, panel: *const Slab, depth: usize, ahead: *const Slab, sums: &mut Sums,
) {
    macro_rules! each {
        ($line:ident) => {
            for_tokens!($line: 0 [0 1 2 3] 1 [4 5 6 7] 2 [8 9 10 11] 3 [12 13 14 15] 4 [16 17 18 19] 5 [20 21 22 23])
        };
    }
    macro_rules! clear {
        ($token:literal $($sum:literal)*) => { concat!($("vpxord zmm", $sum, ", zmm", $sum, ", zmm", $sum, "\n",)*) };
    }
    macro_rules! accumulate {
        ($token:literal $a:literal $b:literal $c:literal $d:literal) => { concat!(
            "vpbroadcastd zmm28, dword ptr [{rows} + ", $token, " * {row}]\n",
            "vpdpbusd zmm", $a, ", zmm28, zmm24\n",
            "vpdpbusd zmm", $b, ", zmm28, zmm25\n",
            "vpdpbusd zmm", $c, ", zmm28, zmm26\n",
            "vpdpbusd zmm", $d, ", zmm28, zmm27",
        ) };
    }
    macro_rules! store {
        ($token:literal $($sum:literal)*) => { concat!($("vmovdqu32 [{sums} + 64 * ", $sum, "], zmm", $sum, "\n",)*) };
    }
    let strip = depth * size_of::<Slab>();
    // SAFETY: as `multiply` says.
    unsafe {
        asm!(
            each!(clear),
            "2:",
            "vmovdqa32 zmm24, [{panel}]",
            "vmovdqa32 zmm25, [{panel} + {strip}]",
            "vmovdqa32 zmm26, [{panel} + 2 * {strip}]",
            "vmovdqa32 zmm27, [{panel} + {three_strips}]",
            "prefetcht1 [{ahead}]",
            each!(accumulate),
            "add {rows}, 4",
            "add {panel}, 64",
            "add {ahead}, 64",
            "dec {depth}",
            "jnz 2b",
            each!(store),
            "vzeroupper",
            tokens = const COUNT,
            row = const size_of::<Row>(),
            rows = inout(reg) rows => _,
            panel = inout(reg) panel => _,
            ahead = inout(reg) ahead => _,
            depth = inout(reg) depth => _,
            strip = in(reg) strip,
            three_strips = in(reg) 3 * strip,
            sums = in(reg) sums.as_mut_ptr(),
            out("zmm0") _, out("zmm1") _, out("zmm2") _, out("zmm3") _, out("zmm4") _, out("zmm5") _,
            out("zmm6") _, out("zmm7") _, out("zmm8") _, out("zmm9") _, out("zmm10") _, out("zmm11") _,
            out("zmm12") _, out("zmm13") _, out("zmm14") _, out("zmm15") _, out("zmm16") _, out("zmm17") _,
            out("zmm18") _, out("zmm19") _, out("zmm20") _, out("zmm21") _, out("zmm22") _, out("zmm23") _,
            out("zmm24") _, out("zmm25") _, out("zmm26") _, out("zmm27") _, out("zmm28") _,
            options(nostack),
        );
    }
}

/// With sixteen registers of half the width, a strip at a time. `$add` adds the products of the inputs in
/// `ymm14` and a register of weights to a register of sums, and may change `ymm15`.
#[rustfmt::skip]
macro_rules! narrow_kernel {
    ($name:ident, $features:literal, $add:ident $(, $operand:ident = $value:expr)?) => {
        #[target_feature(enable = $features)]
        unsafe fn $name<const COUNT: usize>(
            rows: *const Row, panel: *const Slab, depth: usize, ahead: *const Slab, sums: &mut Sums,
        ) {
            for strip in 0..STRIPS {
                // SAFETY: as `multiply` says.
                unsafe {
                    asm!(
                        each_narrow!(clear_narrow),
                        "2:",
                        "vmovdqa ymm12, [{panel}]",
                        "vmovdqa ymm13, [{panel} + 32]",
                        "prefetcht1 [{ahead}]",
                        each_narrow!($add),
                        "add {rows}, 4",
                        "add {panel}, 64",
                        "add {ahead}, 16",
                        "dec {depth}",
                        "jnz 2b",
                        each_narrow!(store_narrow),
                        "vzeroupper",
                        tokens = const COUNT,
                        row = const size_of::<Row>(),
                        rows = inout(reg) rows => _,
                        panel = inout(reg) panel.add(strip * depth) => _,
                        ahead = inout(reg) ahead.wrapping_byte_add(16 * strip * depth) => _,
                        depth = inout(reg) depth => _,
                        sums = in(reg) sums.as_mut_ptr().byte_add(64 * strip),
                        $($operand = in(reg) $value,)?
                        out("ymm0") _, out("ymm1") _, out("ymm2") _, out("ymm3") _, out("ymm4") _, out("ymm5") _,
                        out("ymm6") _, out("ymm7") _, out("ymm8") _, out("ymm9") _, out("ymm10") _, out("ymm11") _,
                        out("ymm12") _, out("ymm13") _, out("ymm14") _, out("ymm15") _,
                        options(nostack),
                    );
                }
            }
        }
    };
}

macro_rules! each_narrow {
    ($line:ident) => { for_tokens!($line: 0 [0 1] 1 [2 3] 2 [4 5] 3 [6 7] 4 [8 9] 5 [10 11]) };
}

#[rustfmt::skip]
macro_rules! clear_narrow {
    ($token:literal $($sum:literal)*) => { concat!($("vpxor ymm", $sum, ", ymm", $sum, ", ymm", $sum, "\n",)*) };
}

#[rustfmt::skip]
macro_rules! store_narrow {
    ($token:literal $a:literal $b:literal) => { concat!(
        "vmovdqa [{sums} + 256 * ", $token, "], ymm", $a, "\n",
        "vmovdqa [{sums} + 256 * ", $token, " + 32], ymm", $b,
    ) };
}

#[rustfmt::skip]
macro_rules! add_by_pairs {
    ($token:literal $a:literal $b:literal) => { concat!(
        "vpbroadcastd ymm14, dword ptr [{rows} + ", $token, " * {row}]\n",
        "vpmaddubsw ymm15, ymm14, ymm12\n",
        "vpmaddubsw ymm14, ymm14, ymm13\n",
        "vpmaddwd ymm15, ymm15, [{ones}]\n",
        "vpmaddwd ymm14, ymm14, [{ones}]\n",
        "vpaddd ymm", $a, ", ymm", $a, ", ymm15\n",
        "vpaddd ymm", $b, ", ymm", $b, ", ymm14",
    ) };
}

#[rustfmt::skip]
macro_rules! add_by_fours {
    ($token:literal $a:literal $b:literal) => { concat!(
        "vpbroadcastd ymm14, dword ptr [{rows} + ", $token, " * {row}]\n",
        "{{vex}} vpdpbusd ymm", $a, ", ymm14, ymm12\n",
        "{{vex}} vpdpbusd ymm", $b, ", ymm14, ymm13",
    ) };
}

static ONES: __m256i = bytemuck::must_cast([1i16; 16]);

narrow_kernel!(avx2, "avx2", add_by_pairs, ones = &ONES);
narrow_kernel!(avx_vnni, "avx2,avxvnni", add_by_fours);

#[cfg(test)]
mod tests {
    use bytemuck::{Zeroable, cast, cast_slice, cast_slice_mut};

    use super::*;

    #[test]
    fn every_kernel_equals_the_plain_loop() {
        for seed in 0..24 {
            let mut random = fastrand::Rng::with_seed(seed);
            let depth = [1, 7, 96, 384][seed as usize / TOKENS];
            let extreme = random.bool();
            let mut rows = vec![[__m256i::zeroed(); _]; 1 + seed as usize % TOKENS];
            cast_slice_mut::<Row, u8>(&mut rows).fill_with(|| if extreme { 255 } else { random.u8(..) });
            let mut quad = |_| {
                [(); 4].map(|()| if extreme { [-64, 64][random.usize(..2)] } else { random.i8(-64..=64) })
            };
            let panel: Vec<Slab> =
                (0..STRIPS * depth).map(|_| Slab(std::array::from_fn(&mut quad))).collect();
            let plain = |row: &Row| -> [i32; 64] {
                std::array::from_fn(|column| {
                    let weights =
                        panel[column / 16 * depth..][..depth].iter().flat_map(|slab| slab.0[column % 16]);
                    weights.zip(cast_slice::<_, u8>(row)).map(|(a, b)| i32::from(a) * i32::from(*b)).sum()
                })
            };
            let expected: Vec<_> = rows.iter().map(plain).collect();
            for (at, kernels) in Kernels::available().into_iter().enumerate() {
                let mut sums = Sums::zeroed();
                kernels.multiply(&rows, &panel, std::ptr::null(), &mut sums);
                assert_eq!(
                    sums.map(cast::<_, [i32; 64]>)[..rows.len()],
                    expected,
                    "kernel {at}, seed {seed}"
                );
            }
        }
    }
}
