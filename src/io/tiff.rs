//! TIFF pictures and stacks as grey levels. The first page is the lowest z.

use std::fs::File;
use std::io::BufReader;

use ndarray::{ArrayD, Axis};
use num_traits::AsPrimitive;
use tiff::decoder::{DecodingResult, Limits};
use tiff::tags::Tag;
use tiff::{ColorType, TiffError};

use super::picture::{Pixels, unpack};
use super::{damaged, values_mut, zeros};
use crate::error::refuse;
use crate::kernel::ensure_room;
use crate::{Error, Result};

type Decoder = tiff::decoder::Decoder<BufReader<File>>;

pub(super) fn read(file: File) -> Result<ArrayD<f64>> {
    let mut limits = Limits::default();
    limits.intermediate_buffer_size = usize::MAX;
    let mut decoder = Decoder::new(BufReader::new(file)).map_err(unreadable)?.with_limits(limits);
    let description = decoder.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
    let (width, height) = decoder.dimensions().map_err(unreadable)?;
    let mut pages = 1;
    while decoder.more_images() {
        decoder.next_image().map_err(unreadable)?;
        pages += 1;
        if decoder.dimensions().map_err(unreadable)? != (width, height) {
            refuse!("page {pages} is not {width} x {height} like the first; save a plain stack");
        }
    }
    check_imagej_stack(&description, pages)?;

    let (width, height) = (width as usize, height as usize);
    let mut field = zeros(&[pages, height, width])?;
    for (page, levels) in values_mut(&mut field).chunks_mut(width * height).enumerate() {
        if page == 0 { decoder.seek_to_image(0) } else { decoder.next_image() }
            .map_err(unreadable)?;
        read_page(&mut decoder, width, levels).map_err(|error| match error {
            Error::Invalid(cause) => Error::Invalid(format!("page {}: {cause}", page + 1)),
            other => other,
        })?;
    }
    Ok(if pages == 1 { field.remove_axis(Axis(0)) } else { field })
}

/// ImageJ interleaves channels as pages, and lists only the first page of a very large stack.
fn check_imagej_stack(description: &str, pages: usize) -> Result<()> {
    let count = |key| description.lines().find_map(|line| line.strip_prefix(key)?.parse().ok());
    let images: usize = count("images=").unwrap_or(pages);
    if images != pages {
        refuse!("the stack lists {pages} of its {images} pages; save it as BigTIFF or .npy");
    }
    let axes = ["channels=", "slices=", "frames="].into_iter().filter(|&key| count(key) > Some(1));
    if axes.count() > 1 {
        refuse!("the stack mixes channels, slices or frames; save the slices of one");
    }
    Ok(())
}

fn read_page(decoder: &mut Decoder, width: usize, levels: &mut [f64]) -> Result<()> {
    let mut tag = |tag| decoder.find_tag_unsigned::<u16>(tag).map_err(unreadable);
    let white_is_zero = tag(Tag::PhotometricInterpretation)? == Some(0);
    let is_planar = tag(Tag::PlanarConfiguration)? == Some(2);
    if tag(Tag::Orientation)?.is_some_and(|orientation| orientation > 1) {
        refuse!("the picture is stored turned or mirrored; save it upright");
    }
    let (channels, bits) = match decoder.colortype().map_err(unreadable)? {
        ColorType::Gray(bits @ (1 | 2 | 4 | 8 | 16 | 32 | 64)) => (1, bits),
        ColorType::RGB(bits @ (8 | 16)) if !is_planar => (3, bits),
        ColorType::RGBA(bits @ (8 | 16)) if !is_planar => (4, bits),
        _ if is_planar => refuse!("it is stored as planes of colour; save each as a grey page"),
        other => refuse!("pixels stored as {other:?} are not read; save the picture in grey"),
    };
    let pixels = Pixels { channels, bits: bits.into() };

    let mut limits = Limits::unlimited();
    let layout = decoder.image_buffer_layout().map_err(unreadable)?;
    limits.decoding_buffer_size = layout.complete_len;
    let samples_len = (channels * levels.len()) as f64;
    ensure_room(layout.complete_len as f64 + 8.0 * (samples_len + levels.len() as f64), "a page")?;
    let mut stored = DecodingResult::U8(Vec::new());
    stored.resize_to(&layout, &limits).map_err(unreadable)?;
    decoder.read_image_bytes(stored.as_buffer(0).as_bytes_mut()).map_err(unreadable)?;
    if white_is_zero {
        if matches!(stored, DecodingResult::F32(_) | DecodingResult::F64(_)) {
            refuse!("floats with white as zero are not read; save them with black as zero");
        }
        // The decoder has inverted the levels, which are wanted as stored.
        stored.as_buffer(0).as_bytes_mut().iter_mut().for_each(|byte| *byte = !*byte);
    }
    let samples = match stored {
        DecodingResult::U8(bytes) if bits < 8 => {
            let rows = bytes.chunks((width * pixels.bits).div_ceil(8));
            rows.flat_map(|row| unpack(row, pixels.bits).take(width)).collect()
        }
        _ if bits < 8 => refuse!("signed pixels of {bits} bits are not read; save them with 8"),
        DecodingResult::U8(samples) => widen(samples),
        DecodingResult::U16(samples) => widen(samples),
        DecodingResult::U32(samples) => widen(samples),
        DecodingResult::U64(samples) => widen(samples),
        DecodingResult::I8(samples) => widen(samples),
        DecodingResult::I16(samples) => widen(samples),
        DecodingResult::I32(samples) => widen(samples),
        DecodingResult::I64(samples) => widen(samples),
        DecodingResult::F16(samples) => samples.into_iter().map(f64::from).collect(),
        DecodingResult::F32(samples) => widen(samples),
        DecodingResult::F64(samples) => samples,
    };
    if samples.len() != channels * levels.len() {
        refuse!("the pixels have extra channels; save the picture in grey");
    }
    let mut rows = samples.chunks(width * channels).zip(levels.rchunks_mut(width)).enumerate();
    rows.try_for_each(|(top, (samples, levels))| pixels.to_grey(samples, top, levels))
}

fn widen(samples: Vec<impl AsPrimitive<f64>>) -> Vec<f64> {
    samples.into_iter().map(AsPrimitive::as_).collect()
}

fn unreadable(error: TiffError) -> Error {
    match error {
        TiffError::UnsupportedError(cause) => Error::Invalid(format!(
            "this kind of TIFF is not read ({cause}); save it in grey, uncompressed or with LZW or Deflate"
        )),
        other => damaged(other),
    }
}
