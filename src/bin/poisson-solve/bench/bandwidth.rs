//! The memory's bandwidth, by the triad of McCalpin's STREAM benchmark.

use poisson_solve::Result;
use poisson_solve::kernel::{Buffer, ensure_room};
use rayon::prelude::*;

use super::harness::Harness;

/// Three vectors of this length make 400 MB, which is past most processors' caches.
const LEN: usize = 1 << 24;
const BYTES: f64 = 24.0 * LEN as f64;
const BLOCK: usize = 1 << 16;

/// Gigabytes a second on all the threads.
pub fn measure(harness: &Harness) -> Result<f64> {
    ensure_room(BYTES, "the triad")?;
    let [mut a, b, c] = [(); 3].map(|()| Buffer::from_fn(LEN, |at| at as f64));
    let time = harness.time(harness.threads, || {
        let blocks = (a.par_chunks_mut(BLOCK), b.par_chunks(BLOCK), c.par_chunks(BLOCK));
        blocks.into_par_iter().for_each(|(a, b, c)| {
            a.iter_mut().zip(b).zip(c).for_each(|((a, b), c)| *a = b + 3.0 * c);
        });
    })?;
    Ok(BYTES / time.median / 1e9)
}
