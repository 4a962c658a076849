//! PNG pictures as grey levels, with the highest y at the top.

use std::fs::File;
use std::io::{self, BufReader, Write};

use ndarray::{ArrayD, ArrayView2, s};
use png::{BitDepth, ColorType, Compression, Decoder, Encoder, Info};

use super::npz::BEST_COMPRESSION;
use super::picture::{Pixels, unpack};
use super::{damaged, values_mut, zeros};
use crate::Result;
use crate::error::refuse;
use crate::kernel::ensure_room;

pub(super) fn read(file: File) -> Result<ArrayD<f64>> {
    let file_len = file.metadata()?.len();
    let mut decoder = Decoder::new(BufReader::new(file));
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let mut reader = decoder.read_info().map_err(damaged)?;
    let (width, height) = (reader.info().width as usize, reader.info().height as usize);
    let len = reader.output_buffer_size().filter(|&len| len as u64 <= file_len * BEST_COMPRESSION);
    let len =
        len.ok_or_else(|| damaged(format_args!("too short for {width} x {height} pixels")))?;
    let needed = len as f64 + 8.0 * width as f64 * (height as f64 + 4.0);
    ensure_room(needed, format_args!("a picture of {width} x {height} pixels"))?;
    if reader.info().is_animated() {
        refuse!("the picture is animated; save its frames as a TIFF stack");
    }
    let mut bytes = vec![0; len];
    let frame = reader.next_frame(&mut bytes).map_err(damaged)?;

    let pixels = Pixels { channels: frame.color_type.samples(), bits: frame.bit_depth as usize };
    let mut field = zeros(&[height, width])?;
    let mut samples = Vec::with_capacity(width * pixels.channels);
    let rows = bytes.chunks(frame.line_size).zip(values_mut(&mut field).rchunks_mut(width));
    for (top, (row, levels)) in rows.enumerate() {
        samples.clear();
        samples.extend(unpack(row, pixels.bits).take(width * pixels.channels));
        pixels.to_grey(&samples, top, levels)?;
    }
    if frame.color_type == ColorType::Indexed {
        look_up_greys(reader.info(), &mut field);
    }
    Ok(field)
}

/// Editors store grey pictures through a palette, in any order. With colours, the indices are
/// labels and stay.
fn look_up_greys(info: &Info, indices: &mut ArrayD<f64>) {
    let (palette, _) = info.palette.as_deref().unwrap_or_default().as_chunks();
    let grey = |index: f64| match palette.get(index as usize) {
        Some(&[red, green, blue]) if red == green && green == blue => Some(f64::from(red)),
        _ => None,
    };
    if indices.iter().all(|&index| grey(index).is_some()) {
        indices.mapv_inplace(|index| grey(index).unwrap_or(index));
    }
}

/// Writes a field in grey, with NaN transparent. Given the `brightest` level of a picture that it
/// came from, the values are levels; otherwise their range is stretched over 16 bits.
pub(super) fn write(
    sink: impl Write,
    field: ArrayView2<f64>,
    brightest: Option<f64>,
) -> Result<()> {
    let (depth, full) = match brightest {
        Some(..=255.0) => (BitDepth::Eight, 255.0),
        _ => (BitDepth::Sixteen, 65535.0),
    };
    let finite = || field.iter().copied().filter(|value| value.is_finite());
    let (black, white) = match brightest {
        Some(_) => (0.0, full),
        None => (finite().fold(f64::MAX, f64::min), finite().fold(f64::MIN, f64::max)),
    };
    let has_solids = field.iter().any(|value| value.is_nan());
    let sample_len = depth as usize / 8;
    let mut bytes = Vec::with_capacity(field.len() * sample_len * (1 + usize::from(has_solids)));
    let mut push = |sample: f64| match (sample.clamp(0.0, full) + 0.5) as u16 {
        sample if sample_len == 1 => bytes.push(sample as u8),
        sample => bytes.extend(sample.to_be_bytes()),
    };
    field.slice(s![..;-1, ..]).iter().for_each(|value| {
        push((value - black) / (white - black) * full);
        if has_solids {
            push(if value.is_nan() { 0.0 } else { full });
        }
    });

    let mut encoder = Encoder::new(sink, field.ncols() as u32, field.nrows() as u32);
    encoder.set_color(if has_solids { ColorType::GrayscaleAlpha } else { ColorType::Grayscale });
    encoder.set_depth(depth);
    encoder.set_compression(Compression::Fast);
    let encode = move || {
        encoder.add_text_chunk("Comment".into(), format!("black {black:?}, white {white:?}"))?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&bytes)?;
        writer.finish()
    };
    Ok(encode().map_err(io::Error::from)?)
}
