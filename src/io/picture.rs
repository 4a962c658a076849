//! What the picture formats share: from the samples of pixels to grey levels.

use crate::Result;
use crate::error::refuse;

/// The samples in a row of `bits` each, packed with the most significant first.
pub(super) fn unpack(row: &[u8], bits: usize) -> impl Iterator<Item = f64> {
    (0..row.len() * 8 / bits).map(move |at| match bits {
        16 => u16::from_be_bytes([row[2 * at], row[2 * at + 1]]).into(),
        _ => (row[at * bits / 8] << (at * bits % 8) >> (8 - bits)).into(),
    })
}

/// What a pixel is made of.
#[derive(Clone, Copy)]
pub(super) struct Pixels {
    /// Grey, or red, green and blue; in both cases alpha may follow.
    pub channels: usize,
    pub bits: usize,
}

impl Pixels {
    /// The largest sample, which as alpha means opaque.
    pub fn full(self) -> f64 {
        2f64.powi(self.bits as i32) - 1.0
    }

    /// Turns the `samples` of the row that is `top` rows from the top into grey `levels`.
    pub fn to_grey(self, samples: &[f64], top: usize, levels: &mut [f64]) -> Result<()> {
        let opaque = self.full();
        for (left, (pixel, level)) in samples.chunks_exact(self.channels).zip(levels).enumerate() {
            let fault = match *pixel {
                [red, green, blue, ..] if red != green || green != blue => {
                    "has a colour; convert the picture to grey, or save one channel"
                }
                [_, alpha] | [_, _, _, alpha] if alpha != opaque => {
                    "is transparent; flatten the picture onto a background"
                }
                _ => {
                    *level = pixel[0];
                    continue;
                }
            };
            refuse!("the pixel {left} from the left and {top} from the top {fault}");
        }
        Ok(())
    }
}
