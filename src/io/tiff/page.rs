//! One directory's pixels, put together from its strips or tiles.

use super::codec::{Codec, add_differences, gather_floats};
use super::directory::{Directory, Tag};
use crate::Result;
use crate::error::refuse;
use crate::io::damaged;
use crate::io::dtype::Dtype;
use crate::io::picture::Pixels;
use crate::kernel::ensure_room;

pub(super) struct Page<'a> {
    directory: &'a Directory<'a>,
    /// Its width, height and depth.
    pub size: [usize; 3],
    pub pixels: Pixels,
    /// The same of a tile. A strip is a tile as wide as the page.
    tile: [usize; 3],
    offsets: Vec<f64>,
    lengths: Vec<f64>,
    codec: Codec,
    predictor: usize,
    is_lowest_bit_first: bool,
}

impl<'a> Page<'a> {
    pub fn of(directory: &'a Directory) -> Result<Self> {
        use Tag::*;
        let tag = |tag, default| directory.integer(tag, default);
        if tag(Orientation, 1)? > 1 {
            refuse!("the picture is stored turned or mirrored; save it upright");
        }
        let codec = Codec::of(tag(Compression, 1)?)?;
        let size = [tag(ImageWidth, 0)?, tag(ImageLength, 0)?, tag(ImageDepth, 1)?];
        let (tile, offsets, lengths) = if directory.has(TileWidth) {
            let tile = [tag(TileWidth, 0)?, tag(TileLength, 0)?, tag(TileDepth, 1)?];
            (tile, TileOffsets, TileByteCounts)
        } else {
            ([size[0], tag(RowsPerStrip, size[1])?.min(size[1]), 1], StripOffsets, StripByteCounts)
        };
        let page = Self {
            directory,
            size,
            pixels: pixels(directory)?,
            tile,
            offsets: directory.numbers(offsets)?,
            lengths: directory.numbers(lengths)?,
            codec,
            predictor: tag(Predictor, 1)?,
            is_lowest_bit_first: tag(FillOrder, 1)? == 2,
        };
        let tiles: f64 =
            (0..3).map(|axis| (size[axis] as f64 / tile[axis] as f64).ceil()).product();
        let pixel_bits = page.pixels.channels * page.pixels.bits;
        let is_covered = tiles >= 1.0
            && [page.offsets.len() as f64, page.lengths.len() as f64] == [tiles; 2]
            && (tile[0] >= size[0] || (tile[0] * pixel_bits).is_multiple_of(8));
        if !is_covered {
            return Err(damaged("its strips or tiles do not cover the picture"));
        }
        if codec == Codec::Group4 && pixel_bits != 1 {
            return Err(damaged("Group 4 holds only black and white"));
        }
        Ok(page)
    }

    /// Fills `bytes` with the rows of this page, which must be stored as the `first` is.
    pub fn read_like(&self, first: &Self, bytes: &mut [u8]) -> Result<()> {
        let ([width, height, depth], [tile_width, tile_height, tile_depth]) =
            (self.size, self.tile);
        if self.size != first.size {
            let [width, height, _] = first.size;
            refuse!("it is not {width} x {height} like the first; save a plain stack");
        }
        if self.pixels != first.pixels {
            refuse!("its type of pixel or its palette is not the first's; save a plain stack");
        }
        let (row_len, tile_row_len) = (self.pixels.row_len(width), self.pixels.row_len(tile_width));
        let (across, down) = (width.div_ceil(tile_width), height.div_ceil(tile_height));
        let mut tile = Vec::new();
        for at in 0..self.offsets.len() {
            let left = at % across * tile_row_len;
            let (top, front) = (at / across % down * tile_height, at / across / down * tile_depth);
            let (rows, layers) = (tile_height.min(height - top), tile_depth.min(depth - front));
            let start = |layer: usize, row: usize| ((front + layer) * height + top + row) * row_len;
            if tile_width == width && layers == 1 {
                self.read_tile(at, &mut bytes[start(0, 0)..start(0, rows)])?;
                continue;
            }
            let tile_rows = (layers - 1) * tile_height + rows;
            ensure_room(2.0 * tile_rows as f64 * tile_row_len as f64, "a tile")?;
            tile.resize(tile_rows * tile_row_len, 0);
            self.read_tile(at, &mut tile)?;
            let kept = tile_row_len.min(row_len - left);
            for (index, source) in tile.chunks(tile_row_len).enumerate() {
                let (layer, row) = (index / tile_height, index % tile_height);
                if row < rows {
                    bytes[start(layer, row) + left..][..kept].copy_from_slice(&source[..kept]);
                }
            }
        }
        Ok(())
    }

    fn read_tile(&self, at: usize, rows: &mut [u8]) -> Result<()> {
        let (tiff, start) = (self.directory.tiff, self.offsets[at] as u64);
        if start == 0 || self.lengths[at] == 0.0 {
            refuse!("a strip or tile holds no data; save the picture with all its pixels");
        }
        if self.codec == Codec::None && !self.is_lowest_bit_first {
            tiff.read_at(start, rows)?;
        } else {
            let mut packed = tiff.bytes(start, self.lengths[at] as u64)?;
            if self.is_lowest_bit_first {
                packed.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
            }
            self.codec.expand(&packed, self.tile[0], rows)?;
        }
        let Pixels { channels, bits, .. } = self.pixels;
        for row in rows.chunks_mut(self.pixels.row_len(self.tile[0])) {
            match (self.predictor, bits) {
                (1, _) => break,
                (2, 8) => add_differences::<1>(row, channels, tiff.is_big_endian),
                (2, 16) => add_differences::<2>(row, channels, tiff.is_big_endian),
                (2, 32) => add_differences::<4>(row, channels, tiff.is_big_endian),
                (2, 64) => add_differences::<8>(row, channels, tiff.is_big_endian),
                (3, 16..) => gather_floats(row, bits / 8, channels, tiff.is_big_endian),
                (other, _) => refuse!("predictor {other} is not read; save the picture without it"),
            }
        }
        Ok(())
    }

    /// Checks that the bytes of so many `pages` can follow each other from this one's, as they do
    /// where ImageJ or tifffile lists only the first.
    pub fn check_run(&self, pages: usize) -> Result<()> {
        let [width, height, depth] = self.size;
        let row_len = self.pixels.row_len(width) as f64;
        let strip_len = row_len * self.tile[1] as f64;
        let is_run = self.codec == Codec::None
            && (self.predictor, self.is_lowest_bit_first, self.tile[0], depth)
                == (1, false, width, 1)
            && self.offsets.windows(2).all(|pair| pair[1] == pair[0] + strip_len);
        let end = self.offsets[0] + pages as f64 * height as f64 * row_len;
        if !is_run || end > self.directory.tiff.len as f64 {
            refuse!("the stack should have {pages} slices, but holds one; copy or save it again");
        }
        Ok(())
    }

    pub fn read_from_run(&self, page: usize, bytes: &mut [u8]) -> Result<()> {
        self.directory.tiff.read_at(self.offsets[0] as u64 + (page * bytes.len()) as u64, bytes)
    }
}

fn pixels(directory: &Directory) -> Result<Pixels> {
    const RGB: usize = 2;
    const PALETTE: usize = 3;
    let tag = |tag, default| directory.integer(tag, default);
    let (channels, bits) = (tag(Tag::SamplesPerPixel, 1)?, tag(Tag::BitsPerSample, 1)?);
    if channels > 1 && tag(Tag::PlanarConfiguration, 1)? == 2 {
        refuse!("it is stored as {channels} planes of colour; save each as a grey page");
    }
    let has_alpha = matches!(directory.numbers(Tag::ExtraSamples)?[..], [1.0 | 2.0]);
    let interpretation = tag(Tag::PhotometricInterpretation, 1)?;
    match (interpretation, channels) {
        (0 | 1 | PALETTE, 1) | (RGB, 3 | 4) => {}
        (0 | 1, 2) if has_alpha => {}
        (0..=PALETTE, _) => refuse!("a pixel has {channels} channels; save one of them in grey"),
        _ => refuse!("its colours are CMYK, YCbCr or the like; save the picture in grey"),
    }
    let kind = match (tag(Tag::SampleFormat, 1)?, bits) {
        (1 | 4, 1 | 2 | 4 | 8 | 16 | 32 | 64) => 'u',
        (2, 8 | 16 | 32 | 64) => 'i',
        (3, 16 | 32 | 64) => 'f',
        (5 | 6, _) => refuse!("the values are complex; only real ones are solved"),
        _ => refuse!("samples of {bits} bits are not read; save them with 8, 16 or 32"),
    };
    let dtype = Dtype::new(kind, bits.div_ceil(8), directory.tiff.is_big_endian)?;
    let palette = if interpretation == PALETTE { palette(directory)? } else { Vec::new() };
    Ok(Pixels { channels, bits, dtype, palette, clear: Vec::new() })
}

/// The map has all the reds, then the greens and the blues, in 16 bits. Writers widen a level of
/// 8 bits by a factor of 256 or 257, which is undone.
fn palette(directory: &Directory) -> Result<Vec<[f64; 4]>> {
    let mut map = directory.numbers(Tag::ColorMap)?;
    if map.iter().all(|level| level % 256.0 == 0.0 || level % 257.0 == 0.0) {
        map.iter_mut().for_each(|level| *level = (*level / 256.0).floor());
    }
    let len = map.len() / 3;
    Ok((0..len).map(|at| [map[at], map[len + at], map[2 * len + at], 255.0]).collect())
}
