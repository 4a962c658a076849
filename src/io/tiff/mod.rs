//! TIFF pictures and stacks as grey levels. The first page is the lowest z.
//!
//! The codecs are libraries, but the container is read here: the `tiff` crate (0.11) refuses
//! palettes and some tiled LZW, and misreads `FillOrder` 2 and `ImageDepth`.

mod codec;
mod description;
mod directory;
mod geometry;
mod page;

use std::fs::File;

use ndarray::Axis;

use self::description::Description;
use self::directory::{Directory, Tag, Tiff};
use self::page::Page;
use super::{FieldFile, values_mut, within, zeros};
use crate::Result;
use crate::error::refuse;
use crate::kernel::ensure_room;

pub(super) fn read(file: File) -> Result<FieldFile> {
    let tiff = Tiff::open(file)?;
    let directories = full_pages(tiff.directories()?)?;
    let first = Page::of(&directories[0])?;
    let [width, height, depth] = first.size;
    let description = Description::of(&directories[0], &first)?;
    let is_truncated = description.is_truncated(directories.len().saturating_mul(depth))?;
    let pages = if is_truncated { description.slices.unwrap_or(1) } else { directories.len() };
    if is_truncated {
        first.check_run(pages)?;
    }

    let mut values = zeros(&[pages.saturating_mul(depth), height, width])?;
    // Whether a palette is grey, or a picture a mask, must be decided once for the whole stack.
    let together = if first.pixels.is_plain() { 1 } else { pages };
    let page_len = first.pixels.row_len(width) * height * depth;
    let row_samples = (width * first.pixels.channels) as f64;
    let needed = together as f64 * page_len as f64 + 8.0 * (values.len() as f64 + row_samples);
    ensure_room(needed, "the picture")?;
    let mut bytes = vec![0; together * page_len];
    let groups = values_mut(&mut values).chunks_mut(together * depth * height * width);
    for (group, levels) in groups.enumerate() {
        for (page, bytes) in (group * together..).zip(bytes.chunks_mut(page_len)) {
            let read = match is_truncated {
                true => first.read_from_run(page, bytes),
                false => {
                    Page::of(&directories[page]).and_then(|page| page.read_like(&first, bytes))
                }
            };
            within(format_args!("page {}", page + 1), read)?;
        }
        first.pixels.to_levels(&bytes, [width, height], levels)?;
    }
    check_no_data(&directories[0], &first, values_mut(&mut values))?;

    let values = if pages * depth == 1 { values.remove_axis(Axis(0)) } else { values };
    geometry::placed(values, &directories[0], &description)
}

/// Leaves out thumbnails and the overviews of a pyramid.
fn full_pages(directories: Vec<Directory>) -> Result<Vec<Directory>> {
    const REDUCED: usize = 1;
    const MASK: usize = 4;
    let (mut full, mut reduced) = (Vec::new(), Vec::new());
    for directory in directories {
        match directory.integer(Tag::NewSubfileType, 0)? {
            kind if kind & MASK != 0 => {
                refuse!("a page masks some pixels as having no data; fill them and drop the mask")
            }
            kind if kind & REDUCED != 0 => reduced.push(directory),
            _ => full.push(directory),
        }
    }
    Ok(if full.is_empty() { reduced } else { full })
}

fn check_no_data(directory: &Directory, page: &Page, levels: &[f64]) -> Result<()> {
    let texts = directory.texts(Tag::GdalNoData)?;
    let Some(marker) = texts.first().and_then(|text| text.trim().parse::<f64>().ok()) else {
        return Ok(());
    };
    // The text may have fewer digits than the pixels, or more.
    let is_single = page.pixels.bits == 32 && !page.pixels.dtype.is_integer();
    let slack = if is_single && marker.is_finite() { 2e-6 * marker.abs() } else { 0.0 };
    let is_marked = |&&level: &&f64| level == marker || (level - marker).abs() < slack;
    match levels.iter().filter(is_marked).count() {
        0 => Ok(()),
        count => refuse!(
            "{count} pixels have the no-data value {marker:?}; fill them, or if it is a real value, unset it"
        ),
    }
}
