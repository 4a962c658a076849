//! Repeated timing of one piece of work.

use std::hint::black_box;
use std::time::Instant;

use serde::Serialize;

const LEAST_SAMPLES: usize = 3;
/// Short calls are batched until about this many samples fill the time allowed.
const USUAL_SAMPLES: f64 = 50.0;

/// The seconds that one call takes.
#[derive(Clone, Copy, Serialize)]
pub struct Time {
    pub median: f64,
    pub quartiles: (f64, f64),
    pub samples: usize,
}

impl Time {
    /// Warms `work` up, and then samples it for about `seconds`.
    pub fn of<R>(seconds: f64, mut work: impl FnMut() -> R) -> Self {
        let mut batch = |calls: u32| {
            let began = Instant::now();
            // Hiding the closure hides its inputs, so that no call is hoisted out of the loop.
            (0..calls).for_each(|_| drop(black_box(black_box(&mut work)())));
            began.elapsed().as_secs_f64()
        };
        // The first call pays for page faults and sleeping threads, so it must not size the batch.
        let mut calls = 1;
        if batch(calls) < seconds {
            while batch(calls) < seconds / USUAL_SAMPLES && calls < 1 << 30 {
                calls *= 2;
            }
        }
        let (began, mut samples) = (Instant::now(), Vec::new());
        while samples.len() < LEAST_SAMPLES || began.elapsed().as_secs_f64() < seconds {
            samples.push(batch(calls) / f64::from(calls));
        }
        Self::from_samples(samples)
    }

    fn from_samples(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let quantile = |part: f64| {
            let at = part * (samples.len() - 1) as f64;
            let (below, above) = (samples[at.floor() as usize], samples[at.ceil() as usize]);
            below + at.fract() * (above - below)
        };
        Self {
            median: quantile(0.5),
            quartiles: (quantile(0.25), quantile(0.75)),
            samples: samples.len(),
        }
    }

    /// Half the distance between the quartiles, as a percentage of the median.
    pub fn spread(&self) -> String {
        format!("±{:.0}%", 50.0 * (self.quartiles.1 - self.quartiles.0) / self.median)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_moves_neither_the_median_nor_the_quartiles() {
        let time = Time::from_samples(vec![4.0, 1000.0, 1.0, 3.0, 2.0]);
        assert_eq!((time.median, time.quartiles), (3.0, (2.0, 4.0)));
    }
}
