//! The arrays of an archive, with their sizes and checksums verified.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use bytemuck::Pod;
use ndarray::ArrayD;
use num_traits::NumCast;
use zip::{CompressionMethod, ZipArchive};

use crate::Result;
use crate::error::refuse;
use crate::io::npy::Header;
use crate::io::{BEST_COMPRESSION, damaged, open, within};
use crate::kernel::{Buffer, ensure_room};

pub(super) struct Archive {
    zip: ZipArchive<BufReader<File>>,
    len: u64,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let file = open(path)?;
        let len = file.metadata()?.len();
        Ok(Self { zip: ZipArchive::new(BufReader::new(file)).map_err(damaged)?, len })
    }

    pub fn names(&self) -> Vec<String> {
        let names = self.zip.file_names().flatten();
        names.filter_map(|name| Some(name.strip_suffix(".npy")?.to_owned())).collect()
    }

    pub fn is_sparse(&self) -> bool {
        ["format.npy", "indptr.npy"].iter().any(|name| self.zip.index_for_name(name).is_some())
    }

    /// The header of the array called `name`, and a reader of its values.
    pub fn member(&mut self, name: &str) -> Result<(Header, impl Read)> {
        let Some(index) = self.zip.index_for_name(&format!("{name}.npy")) else {
            refuse!("there is no array `{name}`; write the matrix with scipy.sparse.save_npz");
        };
        let mut member = self.zip.by_index(index).map_err(damaged)?;
        let is_stored = member.compression() == CompressionMethod::Stored;
        let len = member.size().min(self.len * if is_stored { 1 } else { BEST_COMPRESSION });
        Ok((in_array(name, Header::read(&mut member, len))?, member))
    }

    /// The array called `name`, in standard layout.
    pub fn array(&mut self, name: &str) -> Result<ArrayD<f64>> {
        let (header, member) = self.member(name)?;
        in_array(name, header.array(|values| read_whole(&header, member, values)))
    }

    /// The values of the array called `name`, as they are stored.
    pub fn values<T: NumCast + Pod>(&mut self, name: &str) -> Result<Buffer<T>> {
        let (header, member) = self.member(name)?;
        let bytes = header.len() as f64 * size_of::<T>() as f64;
        ensure_room(bytes, format_args!("the array `{name}`"))?;
        let mut values = Buffer::zeros(header.len());
        in_array(name, read_whole(&header, member, &mut values))?;
        Ok(values)
    }

    pub fn indices<T: NumCast + Pod>(&mut self, name: &str) -> Result<Buffer<T>> {
        if !self.member(name)?.0.dtype.is_integer() {
            refuse!("the array `{name}` must hold integers; save it with scipy.sparse.save_npz");
        }
        self.values(name)
    }
}

fn read_whole<T: NumCast + Pod>(
    header: &Header,
    mut member: impl Read,
    values: &mut [T],
) -> Result<()> {
    header.dtype.read(&mut member, values)?;
    // The checksum is compared on reaching the end.
    if member.read(&mut [0]).map_err(damaged)? > 0 {
        return Err(damaged("it is longer than its shape"));
    }
    Ok(())
}

fn in_array<T>(name: &str, result: Result<T>) -> Result<T> {
    within(format_args!("in the array `{}`", name.escape_debug()), result)
}
