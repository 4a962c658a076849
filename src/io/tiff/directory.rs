//! The chain of image file directories and their tags (TIFF 6.0, section 2, and BigTIFF).

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use crate::Result;
use crate::error::refuse;
use crate::io::damaged;
use crate::io::dtype::Dtype;
use crate::kernel::ensure_room;

#[derive(Clone, Copy, Debug)]
pub(super) enum Tag {
    NewSubfileType = 254,
    ImageWidth = 256,
    ImageLength = 257,
    BitsPerSample = 258,
    Compression = 259,
    PhotometricInterpretation = 262,
    FillOrder = 266,
    ImageDescription = 270,
    StripOffsets = 273,
    Orientation = 274,
    SamplesPerPixel = 277,
    RowsPerStrip = 278,
    StripByteCounts = 279,
    XResolution = 282,
    YResolution = 283,
    PlanarConfiguration = 284,
    ResolutionUnit = 296,
    Predictor = 317,
    ColorMap = 320,
    TileWidth = 322,
    TileLength = 323,
    TileOffsets = 324,
    TileByteCounts = 325,
    ExtraSamples = 338,
    SampleFormat = 339,
    ImageDepth = 32997,
    TileDepth = 32998,
    ModelPixelScale = 33550,
    MetaMorphPlanes = 33629,
    ModelTiepoint = 33922,
    ModelTransformation = 34264,
    ZeissLsm = 34412,
    GeoKeyDirectory = 34735,
    GdalNoData = 42113,
}

pub(super) struct Tiff {
    file: File,
    pub len: u64,
    pub is_big_endian: bool,
    /// The bytes in an offset: 4, or 8 in BigTIFF.
    word: usize,
}

impl Tiff {
    pub fn open(mut file: File) -> Result<Self> {
        let mut lead = [0; 4];
        let (is_big_endian, word) = match file.read_exact(&mut lead).map(|()| &lead) {
            Ok(b"II*\0") => (false, 4),
            Ok(b"MM\0*") => (true, 4),
            Ok(b"II+\0") => (false, 8),
            Ok(b"MM\0+") => (true, 8),
            _ => return Err(damaged("it does not start as a TIFF does")),
        };
        Ok(Self { len: file.metadata()?.len(), file, is_big_endian, word })
    }

    /// All the directories, of which there is at least one.
    pub fn directories(&self) -> Result<Vec<Directory<'_>>> {
        let (word, count_len) = (self.word as u64, if self.word == 4 { 2 } else { 8 });
        let (mut directories, mut seen, mut taken) = (Vec::new(), HashSet::new(), 0);
        let mut next = self.unsigned(&self.bytes(word, word)?);
        while next != 0 || directories.is_empty() {
            let count = self.unsigned(&self.bytes(next, count_len)?);
            let len = count.saturating_mul(4 + 2 * word).saturating_add(word);
            let mut entries = self.bytes(next + count_len, len)?;
            // Directories do not overlap, so together they are no longer than the file.
            taken += len;
            if count == 0 || taken > self.len || !seen.insert(next) {
                return Err(damaged("its list of pages has a gap or a loop"));
            }
            if directories.len().is_power_of_two() {
                ensure_room(12.0 * taken as f64, "the list of pages")?;
            }
            next = self.unsigned(&entries.split_off(entries.len() - self.word));
            directories.push(Directory { tiff: self, entries });
        }
        Ok(directories)
    }

    pub fn read_at(&self, start: u64, bytes: &mut [u8]) -> Result<()> {
        (&self.file).seek(SeekFrom::Start(start)).map_err(damaged)?;
        (&self.file).read_exact(bytes).map_err(damaged)
    }

    pub fn bytes(&self, start: u64, len: u64) -> Result<Vec<u8>> {
        if start.saturating_add(len) > self.len {
            return Err(damaged(format_args!("it ends before byte {}", start.saturating_add(len))));
        }
        ensure_room(len as f64, "a part of the file")?;
        let mut bytes = vec![0; len as usize];
        self.read_at(start, &mut bytes)?;
        Ok(bytes)
    }

    fn unsigned(&self, bytes: &[u8]) -> u64 {
        let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        if self.is_big_endian {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rfold(0, append)
        }
    }
}

pub(super) struct Directory<'a> {
    pub tiff: &'a Tiff,
    /// Each has a tag, a type, a count, and the values or their offset.
    entries: Vec<u8>,
}

impl Directory<'_> {
    pub fn has(&self, tag: Tag) -> bool {
        self.entries(tag).next().is_some()
    }

    /// The tag's values, or none if it is absent.
    pub fn numbers(&self, tag: Tag) -> Result<Vec<f64>> {
        let Some(entry) = self.entries(tag).next() else { return Ok(Vec::new()) };
        // A rational is two integers.
        let (kind, size, parts) = match self.tiff.unsigned(&entry[2..4]) {
            1 => ('u', 1, 1),
            3 => ('u', 2, 1),
            4 => ('u', 4, 1),
            5 => ('u', 4, 2),
            8 => ('i', 2, 1),
            9 => ('i', 4, 1),
            10 => ('i', 4, 2),
            11 => ('f', 4, 1),
            12 => ('f', 8, 1),
            16 => ('u', 8, 1),
            _ => return Err(damaged(format_args!("the tag {tag:?} holds no numbers"))),
        };
        let bytes = self.values(entry, size * parts)?;
        ensure_room(12.0 * (bytes.len() / size) as f64, format_args!("the tag {tag:?}"))?;
        let mut numbers = vec![0.0; bytes.len() / size];
        Dtype::new(kind, size, self.tiff.is_big_endian)?.decode(&bytes, &mut numbers)?;
        Ok(if parts == 2 {
            numbers.chunks(2).map(|pair| pair[0] / pair[1]).collect()
        } else {
            numbers
        })
    }

    /// The tag's value, which must be the same for each sample, or else `default`.
    pub fn integer(&self, tag: Tag, default: usize) -> Result<usize> {
        match self.numbers(tag)?[..] {
            [] => Ok(default),
            [first, ref rest @ ..] if rest.iter().all(|&other| other == first) => {
                Ok(first as u32 as usize)
            }
            _ => refuse!("the channels differ in their {tag:?}; save the picture in grey"),
        }
    }

    /// The tag's texts. Some writers repeat the description's tag once.
    pub fn texts(&self, tag: Tag) -> Result<Vec<String>> {
        let text = |entry| {
            let bytes = self.values(entry, 1)?;
            Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
        };
        self.entries(tag).take(2).map(text).collect()
    }

    fn entries(&self, tag: Tag) -> impl Iterator<Item = &[u8]> {
        let entries = self.entries.chunks(4 + 2 * self.tiff.word);
        entries.filter(move |entry| self.tiff.unsigned(&entry[..2]) == tag as u64)
    }

    /// The bytes of an entry's values, each of this `size`.
    fn values(&self, entry: &[u8], size: usize) -> Result<Vec<u8>> {
        let (count, place) = entry[4..].split_at(self.tiff.word);
        let len = self.tiff.unsigned(count).saturating_mul(size as u64);
        match len <= place.len() as u64 {
            true => Ok(place[..len as usize].to_vec()),
            false => self.tiff.bytes(self.tiff.unsigned(place), len),
        }
    }
}
