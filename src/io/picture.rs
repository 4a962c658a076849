//! What the picture formats share: from the samples of pixels to grey levels, and a pixel's size.

use super::dtype::Dtype;
use super::{damaged, within};
use crate::Result;
use crate::error::refuse;

/// Red, green, blue and alpha.
type Colour = [f64; 4];

/// What a pixel is made of.
#[derive(Clone, PartialEq)]
pub(super) struct Pixels {
    /// Grey, or red, green and blue; in both cases alpha may follow.
    pub channels: usize,
    /// The size of a sample. Those under 8 bits are packed with the most significant first.
    pub bits: usize,
    pub dtype: Dtype,
    /// The colours that the samples index, if they do. Alpha runs to 255.
    pub palette: Vec<Colour>,
    /// The samples of the one colour that is transparent, if any.
    pub clear: Vec<f64>,
}

impl Pixels {
    /// Whether each sample is a level, whatever the other pixels are.
    pub fn is_plain(&self) -> bool {
        self.channels == 1 && self.palette.is_empty() && self.clear.is_empty()
    }

    /// The bytes in a row of `width` pixels.
    pub fn row_len(&self, width: usize) -> usize {
        (width * self.channels * self.bits).div_ceil(8)
    }

    /// Fills `levels` from the `bytes` of pages of `[width, height]`, turning each page upside down.
    pub fn to_levels(&self, bytes: &[u8], size: [usize; 2], levels: &mut [f64]) -> Result<()> {
        let mut picture = Picture { pixels: self, bytes, size, levels };
        if self.is_plain() {
            return picture.each_row(|_, row, levels| self.unpack(row, levels));
        }
        // The largest sample, which as alpha means opaque.
        let full = match () {
            () if !self.palette.is_empty() => 255.0,
            () if !self.dtype.is_integer() => 1.0,
            () => 2f64.powi(self.bits as i32) - 1.0,
        };
        let (mut is_opaque, mut is_grey) = (true, true);
        picture.fill(
            |colour| {
                is_opaque &= colour[3] == full;
                is_grey &= grey(colour).is_some();
                Ok(colour[0])
            },
            full,
        )?;
        match (is_opaque, is_grey) {
            (true, true) => Ok(()),
            (false, _) => picture.fill_as_mask(full),
            // The indices of a palette of colours are labels.
            _ if !self.palette.is_empty() => {
                picture.each_row(|_, row, levels| self.unpack(row, levels))
            }
            _ => picture.fill(
                |colour| {
                    grey(colour)
                        .ok_or("has a colour; convert the picture to grey, or save one channel")
                },
                full,
            ),
        }
    }

    fn unpack(&self, row: &[u8], samples: &mut [f64]) -> Result<()> {
        let bits = self.bits;
        if bits >= 8 {
            return self.dtype.decode(row, samples);
        }
        for (at, sample) in samples.iter_mut().enumerate() {
            *sample = (row[at * bits / 8] << (at * bits % 8) >> (8 - bits)).into();
        }
        Ok(())
    }

    #[inline(always)]
    fn colour(&self, samples: &[f64], full: f64) -> Option<Colour> {
        let alpha = if samples == self.clear { 0.0 } else { full };
        match *samples {
            [index] if !self.palette.is_empty() => self.palette.get(index as usize).copied(),
            [level] => Some([level, level, level, alpha]),
            [level, alpha] => Some([level, level, level, alpha]),
            [red, green, blue] => Some([red, green, blue, alpha]),
            _ => samples.try_into().ok(),
        }
    }
}

fn grey([red, green, blue, _]: Colour) -> Option<f64> {
    (red == green && green == blue).then_some(red)
}

struct Picture<'a> {
    pixels: &'a Pixels,
    bytes: &'a [u8],
    size: [usize; 2],
    levels: &'a mut [f64],
}

impl Picture<'_> {
    /// Runs `work` on each row's distance from the top, its bytes and its levels.
    fn each_row(
        &mut self,
        mut work: impl FnMut(usize, &[u8], &mut [f64]) -> Result<()>,
    ) -> Result<()> {
        let [width, height] = self.size;
        let (row_len, is_stack) = (self.pixels.row_len(width), self.levels.len() > width * height);
        let pages = self.bytes.chunks(row_len * height).zip(self.levels.chunks_mut(width * height));
        for (page, (bytes, levels)) in pages.enumerate() {
            let mut rows = bytes.chunks(row_len).zip(levels.rchunks_mut(width)).enumerate();
            let done = rows.try_for_each(|(top, (row, levels))| work(top, row, levels));
            if is_stack { within(format_args!("page {}", page + 1), done) } else { done }?;
        }
        Ok(())
    }

    /// Sets each level from its pixel's colour, or stops at the first pixel with a fault.
    fn fill(
        &mut self,
        mut level_of: impl FnMut(Colour) -> Result<f64, &'static str>,
        full: f64,
    ) -> Result<()> {
        let pixels = self.pixels;
        let mut samples = vec![0.0; self.size[0] * pixels.channels];
        self.each_row(|top, row, levels| {
            pixels.unpack(row, &mut samples)?;
            for (left, (pixel, level)) in
                samples.chunks_exact(pixels.channels).zip(levels).enumerate()
            {
                let Some(colour) = pixels.colour(pixel, full) else {
                    return Err(damaged("a pixel is not in the palette"));
                };
                *level = match level_of(colour) {
                    Ok(level) => level,
                    Err(fault) => {
                        refuse!("the pixel {left} from the left and {top} from the top {fault}")
                    }
                };
            }
            Ok(())
        })
    }

    /// Reads a shape of one colour on a transparent background. The background is 0. The shape has
    /// its grey level, or is white if black or coloured, and its soft edges lie between.
    fn fill_as_mask(&mut self, full: f64) -> Result<()> {
        let (mut ink, mut has_background) = ([0.0; 4], false);
        self.fill(
            |colour| {
                ink = if colour[3] > ink[3] { colour } else { ink };
                has_background |= colour[3] == 0.0;
                Ok(0.0)
            },
            full,
        )?;
        if !has_background || ink[3] == 0.0 {
            refuse!(
                "the picture is transparent, but is no shape on a clear background; flatten it onto a background"
            );
        }
        let level = grey(ink).filter(|&level| level > 0.0).unwrap_or(full);
        self.fill(|colour| {
            let cover = colour[3] / ink[3];
            // Editors round a colour times its alpha to 8 bits, so faint edges drift from the ink.
            let drift = if cover < 1.0 { 2.0 * full / 255.0 } else { 0.0 };
            match (0..3).all(|at| (colour[at] - ink[at]).abs() * cover <= drift) {
                true => Ok((level * cover).round()),
                false => Err("has a second colour, so the transparent pixels have no clear level; flatten the picture onto a background"),
            }
        }, full)
    }
}

/// A pixel's width and height, from the pixels in a unit of length of which an `inch` holds so
/// many. Square pixels state nothing if there is no unit, or at a screen's or printer's resolution.
pub(super) fn pixel_size(density: [f64; 2], inch: Option<f64>) -> Option<[f64; 2]> {
    let is_default = |inch: f64| {
        let dots = density[0] * inch;
        // Whole pixels a metre, as in PNG, miss the round figure by up to 0.03.
        let is_near = |step: f64| (dots - step * (dots / step).round().max(1.0)).abs() < 0.03;
        density[0] == 1.0 || dots < 601.0 && [10.0, 12.0, 75.0].into_iter().any(is_near)
    };
    let states_nothing = density[0] == density[1] && inch.is_none_or(is_default);
    let size = density.map(f64::recip);
    (!states_nothing && size.iter().all(|&len| len.is_normal() && len > 0.0)).then_some(size)
}
