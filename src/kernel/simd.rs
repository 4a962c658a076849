//! Chooses the instruction set at run time.

use fearless_simd::{Level, Simd};

/// Compiles `body` once for each instruction set and runs the best copy that the processor has.
///
/// Only inlined code is compiled again, so mark the closure and what it calls `#[inline(always)]`.
/// The choice does not follow a closure into rayon: call this inside each block.
#[inline(always)]
pub(crate) fn vectorised<R>(body: impl FnOnce() -> R) -> R {
    match level() {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Avx512(simd) => simd.vectorize(body),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Avx2(simd) => simd.vectorize(body),
        // NEON is part of the baseline on Arm.
        _ => baseline(body),
    }
}

/// [`vectorised`] for loops with scattered reads. With AVX-512 the compiler turns those into gather
/// instructions, which take nearly twice as long as separate loads.
#[inline(always)]
pub(crate) fn vectorised_without_gathers<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if let Some(simd) = level().as_avx2() {
        return simd.vectorize(body);
    }
    baseline(body)
}

#[inline(never)]
fn baseline<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// `std::array::from_fn`, but certain to be inlined, and so vectorised for the chosen set.
#[inline(always)]
pub(crate) fn lanes<T: bytemuck::Pod, const N: usize>(value: impl Fn(usize) -> T) -> [T; N] {
    let mut all = [T::zeroed(); N];
    let mut lane = 0;
    while lane < N {
        all[lane] = value(lane);
        lane += 1;
    }
    all
}

/// The name of the instruction set that the kernels use on this processor.
pub fn instruction_set() -> &'static str {
    match level() {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Avx512(_) => "AVX-512",
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Avx2(_) => "AVX2",
        #[cfg(target_arch = "aarch64")]
        Level::Neon(_) => "NEON",
        _ => "baseline",
    }
}

/// The instruction set to use, for the few kernels that are written with explicit vectors.
#[inline(always)]
pub(crate) fn level() -> Level {
    #[cfg(test)]
    if let Some(level) = FORCED.get() {
        return level;
    }
    Level::new()
}

#[cfg(test)]
thread_local!(static FORCED: std::cell::Cell<Option<Level>> = const { std::cell::Cell::new(None) });

/// Runs `test` once for each instruction set that this processor has.
#[cfg(test)]
pub(crate) fn at_each_level(test: impl Fn() + Sync) {
    let best = Level::new();
    let mut levels = vec![Level::baseline(), best];
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    levels.extend(best.as_avx2().map(Level::Avx2));
    for level in levels {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2);
        pool.start_handler(move |_| FORCED.set(Some(level))).build().unwrap().install(&test);
    }
}
