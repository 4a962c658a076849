//! Writes uncompressed archives.

use std::io::{self, BufWriter, Seek, SeekFrom, Write};

use bytemuck::cast_slice;
use ndarray::ArrayViewD;
use npyz::{AutoSerialize, DType};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::Result;
use crate::io::destination::Sink;
use crate::io::npy;
use crate::sparse::Csr;

type Zip<'a, 'b, 'file> = ZipWriter<&'a mut KeepsError<'b, 'file>>;

pub fn write_matrix(sink: &mut Sink, matrix: &Csr) -> Result<()> {
    let fits_signed = matrix.nnz().max(matrix.ncols()) <= i32::MAX as usize;
    let index = if fits_signed { i32::default_dtype } else { u32::default_dtype };
    let letters = DType::Plain("|S3".parse().expect("this is one of NumPy's types"));
    let shape = [matrix.nrows() as i64, matrix.ncols() as i64];
    write_archive(sink, |zip| {
        let mut add = |name, dtype, shape: &[usize], bytes: &[u8]| -> Result<()> {
            start_member(zip, name, bytes.len())?;
            zip.write_all(&npy::header(dtype, shape))?;
            Ok(zip.write_all(bytes)?)
        };
        add("format", letters, &[], b"csr")?;
        add("shape", i64::default_dtype(), &[2], cast_slice(&shape))?;
        add("indptr", index(), &[matrix.nrows() + 1], cast_slice(matrix.offsets()))?;
        add("indices", index(), &[matrix.nnz()], cast_slice(matrix.columns()))?;
        add("data", f64::default_dtype(), &[matrix.nnz()], cast_slice(matrix.values()))
    })
}

pub fn write_arrays(sink: &mut Sink, arrays: &[(&str, ArrayViewD<f64>)]) -> Result<()> {
    write_archive(sink, |zip| {
        arrays.iter().try_for_each(|(name, array)| {
            start_member(zip, name, 8 * array.len())?;
            let mut member = BufWriter::new(&mut *zip);
            npy::write(&mut member, array.view())?;
            Ok(member.flush()?)
        })
    })
}

fn write_archive(sink: &mut Sink, fill: impl FnOnce(&mut Zip) -> Result<()>) -> Result<()> {
    let mut sink = KeepsError { sink, position: 0, end: 0, outcome: Ok(()) };
    let mut zip = ZipWriter::new(&mut sink);
    fill(&mut zip)?;
    zip.finish().map_err(io::Error::from)?;
    Ok(sink.outcome?)
}

fn start_member(zip: &mut Zip, name: &str, bytes: usize) -> Result<()> {
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Stored)
        .large_file(bytes > i32::MAX as usize);
    Ok(zip.start_file(format!("{name}.npy"), options).map_err(io::Error::from)?)
}

/// Keeps the first error and only pretends to go on. A `ZipWriter` that meets an error prints it.
struct KeepsError<'a, 'file> {
    sink: &'a mut Sink<'file>,
    position: u64,
    end: u64,
    outcome: io::Result<()>,
}

impl Write for KeepsError<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.outcome.is_ok() {
            self.outcome = self.sink.write_all(bytes);
        }
        self.position += bytes.len() as u64;
        self.end = self.end.max(self.position);
        Ok(bytes.len())
    }

    /// The sink's owner flushes it.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for KeepsError<'_, '_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(step) => self.position.saturating_add_signed(step),
            SeekFrom::End(step) => self.end.saturating_add_signed(step),
        };
        if self.outcome.is_ok() {
            self.outcome = self.sink.seek(to).map(drop);
        }
        Ok(self.position)
    }
}
