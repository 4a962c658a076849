//! Numbers in binary, by NumPy's names for their types. Every binary format is read through this.

use std::convert::identity;
use std::io::Read;

use bytemuck::Pod;
use npyz::{DType, Deserialize, TypeChar, TypeRead, TypeStr};
use num_traits::{NumCast, ToPrimitive};

use super::damaged;
use crate::Result;
use crate::error::refuse;

/// Values are converted this many at a time, while they are in cache.
const CHUNK: usize = 1 << 14;

/// The kind, size and byte order of an item.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Dtype(pub TypeStr);

impl Dtype {
    /// `kind` is `f`, `i` or `u`, and `size` is in bytes.
    pub fn new(kind: char, size: usize, is_big_endian: bool) -> Result<Self> {
        let order = if is_big_endian { '>' } else { '<' };
        match format!("{order}{kind}{size}").parse() {
            Ok(name) => Ok(Self(name)),
            Err(_) => refuse!("numbers of the type {kind}{} are not read", 8 * size),
        }
    }

    /// The bytes in an item.
    pub fn size(&self) -> usize {
        self.0.num_bytes().unwrap_or(usize::MAX)
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.0.type_char(), TypeChar::Int | TypeChar::Uint)
    }

    /// Fills `values` from the next items of `source`.
    pub fn read<T: NumCast + Pod>(&self, source: &mut impl Read, values: &mut [T]) -> Result<()> {
        // Refuses other types before their size is trusted.
        self.decode::<T>(&[], &mut [])?;
        let mut bytes = vec![0; self.size() * CHUNK.min(values.len())];
        values.chunks_mut(CHUNK).try_for_each(|values| {
            let bytes = &mut bytes[..self.size() * values.len()];
            source.read_exact(bytes).map_err(damaged)?;
            self.decode(bytes, values)
        })
    }

    /// Fills `values` from the items in `bytes`.
    pub fn decode<T: NumCast + Pod>(&self, bytes: &[u8], values: &mut [T]) -> Result<()> {
        use TypeChar::*;
        match (self.0.type_char(), self.size()) {
            (Float, 8) => self.convert(bytes, values, identity::<f64>),
            (Float, 4) => self.convert(bytes, values, identity::<f32>),
            (Float, 2) => self.convert(bytes, values, half::f16::to_f32),
            (Int, 8) => self.convert(bytes, values, identity::<i64>),
            (Int, 4) => self.convert(bytes, values, identity::<i32>),
            (Int, 2) => self.convert(bytes, values, identity::<i16>),
            (Int, 1) => self.convert(bytes, values, identity::<i8>),
            (Uint, 8) => self.convert(bytes, values, identity::<u64>),
            (Uint, 4) => self.convert(bytes, values, identity::<u32>),
            (Uint, 2) => self.convert(bytes, values, identity::<u16>),
            (Uint, 1) => self.convert(bytes, values, identity::<u8>),
            // Pillow's masks hold 255 for true, which `npyz` refuses.
            (Bool, 1) => fill(values, bytes.iter().map(|&byte| T::from(byte.min(1)))),
            (Complex, _) => refuse!("the values are complex; only real ones are solved"),
            _ => refuse!(
                "values of NumPy's type `{}` are not read; convert them with astype(float)",
                self.0
            ),
        }
    }

    fn convert<S: Deserialize, N: ToPrimitive, T: NumCast + Pod>(
        &self,
        bytes: &[u8],
        values: &mut [T],
        number: impl Fn(S) -> N,
    ) -> Result<()> {
        let reader = S::reader(&DType::Plain(self.0.clone())).map_err(damaged)?;
        let items = bytes.chunks_exact(size_of::<S>());
        fill(values, items.map(|item| T::from(number(reader.read_one(item).ok()?))))
    }
}

/// Only an index can fail to fit. The loop has no early exit, so that it vectorises.
#[inline(always)]
fn fill<T: Pod>(values: &mut [T], converted: impl Iterator<Item = Option<T>>) -> Result<()> {
    let mut all_fit = true;
    for (value, converted) in values.iter_mut().zip(converted) {
        all_fit &= converted.is_some();
        *value = converted.unwrap_or(T::zeroed());
    }
    if !all_fit {
        refuse!("an index is negative or past 32 bits; check how the matrix was built");
    }
    Ok(())
}
