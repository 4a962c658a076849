//! PNG pictures as grey levels, with the highest y at the top.

use std::fs::File;
use std::io::{self, BufReader, Write};

use ndarray::{ArrayView2, s};
use png::{BitDepth, ColorType, Compression, Decoder, Encoder, Info, Unit};

use super::dtype::Dtype;
use super::picture::{Pixels, pixel_size};
use super::{BEST_COMPRESSION, FieldFile, damaged, values_mut, zeros};
use crate::Result;
use crate::error::refuse;
use crate::kernel::ensure_room;

const METRES_AN_INCH: f64 = 0.0254;

pub(super) fn read(file: File) -> Result<FieldFile> {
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
    reader.next_frame(&mut bytes).map_err(damaged)?;

    let mut values = zeros(&[height, width])?;
    pixels(reader.info())?.to_levels(&bytes, [width, height], values_mut(&mut values))?;
    let spacing = reader.info().pixel_dims.and_then(|density| {
        let inch = (density.unit == Unit::Meter).then_some(METRES_AN_INCH);
        pixel_size([density.xppu.into(), density.yppu.into()], inch)
    });
    Ok(FieldFile { values, spacing: spacing.map(Vec::from), origin: None })
}

fn pixels(info: &Info) -> Result<Pixels> {
    let (channels, bits) = (info.color_type.samples(), info.bit_depth as usize);
    let dtype = Dtype::new('u', bits.div_ceil(8), true)?;
    let mut pixels = Pixels { channels, bits, dtype, palette: Vec::new(), clear: Vec::new() };
    // The chunk `tRNS` has each palette entry's alpha, or else the one transparent colour, which
    // the decoder has cut to the samples' size.
    let transparency = info.trns.as_deref().unwrap_or_default();
    if info.color_type == ColorType::Indexed {
        let (colours, _) = info.palette.as_deref().unwrap_or_default().as_chunks();
        let alphas = transparency.iter().copied().chain(std::iter::repeat(u8::MAX));
        let entry =
            |(&[red, green, blue], alpha): (&[u8; 3], u8)| [red, green, blue, alpha].map(f64::from);
        pixels.palette = colours.iter().zip(alphas).map(entry).collect();
    } else if transparency.len() >= channels * pixels.dtype.size() {
        pixels.clear = vec![0.0; channels];
        pixels.dtype.decode(transparency, &mut pixels.clear)?;
    }
    Ok(pixels)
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
