//! NumPy's `.npz`, a zip archive of `.npy` files, and SciPy's sparse matrices in one.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use bytemuck::{Pod, cast_slice};
use ndarray::ArrayViewD;
use num_traits::NumCast;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::npy::{self, Header};
use super::text::quoted;
use super::{damaged, open};
use crate::error::refuse;
use crate::kernel::blocks::{self, WORTH_SHARING};
use crate::kernel::{Buffer, ensure_room};
use crate::sparse::{Csr, Triplets};
use crate::{Error, Result};

/// Deflate cannot shrink anything by more than this factor.
pub(super) const BEST_COMPRESSION: u64 = 1032;

struct Archive {
    zip: ZipArchive<BufReader<File>>,
    len: u64,
}

impl Archive {
    fn open(path: &Path) -> Result<Self> {
        let file = open(path)?;
        let len = file.metadata()?.len();
        Ok(Self { zip: ZipArchive::new(BufReader::new(file)).map_err(damaged)?, len })
    }

    /// The header of the array called `name`, and a reader of its values.
    fn member(&mut self, name: &str) -> Result<(Header, impl Read)> {
        let Some(index) = self.zip.index_for_name(&format!("{name}.npy")) else {
            refuse!("there is no array `{name}`; write the matrix with scipy.sparse.save_npz");
        };
        let mut member = self.zip.by_index(index).map_err(damaged)?;
        let is_stored = member.compression() == CompressionMethod::Stored;
        let len = member.size().min(self.len * if is_stored { 1 } else { BEST_COMPRESSION });
        Ok((Header::read(&mut member, len).map_err(|error| in_array(name, error))?, member))
    }

    fn values<T: NumCast + Pod>(&mut self, name: &str) -> Result<Buffer<T>> {
        let (header, mut member) = self.member(name)?;
        let bytes = header.len() as f64 * size_of::<T>() as f64;
        ensure_room(bytes, format_args!("the array `{name}`"))?;
        let mut values = Buffer::zeros(header.len());
        header.dtype.read(&mut member, &mut values).map_err(|error| in_array(name, error))?;
        // The checksum is compared on reaching the end.
        if member.read(&mut [0]).map_err(damaged)? > 0 {
            return Err(damaged(format_args!("`{name}` is longer than its shape")));
        }
        Ok(values)
    }

    fn indices(&mut self, name: &str) -> Result<Buffer<u32>> {
        if !matches!(self.member(name)?.0.dtype.kind, b'i' | b'u') {
            refuse!("the array `{name}` must hold integers; save it with scipy.sparse.save_npz");
        }
        self.values(name)
    }

    /// SciPy's name for the storage, such as `csr`.
    fn storage(&mut self) -> Result<Vec<u8>> {
        let mut name = Vec::new();
        self.member("format")?.1.take(64).read_to_end(&mut name).map_err(damaged)?;
        // A Unicode string pads each letter with zeros.
        name.retain(|&byte| byte != 0);
        Ok(name)
    }
}

fn in_array(name: &str, error: Error) -> Error {
    Error::Invalid(format!("in the array `{name}`: {error}"))
}

pub(super) fn read_matrix(path: &Path) -> Result<Csr> {
    let mut archive = Archive::open(path)?;
    let storage = archive.storage()?;
    let (major, minor) = match &storage[..] {
        b"csr" | b"csc" => ("indptr", "indices"),
        b"coo" => ("row", "col"),
        _ => refuse!("the storage {} is not read; save the matrix after tocsr()", quoted(&storage)),
    };
    let [nrows, ncols] = archive.indices("shape")?[..] else {
        refuse!("the sparse array does not have two dimensions; save a matrix");
    };
    let (nrows, ncols) = (nrows as usize, ncols as usize);
    let mut len_of = |name| archive.member(name).map(|(header, _)| header.len());
    let (entries, indices) = (len_of("data")?, len_of(major)? as f64 + len_of(minor)? as f64);
    Csr::check_size(nrows, ncols, entries)?;
    let bytes = 8.0 * entries as f64 + 4.0 * indices;
    ensure_room(bytes, format_args!("a matrix of {entries} entries"))?;

    let (values, indices) = blocks::join(
        entries > WORTH_SHARING,
        || Archive::open(path)?.values::<f64>("data"),
        || Ok::<_, Error>((archive.indices(major)?, archive.indices(minor)?)),
    );
    let (values, (major, minor)) = (values?, indices?);
    let compressed = |lines: usize, across, offsets: Buffer<u32>, indices, values| {
        if offsets.len() != lines + 1 {
            let found = offsets.len();
            return Err(damaged(format_args!("`indptr` has {found} values, not {}", lines + 1)));
        }
        Csr::new(across, offsets, indices, values)
    };
    match &storage[..] {
        b"csr" => compressed(nrows, ncols, major, minor, values),
        b"csc" => {
            let transpose = compressed(ncols, nrows, major, minor, values)
                .map_err(|error| Error::Invalid(format!("in the matrix's transpose, {error}")))?;
            ensure_room(16.0 * entries as f64, "turning the columns into rows")?;
            transpose.transpose()
        }
        _ => {
            let triplets = Triplets { rows: &major, columns: &minor, values: &values };
            Csr::from_triplets(nrows, ncols, &[triplets])
        }
    }
}

pub(super) fn write_matrix(sink: impl Write + Seek, matrix: &Csr) -> Result<()> {
    let mut zip = ZipWriter::new(sink);
    let mut add = |name, code, shape: &[usize], bytes: &[u8]| -> Result<()> {
        start_member(&mut zip, name, bytes.len())?;
        zip.write_all(&npy::header(code, shape))?;
        Ok(zip.write_all(bytes)?)
    };
    let fits_signed = matrix.nnz().max(matrix.ncols()) <= i32::MAX as usize;
    let index = if fits_signed { "i4" } else { "u4" };
    add("format", "S3", &[], b"csr")?;
    add("shape", "i8", &[2], cast_slice(&[matrix.nrows() as i64, matrix.ncols() as i64]))?;
    add("indptr", index, &[matrix.nrows() + 1], cast_slice(matrix.offsets()))?;
    add("indices", index, &[matrix.nnz()], cast_slice(matrix.columns()))?;
    add("data", "f8", &[matrix.nnz()], cast_slice(matrix.values()))?;
    zip.finish().map_err(io::Error::from)?;
    Ok(())
}

pub(super) fn write_arrays(
    sink: impl Write + Seek,
    arrays: &[(&str, ArrayViewD<f64>)],
) -> Result<()> {
    let mut zip = ZipWriter::new(sink);
    for (name, array) in arrays {
        start_member(&mut zip, name, 8 * array.len())?;
        let mut member = BufWriter::new(&mut zip);
        npy::write(&mut member, array.view())?;
        member.flush()?;
    }
    zip.finish().map_err(io::Error::from)?;
    Ok(())
}

fn start_member(zip: &mut ZipWriter<impl Write + Seek>, name: &str, bytes: usize) -> Result<()> {
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Stored)
        .large_file(bytes > i32::MAX as usize);
    Ok(zip.start_file(format!("{name}.npy"), options).map_err(io::Error::from)?)
}
