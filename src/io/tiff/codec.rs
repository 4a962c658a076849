//! Undoes the compression and the prediction of a strip or a tile.

use std::io::Read;

use fax::Color;
use flate2::bufread::ZlibDecoder;
use weezl::decode::Decoder;
use weezl::{BitOrder, LzwStatus};

use crate::Result;
use crate::error::refuse;
use crate::io::damaged;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Codec {
    None,
    Group4,
    Lzw,
    Deflate,
    PackBits,
}

impl Codec {
    pub fn of(code: usize) -> Result<Self> {
        let name = match code {
            1 => return Ok(Self::None),
            4 => return Ok(Self::Group4),
            5 => return Ok(Self::Lzw),
            8 | 32946 => return Ok(Self::Deflate),
            32773 => return Ok(Self::PackBits),
            2 | 3 => "Group 3",
            6 | 7 => "JPEG",
            50000 => "Zstandard",
            _ => &format!("scheme {code}"),
        };
        refuse!("compression by {name} is not read; save it uncompressed, or with LZW or Deflate")
    }

    /// Fills `rows`, of `width` pixels each, from the start of what is `packed`.
    pub fn expand(self, mut packed: &[u8], width: usize, rows: &mut [u8]) -> Result<()> {
        match self {
            Self::None => packed.read_exact(rows).map_err(damaged),
            Self::Deflate => ZlibDecoder::new(packed).read_exact(rows).map_err(damaged),
            Self::Lzw => lzw(packed, rows).ok_or_else(|| damaged("bad LZW data")),
            Self::PackBits => pack_bits(packed, rows).ok_or_else(|| damaged("bad PackBits data")),
            Self::Group4 => group_4(packed, width, rows).ok_or_else(|| damaged("bad Group 4 data")),
        }
    }
}

fn lzw(mut packed: &[u8], mut rest: &mut [u8]) -> Option<()> {
    let mut decoder = Decoder::with_tiff_size_switch(BitOrder::Msb, 8);
    loop {
        let step = decoder.decode_bytes(packed, rest);
        (packed, rest) = (&packed[step.consumed_in..], &mut rest[step.consumed_out..]);
        // Some writers leave out the end code, so what follows the last row does not count.
        if rest.is_empty() {
            return Some(());
        }
        if !matches!(step.status, Ok(LzwStatus::Ok)) && step.consumed_out == 0 {
            return None;
        }
    }
}

/// TIFF 6.0, section 9.
fn pack_bits(mut packed: &[u8], mut rest: &mut [u8]) -> Option<()> {
    while !rest.is_empty() {
        let code = *packed.split_off_first()? as i8;
        let len = usize::from(code.unsigned_abs()) + 1;
        let kept = ..len.min(rest.len());
        match code {
            0.. => rest.split_off_mut(kept)?.copy_from_slice(&packed.split_off(..len)?[kept]),
            -127..0 => rest.split_off_mut(kept)?.fill(*packed.split_off_first()?),
            -128 => {}
        }
    }
    Some(())
}

/// The code's white runs are the zeros, however the picture shows them.
fn group_4(packed: &[u8], width: usize, rows: &mut [u8]) -> Option<()> {
    // The decoder looks ahead of the last code.
    let bytes = packed.iter().copied().chain([0; 4]).map(Ok::<u8, ()>);
    let mut decoder = fax::decoder::Group4Decoder::new(bytes, width as u32).ok()?;
    rows.fill(0);
    for row in rows.chunks_mut(width.div_ceil(8)) {
        if decoder.advance().ok()? == fax::decoder::DecodeStatus::End {
            return None;
        }
        for (at, colour) in decoder.line().pels().enumerate() {
            *row.get_mut(at / 8)? |= u8::from(colour == Color::Black) << (7 - at % 8);
        }
    }
    Some(())
}

/// Undoes predictor 2, which stores each sample of `SIZE` bytes as its difference from the pixel
/// before (TIFF 6.0, section 14).
pub(super) fn add_differences<const SIZE: usize>(
    row: &mut [u8],
    channels: usize,
    is_big_endian: bool,
) {
    let (samples, _) = row.as_chunks_mut::<SIZE>();
    let in_order = |mut sample: [u8; SIZE]| {
        if is_big_endian {
            sample.reverse();
        }
        sample
    };
    for channel in 0..channels {
        let mut sum = 0u64;
        for sample in samples.iter_mut().skip(channel).step_by(channels) {
            let mut wide = [0; 8];
            wide[..SIZE].copy_from_slice(&in_order(*sample));
            sum = sum.wrapping_add(u64::from_le_bytes(wide));
            sample.copy_from_slice(&sum.to_le_bytes()[..SIZE]);
            *sample = in_order(*sample);
        }
    }
}

/// Undoes predictor 3, which stores the highest byte of each float in the row, then the next byte
/// of each, and so on, all as differences (Adobe's TIFF Technical Note 3).
pub(super) fn gather_floats(row: &mut [u8], size: usize, channels: usize, is_big_endian: bool) {
    add_differences::<1>(row, channels, false);
    let planes = row.to_vec();
    for (rank, plane) in planes.chunks(planes.len() / size).enumerate() {
        let place = if is_big_endian { rank } else { size - 1 - rank };
        row.chunks_exact_mut(size).zip(plane).for_each(|(float, &byte)| float[place] = byte);
    }
}
