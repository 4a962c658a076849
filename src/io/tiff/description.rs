//! What the pages stand for, as ImageJ, OME and tifffile write it in the first one's description.

use std::collections::HashMap;

use serde_json::Value;

use super::directory::{Directory, Tag};
use super::page::Page;
use crate::Result;
use crate::error::refuse;
use crate::io::damaged;

#[derive(Default)]
pub(super) struct Description {
    pub slices: Option<usize>,
    /// Whether one directory may stand for all the slices.
    may_be_truncated: bool,
    /// Whether the resolution counts pixels in the description's unit of length.
    pub has_unit: bool,
    /// A voxel's size along x, y and z.
    pub voxel: [Option<f64>; 3],
    /// The units of y and z, as multiples of that of x, where they differ.
    pub units: [Option<f64>; 2],
}

impl Description {
    pub fn of(directory: &Directory, page: &Page) -> Result<Self> {
        if directory.has(Tag::MetaMorphPlanes) || directory.has(Tag::ZeissLsm) {
            refuse!("the axes of MetaMorph's and Zeiss's stacks are not read; save it from ImageJ");
        }
        let mut description = Self::default();
        for text in directory.texts(Tag::ImageDescription)? {
            if text.starts_with("ImageJ=") || text.starts_with("SCIFIO=") {
                description.read_imagej(&text)?;
            } else if text.trim_end().ends_with("OME>") {
                description.read_ome(&text, page.pixels.channels)?;
            } else if let Ok(json) = serde_json::from_str(&text) {
                description.read_tifffile(&json, page)?;
            }
        }
        Ok(description)
    }

    /// Whether there are more slices than the directories have `listed`, which is an error unless
    /// the file may leave them out. A writer that appends pages describes only the first.
    pub fn is_truncated(&self, listed: usize) -> Result<bool> {
        match self.slices {
            None | Some(..=1) => Ok(false),
            Some(_) if listed == 1 && self.may_be_truncated => Ok(true),
            Some(slices) if slices == listed => Ok(false),
            Some(slices) => refuse!(
                "the stack should have {slices} slices, but the file has {listed} pages; save one whole stack in one file"
            ),
        }
    }

    /// Lines of `key=value`.
    fn read_imagej(&mut self, text: &str) -> Result<()> {
        let keys: HashMap<_, _> = text.lines().filter_map(|line| line.split_once('=')).collect();
        let count = |key| keys.get(key).and_then(|value| value.trim().parse::<usize>().ok());
        check_only_slices(count("channels"), count("frames"))?;
        (self.slices, self.may_be_truncated) = (count("images").or(count("slices")), true);
        let unit = keys.get("unit").filter(|unit| !unit.starts_with("pixel"));
        let spacing = keys.get("spacing").and_then(|value| value.trim().parse().ok());
        self.has_unit = unit.is_some() || spacing.is_some();
        // ImageJ leaves out a spacing of 1.
        self.voxel[2] = spacing.or(unit.map(|_| 1.0));
        for (ratio, key) in self.units.iter_mut().zip(["yunit", "zunit"]) {
            *ratio =
                keys.get(key).zip(unit).map(|(own, unit)| unit_ratio(own, unit)).transpose()?;
        }
        Ok(())
    }

    /// See the OME-TIFF specification, and the element `Pixels` of its schema.
    fn read_ome(&mut self, text: &str, samples: usize) -> Result<()> {
        let document = roxmltree::Document::parse(text).map_err(damaged)?;
        let named =
            |name| document.descendants().filter(move |node| node.tag_name().name() == name);
        let pixels = match named("Pixels").collect::<Vec<_>>()[..] {
            [pixels] => pixels,
            [] => refuse!("the stack's axes are described in another file; save it as one file"),
            ref all => refuse!("the file holds {} images; save one of them", all.len()),
        };
        let count = |key| pixels.attribute(key).and_then(|value| value.parse::<usize>().ok());
        check_only_slices(count("SizeC").map(|channels| channels / samples), count("SizeT"))?;
        self.slices = count("SizeZ");
        for run in named("TiffData") {
            if run.attribute("IFD").unwrap_or("0") != run.attribute("FirstZ").unwrap_or("0") {
                refuse!("the slices are out of order, or in several files; save them as one stack");
            }
        }
        let unit = |axis| pixels.attribute(&*format!("PhysicalSize{axis}Unit")).unwrap_or("µm");
        for (size, axis) in self.voxel.iter_mut().zip(['X', 'Y', 'Z']) {
            let stated = pixels.attribute(&*format!("PhysicalSize{axis}"));
            if let Some(stated) = stated.and_then(|value| value.parse::<f64>().ok()) {
                *size = Some(stated * unit_ratio(unit(axis), unit('X'))?);
            }
        }
        Ok(())
    }

    /// JSON with the array's `shape`, and whatever the user added, such as `axes` and `spacing`.
    fn read_tifffile(&mut self, json: &Value, page: &Page) -> Result<()> {
        let Some(shape) = json["shape"].as_array() else { return Ok(()) };
        let shape: Vec<usize> =
            shape.iter().map(|len| len.as_u64().unwrap_or(0) as usize).collect();
        // The last axes make up a page. If none do, the picture has been edited since.
        let page_len = page.size[0] as f64 * page.size[1] as f64 * page.pixels.channels as f64;
        let mut product = 1.0;
        let Some(outer) = shape.iter().rposition(|&len| {
            product *= len as f64;
            product == page_len
        }) else {
            return Ok(());
        };
        let names = json["axes"].as_str().unwrap_or_default().to_ascii_uppercase();
        let count = |letter| shape[..outer].get(names.find(letter)?).copied();
        check_only_slices(count('C'), count('T'))?;
        self.slices = match shape[..outer].iter().filter(|&&len| len > 1).collect::<Vec<_>>()[..] {
            [] => None,
            [&slices] => Some(slices),
            ref axes => refuse!(
                "the stack has {} axes, of which only three can be x, y and z; save the slices of one channel and time",
                axes.len() + 2
            ),
        };
        self.may_be_truncated = json["truncated"] == true;
        self.voxel[2] = json["spacing"].as_f64();
        self.has_unit = json["unit"].is_string() || self.voxel[2].is_some();
        Ok(())
    }
}

fn check_only_slices(channels: Option<usize>, times: Option<usize>) -> Result<()> {
    let (count, what) = match (channels, times) {
        (Some(count @ 2..), _) => (count, "channels"),
        (_, Some(count @ 2..)) => (count, "time steps"),
        _ => return Ok(()),
    };
    refuse!("the stack has {count} {what}; save one of them, or if they are slices, mark them as z")
}

/// How many of `unit` make one of `own`.
fn unit_ratio(own: &str, unit: &str) -> Result<f64> {
    let nanometres = |name: &str| match name.trim() {
        "m" | "meter" => Some(1e9),
        "cm" => Some(1e7),
        "mm" => Some(1e6),
        "µm" | "μm" | "um" | "micron" | "microns" | "\\u00B5m" => Some(1e3),
        "nm" => Some(1.0),
        "Å" => Some(0.1),
        _ => None,
    };
    match (nanometres(own), nanometres(unit)) {
        _ if own == unit => Ok(1.0),
        (Some(own), Some(unit)) => Ok(own / unit),
        _ => refuse!("the voxel's sides are in {own:?} and {unit:?}; state them in one unit"),
    }
}
