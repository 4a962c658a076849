//! An image in memory, and its encoding as PNG.

use super::failure;
use crate::Result;

pub struct Bitmap {
    pub width: usize,
    pub height: usize,
    /// Red, green and blue, row by row from the top.
    pub pixels: Vec<[u8; 3]>,
}

impl Bitmap {
    pub fn white((width, height): (usize, usize)) -> Self {
        Self { width, height, pixels: vec![[u8::MAX; 3]; width * height] }
    }

    /// The index of a pixel, if the image has it.
    pub fn index(&self, x: i32, y: i32) -> Option<usize> {
        let (x, y) = (usize::try_from(x).ok()?, usize::try_from(y).ok()?);
        (x < self.width && y < self.height).then(|| y * self.width + x)
    }

    pub fn blend(&mut self, index: usize, colour: [u8; 3], opacity: f32) {
        for (old, new) in self.pixels[index].iter_mut().zip(colour) {
            *old = (f32::from(*old) * (1.0 - opacity) + f32::from(new) * opacity + 0.5) as u8;
        }
    }

    pub fn paste(&mut self, other: &Self, left: usize, top: usize) {
        let rows = self.pixels.chunks_mut(self.width).skip(top);
        for (row, source) in rows.zip(other.pixels.chunks(other.width)) {
            row[left..][..other.width].copy_from_slice(source);
        }
    }

    pub fn to_png(&self) -> Result<Vec<u8>> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.width as u32, self.height as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        // Most rows of a figure resemble the one above, so a search for a filter gains little.
        encoder.set_filter(png::Filter::Up);
        let mut writer = encoder.write_header().map_err(failure)?;
        writer.write_image_data(self.pixels.as_flattened()).map_err(failure)?;
        writer.finish().map_err(failure)?;
        Ok(file)
    }
}
