//! NumPy's `.npy`: a header of type, order and shape, and then the values.

use std::io::{BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use ndarray::{ArrayD, ArrayViewD};
use npyz::{AutoSerialize, DType, NpyHeader, Order, WriteOptions, WriterBuilder};

use super::dtype::Dtype;
use super::text::quoted;
use super::{damaged, open, transposed, values_mut, zeros};
use crate::Result;
use crate::error::refuse;
use crate::kernel::blocks::Blocks;

const LONGEST_HEADER: u64 = 1 << 16;

/// How an array lies in a file.
pub(super) struct Header {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub is_fortran: bool,
    /// Where the values start.
    pub start: usize,
}

impl Header {
    pub fn of_file(path: &Path) -> Result<Self> {
        let mut file = open(path)?;
        let file_len = file.metadata()?.len();
        Self::read(&mut file, file_len)
    }

    /// Reads the header of a file of `file_len` bytes, which must have room for the values.
    pub fn read(source: &mut impl Read, file_len: u64) -> Result<Self> {
        let bytes = header_bytes(source)?;
        let header = NpyHeader::from_reader(&bytes[..]).map_err(damaged)?;
        let DType::Plain(name) = header.dtype() else {
            refuse!("the array holds records; save one of their fields");
        };
        let (dtype, shape, start) = (Dtype(name), header.shape(), bytes.len());
        if header.uses_pickled_array() {
            refuse!("the array holds Python objects; save numbers, or a matrix with save_npz");
        }
        let values: f64 = shape.iter().map(|&len| len as f64).product();
        let needed = start as f64 + values * dtype.size() as f64;
        if needed > file_len as f64 || shape.iter().any(|&len| len > 1 << 48) {
            refuse!(
                "an array of shape {shape:?} takes {needed} bytes, but there are {file_len}; copy or save the file again"
            );
        }
        let shape = shape.iter().map(|&len| len as usize).collect();
        Ok(Self { dtype, shape, is_fortran: header.order() == Order::Fortran, start })
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        product(&self.shape)
    }

    /// The length of the first axis.
    fn depth(&self) -> Result<usize> {
        match self.shape.first() {
            Some(&depth) if self.len() > 0 => Ok(depth),
            _ => refuse!(
                "the array has the shape {:?}; save one with an axis and at least one value",
                self.shape
            ),
        }
    }

    /// The array in standard layout, given a way to `fill` its values in the file's order.
    pub fn array(&self, fill: impl FnOnce(&mut [f64]) -> Result<()>) -> Result<ArrayD<f64>> {
        self.layers(self.depth()?, fill)
    }

    fn layers(
        &self,
        count: usize,
        fill: impl FnOnce(&mut [f64]) -> Result<()>,
    ) -> Result<ArrayD<f64>> {
        let mut stored_shape = [&[count], &self.shape[1..]].concat();
        if self.is_fortran {
            stored_shape.reverse();
        }
        let mut array = zeros(&stored_shape)?;
        fill(values_mut(&mut array))?;
        if self.is_fortran { transposed(array.view()) } else { Ok(array) }
    }

    /// Reads the whole array, or some `layers` of its first axis.
    pub fn read_values(&self, path: &Path, layers: Option<Range<usize>>) -> Result<ArrayD<f64>> {
        let (dtype, depth) = (&self.dtype, self.depth()?);
        let layers = layers.unwrap_or(0..depth);
        if layers.start > layers.end || layers.end > depth {
            refuse!("layers {layers:?} are not within the array's {depth}");
        }
        let open_at = |item: usize| -> Result<_> {
            let mut file = open(path)?;
            file.seek(SeekFrom::Start(self.start as u64 + item as u64 * dtype.size() as u64))?;
            Ok(file)
        };
        self.layers(layers.len(), |values| {
            if self.is_fortran && layers.len() < depth {
                let mut file = BufReader::new(open_at(layers.start)?);
                return values.chunks_mut(layers.len().max(1)).try_for_each(|run| {
                    dtype.read(&mut file, run)?;
                    Ok(file.seek_relative(((depth - run.len()) * dtype.size()) as i64)?)
                });
            }
            // Each thread reads through a handle of its own, and so shares the cost of fresh pages.
            let first = layers.start * product(&self.shape[1..]);
            Blocks::per_thread(values.len(), 1).try_each(values, |range, part| {
                dtype.read(&mut open_at(first + range.start)?, part)
            })
        })
    }
}

/// A header's bytes, if they are safe to hand to `npyz`. It allocates any length that they claim,
/// takes exponential time over nested brackets, and multiplies the shape without a check.
fn header_bytes(source: &mut impl Read) -> Result<Vec<u8>> {
    let mut lead = [0; 8];
    if source.read_exact(&mut lead).is_err() || !lead.starts_with(b"\x93NUMPY") {
        refuse!("this is not a .npy file; write it with numpy.save");
    }
    let (mut len, len_size) = ([0; 8], if lead[6] == 1 { 2 } else { 4 });
    source.read_exact(&mut len[..len_size]).map_err(damaged)?;
    if u64::from_le_bytes(len) > LONGEST_HEADER {
        return Err(damaged(format_args!("a header of {} bytes", u64::from_le_bytes(len))));
    }
    let mut text = vec![0; u64::from_le_bytes(len) as usize];
    source.read_exact(&mut text).map_err(damaged)?;
    let count = |among: &[u8]| text.iter().filter(|byte| among.contains(byte)).count();
    // The type has one digit or more, and a product with 19 digits in its factors fits in 64 bits.
    if count(b"{[(") > 2 || count(b"0123456789") > 20 || count(b"xX") > 0 {
        refuse!(
            "the header {} is not that of an array of numbers that a file can hold; save one with numpy.save",
            quoted(text.trim_ascii())
        );
    }
    Ok([&lead, &len[..len_size], &text].concat())
}

fn product(lengths: &[usize]) -> usize {
    lengths.iter().fold(1, |product, &len| product.saturating_mul(len))
}

/// The bytes that start a `.npy` file of this `shape`. The values follow as `f64` in this
/// machine's byte order, with the last index fastest.
pub fn npy_header(shape: &[usize]) -> Vec<u8> {
    header(f64::default_dtype(), shape)
}

pub(super) fn header(dtype: DType, shape: &[usize]) -> Vec<u8> {
    let shape: Vec<u64> = shape.iter().map(|&len| len as u64).collect();
    let options = WriteOptions::new_header_only().dtype(dtype).shape(&shape);
    options.writer(Vec::new()).write_header_only().expect("writing to a Vec does not fail")
}

pub(super) fn write(sink: &mut impl Write, array: ArrayViewD<f64>) -> Result<()> {
    sink.write_all(&npy_header(array.shape()))?;
    write_values(sink, array)
}

/// Writes the values as they are in memory, with the last index fastest.
pub(super) fn write_values(sink: &mut impl Write, array: ArrayViewD<f64>) -> Result<()> {
    match array.as_slice() {
        Some(values) => sink.write_all(bytemuck::cast_slice(values))?,
        None => array.iter().try_for_each(|value| sink.write_all(&value.to_ne_bytes()))?,
    }
    Ok(())
}
