//! A complex FFT of any length, in place, on groups of lines side by side.
//!
//! The outputs stay in digit-reversed order, since every caller reads them through a table anyway.

use super::lanes::{CACHED_ROWS, Row};
use super::rader::Rader;
use super::radix::{LARGEST_RADIX, Stage};

pub(super) struct Fft {
    /// A large prime radix has its own way to a butterfly.
    stages: Vec<(Stage, Option<Rader>)>,
    /// The row that each frequency ends in.
    pub places: Vec<usize>,
}

/// The factors of `len`: fours, and then primes in rising order.
pub(super) fn radices(mut len: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let mut trials = [4, 2].into_iter().chain((3..=len.isqrt()).step_by(2));
        let radix = trials.find(|&radix| len.is_multiple_of(radix)).unwrap_or(len);
        len /= radix;
        (radix > 1).then_some(radix)
    })
}

impl Fft {
    pub fn new(len: usize) -> Self {
        let (mut stages, mut places, mut stride) = (Vec::new(), vec![0], len);
        for radix in radices(len) {
            stride /= radix;
            let rader = (radix > LARGEST_RADIX).then(|| Rader::new(radix));
            stages.push((Stage::new(radix, stride), rader));
            let with_digit = |digit: usize| places.iter().map(move |place| place + digit * stride);
            places = (0..radix).flat_map(with_digit).collect();
        }
        Self { stages, places }
    }

    /// The time for each row of an FFT of `len`, in passes that only copy it.
    pub fn passes(len: usize) -> f64 {
        let of_stage = |radix: usize| match radix {
            ..=LARGEST_RADIX => 0.8 + 0.2 * radix as f64,
            _ => Rader::passes(radix),
        };
        radices(len).map(of_stage).sum()
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// The spare rows that it needs.
    pub fn spare(&self) -> usize {
        self.stages
            .iter()
            .filter_map(|(_, rader)| rader.as_ref())
            .map(Rader::spare)
            .max()
            .unwrap_or(0)
    }

    /// Transforms each group of `rows`.
    pub fn run(&self, rows: &mut [Row], spare: &mut [Row]) {
        self.run_from(0, rows, spare);
    }

    /// Goes depth first, so that a block meets all its later stages while it is in cache.
    fn run_from(&self, first: usize, rows: &mut [Row], spare: &mut [Row]) {
        let Some((stage, rader)) = self.stages.get(first) else { return };
        let block = stage.radix * stage.stride;
        let part = if rows.len() <= CACHED_ROWS {
            CACHED_ROWS
        } else {
            block * (CACHED_ROWS / block).max(1)
        };
        for rows in rows.chunks_mut(part) {
            match rader {
                Some(rader) => rader.run(stage, rows, spare),
                None => stage.run(rows),
            }
            self.run_from(first + 1, rows, spare);
        }
    }
}
