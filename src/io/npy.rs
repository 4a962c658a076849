//! NumPy's `.npy`: a Python dictionary of type, order and shape, and then the values.

use std::io::{BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use bytemuck::Pod;
use ndarray::{ArrayD, ArrayViewD};
use num_traits::{NumCast, ToPrimitive};

use super::text::quoted;
use super::{damaged, open, transposed, values_mut, zeros};
use crate::Result;
use crate::error::refuse;
use crate::kernel::blocks::Blocks;

const MAGIC: &[u8] = b"\x93NUMPY";
const LONGEST_HEADER: usize = 1 << 16;

/// Values are converted this many at a time, while they are in cache.
const CHUNK: usize = 1 << 14;

/// The type of an array's items.
#[derive(Clone, Copy)]
pub(super) struct Dtype {
    /// NumPy's letter: `f` for floats, `i` and `u` for integers, `b` for bools, and so on.
    pub kind: u8,
    size: usize,
    is_big_endian: bool,
}

pub(super) struct Header {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    is_fortran: bool,
    /// Where the values start.
    start: usize,
}

impl Header {
    pub fn of_file(path: &Path) -> Result<Self> {
        let mut file = open(path)?;
        let file_len = file.metadata()?.len();
        Self::read(&mut file, file_len)
    }

    /// Reads the header of a file of `file_len` bytes, which must have room for the values.
    pub fn read(source: &mut impl Read, file_len: u64) -> Result<Self> {
        let mut lead = [0; 8];
        if source.read_exact(&mut lead).is_err() || !lead.starts_with(MAGIC) {
            refuse!("this is not a .npy file; write it with numpy.save");
        }
        let (mut len, len_size) = ([0; 4], if lead[6] == 1 { 2 } else { 4 });
        source.read_exact(&mut len[..len_size]).map_err(damaged)?;
        let len = u32::from_le_bytes(len) as usize;
        if len > LONGEST_HEADER {
            return Err(damaged(format_args!("a header of {len} bytes")));
        }
        let mut text = vec![0; len];
        source.read_exact(&mut text).map_err(damaged)?;
        let Some(header) = Self::parse(&String::from_utf8_lossy(&text), 8 + len_size + len) else {
            refuse!(
                "the header {} is not that of an array of numbers; save one with numpy.save",
                quoted(text.trim_ascii())
            );
        };
        let values: f64 = header.shape.iter().map(|&len| len as f64).product();
        let needed = header.start as f64 + values * header.dtype.size as f64;
        if needed > file_len as f64 || header.shape.iter().any(|&len| len as u64 > 1 << 48) {
            refuse!(
                "an array of shape {:?} takes {needed} bytes, but there are {file_len}; copy or save the file again",
                header.shape
            );
        }
        Ok(header)
    }

    fn parse(text: &str, start: usize) -> Option<Self> {
        let text = text.replace('"', "'").replace(char::is_whitespace, "");
        let after = |key| Some(text.split_once(key)?.1);
        let descr = after("'descr':'")?.split_once('\'')?.0;
        let (order, code) = descr.split_at_checked(1)?;
        let is_big_endian = match order {
            "<" | "|" => false,
            ">" => true,
            "=" => cfg!(target_endian = "big"),
            _ => return None,
        };
        let size = code.get(1..)?.parse().ok().filter(|&size| size > 0)?;
        let dtype = Dtype { kind: code.as_bytes()[0], size, is_big_endian };
        let is_fortran = match after("'fortran_order':")?.split([',', '}']).next()? {
            "True" => true,
            "False" => false,
            _ => return None,
        };
        let lengths = after("'shape':(")?.split_once(')')?.0.split_terminator(',');
        let shape =
            lengths.map(|len| len.trim_end_matches('L').parse().ok()).collect::<Option<_>>();
        Some(Self { dtype, shape: shape?, is_fortran, start })
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        product(&self.shape)
    }
}

fn product(lengths: &[usize]) -> usize {
    lengths.iter().fold(1, |product, &len| product.saturating_mul(len))
}

impl Dtype {
    /// Fills `values` from items of this type.
    pub fn read<T: NumCast + Pod>(self, source: &mut impl Read, values: &mut [T]) -> Result<()> {
        match (self.kind, self.size) {
            (b'f', 8) => self.convert(source, values, f64::from_le_bytes),
            (b'f', 4) => self.convert(source, values, f32::from_le_bytes),
            (b'f', 2) => {
                self.convert(source, values, |item| half::f16::from_le_bytes(item).to_f32())
            }
            (b'i', 8) => self.convert(source, values, i64::from_le_bytes),
            (b'i', 4) => self.convert(source, values, i32::from_le_bytes),
            (b'i', 2) => self.convert(source, values, i16::from_le_bytes),
            (b'i', 1) => self.convert(source, values, i8::from_le_bytes),
            (b'u', 8) => self.convert(source, values, u64::from_le_bytes),
            (b'u', 4) => self.convert(source, values, u32::from_le_bytes),
            (b'u', 2) => self.convert(source, values, u16::from_le_bytes),
            (b'u', 1) => self.convert(source, values, u8::from_le_bytes),
            (b'b', 1) => self.convert(source, values, |[byte]| byte.min(1)),
            (b'c', _) => refuse!("the values are complex; only real ones are solved"),
            (kind, size) => refuse!(
                "values of NumPy's type `{}{size}` are not read; convert them with astype(float)",
                kind.escape_ascii()
            ),
        }
    }

    fn convert<const SIZE: usize, S: ToPrimitive, T: NumCast + Pod>(
        self,
        source: &mut impl Read,
        values: &mut [T],
        decode: impl Fn([u8; SIZE]) -> S,
    ) -> Result<()> {
        let mut items = vec![[0; SIZE]; CHUNK.min(values.len())];
        for values in values.chunks_mut(CHUNK) {
            let items = &mut items[..values.len()];
            source.read_exact(items.as_flattened_mut()).map_err(damaged)?;
            if self.is_big_endian {
                items.iter_mut().for_each(|item| item.reverse());
            }
            let mut all_fit = true;
            for (value, &item) in values.iter_mut().zip(&*items) {
                let converted = T::from(decode(item));
                all_fit &= converted.is_some();
                *value = converted.unwrap_or(T::zeroed());
            }
            if !all_fit {
                refuse!("an index is negative or past 32 bits; check how the matrix was built");
            }
        }
        Ok(())
    }
}

/// Reads the whole array, or some `layers` of its first axis.
pub(super) fn read(path: &Path, layers: Option<Range<usize>>) -> Result<ArrayD<f64>> {
    let header = Header::of_file(path)?;
    let Header { dtype, ref shape, is_fortran, start } = header;
    let Some((&depth, layer_shape)) = shape.split_first().filter(|_| header.len() > 0) else {
        refuse!("the array has the shape {shape:?}; save one with an axis and at least one value");
    };
    let layers = layers.unwrap_or(0..depth);
    if layers.start > layers.end || layers.end > depth {
        refuse!("layers {layers:?} are not within the array's {depth}");
    }
    let open_at = |item: usize| -> Result<_> {
        let mut file = open(path)?;
        file.seek(SeekFrom::Start(start as u64 + item as u64 * dtype.size as u64))?;
        Ok(file)
    };
    // Each thread reads through a handle of its own, and so shares the cost of fresh pages.
    let read_from = |first: usize, values: &mut [f64]| {
        Blocks::per_thread(values.len(), 1)
            .try_each(values, |range, part| dtype.read(&mut open_at(first + range.start)?, part))
    };
    let mut stored_shape = [&[layers.len()], layer_shape].concat();
    if !is_fortran {
        let mut array = zeros(&stored_shape)?;
        read_from(layers.start * product(layer_shape), values_mut(&mut array))?;
        return Ok(array);
    }
    stored_shape.reverse();
    let mut array = zeros(&stored_shape)?;
    if layers.len() == depth {
        read_from(0, values_mut(&mut array))?;
    } else {
        let mut file = BufReader::new(open_at(layers.start)?);
        for run in values_mut(&mut array).chunks_mut(layers.len().max(1)) {
            dtype.read(&mut file, run)?;
            file.seek_relative(((depth - run.len()) * dtype.size) as i64)?;
        }
    }
    transposed(array.view())
}

/// The bytes that start a `.npy` file of this `shape`. The values follow as `f64` in this
/// machine's byte order, with the last index fastest.
pub fn npy_header(shape: &[usize]) -> Vec<u8> {
    header("f8", shape)
}

/// The header for items of NumPy's type `code`, in this machine's byte order.
pub(super) fn header(code: &str, shape: &[usize]) -> Vec<u8> {
    const ALIGNMENT: usize = 64;
    let order = if cfg!(target_endian = "big") { '>' } else { '<' };
    let shape: String = shape.iter().map(|len| format!("{len},")).collect();
    let text =
        format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({shape}), }}");
    let lead = MAGIC.len() + 4;
    let len = (lead + text.len() + 1).next_multiple_of(ALIGNMENT) - lead;
    let text = format!("{text:0$}\n", len - 1);
    [MAGIC, &[1, 0], &(len as u16).to_le_bytes(), text.as_bytes()].concat()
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
