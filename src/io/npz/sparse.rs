//! The five storages that `scipy.sparse.save_npz` writes.

use std::io::Read;
use std::path::Path;

use super::archive::Archive;
use crate::error::refuse;
use crate::io::entries::Entries;
use crate::io::text::quoted;
use crate::io::{damaged, within};
use crate::kernel::blocks::{self, WORTH_SHARING};
use crate::kernel::{Buffer, ensure_room};
use crate::sparse::{Csr, Triplets};
use crate::{Error, Result};

pub(super) fn read(path: &Path, mut archive: Archive) -> Result<Csr> {
    let mut storage = Vec::new();
    archive.member("format")?.1.take(64).read_to_end(&mut storage).map_err(damaged)?;
    // A Unicode string pads each letter with zeros.
    storage.retain(|&byte| byte != 0);
    let [nrows, ncols] = archive.indices::<u32>("shape")?[..] else {
        refuse!("the sparse array does not have two dimensions; save a matrix");
    };
    let (nrows, ncols, entries) = (nrows as usize, ncols as usize, archive.member("data")?.0.len());
    Csr::check_size(nrows, ncols, entries)?;
    let mut arrays = |major, minor| {
        let mut len_of = |name| archive.member(name).map(|(header, _)| header.len() as f64);
        let bytes = 8.0 * entries as f64 + 4.0 * (len_of(major)? + len_of(minor)?);
        ensure_room(bytes, format_args!("a matrix of {entries} entries"))?;
        let (values, indices) = blocks::join(
            entries > WORTH_SHARING,
            || Archive::open(path)?.values::<f64>("data"),
            || Ok::<_, Error>((archive.indices::<u32>(major)?, archive.indices::<u32>(minor)?)),
        );
        Ok::<_, Error>((values?, indices?))
    };
    let mut compressed = |lines, across| {
        let (values, (offsets, indices)) = arrays("indptr", "indices")?;
        check_offsets(&offsets, lines)?;
        Csr::new(across, offsets, indices, values)
    };
    match &storage[..] {
        b"csr" => compressed(nrows, ncols),
        b"csc" => {
            let transpose = within("in the matrix's transpose", compressed(ncols, nrows))?;
            ensure_room(16.0 * entries as f64, "turning the columns into rows")?;
            transpose.transpose()
        }
        b"coo" => {
            let (values, (rows, columns)) = arrays("row", "col")?;
            let triplets = Triplets { rows: &rows, columns: &columns, values: &values };
            Csr::from_triplets(nrows, ncols, &[triplets])
        }
        b"dia" | b"bsr" if entries == 0 => Csr::from_triplets(nrows, ncols, &[]),
        b"dia" => diagonals(archive, nrows, ncols)?.into_matrix(nrows, ncols),
        b"bsr" => block_rows(archive, nrows, ncols)?.into_matrix(nrows, ncols),
        _ => refuse!("the storage {} is not read; save the matrix after tocsr()", quoted(&storage)),
    }
}

fn check_offsets(offsets: &[u32], lines: usize) -> Result<()> {
    if offsets.len() != lines + 1 {
        let found = offsets.len();
        return Err(damaged(format_args!("`indptr` has {found} values, not {}", lines + 1)));
    }
    Ok(())
}

/// DIA: `data[d, j]` is the entry in column `j` and row `j - offsets[d]`, if there is such a place.
fn diagonals(mut archive: Archive, nrows: usize, ncols: usize) -> Result<Entries> {
    let (data, offsets) = (archive.array("data")?, archive.indices::<i64>("offsets")?);
    if data.ndim() != 2 || data.shape()[0] != offsets.len() {
        return Err(damaged("`data` does not have a row for each of `offsets`"));
    }
    let mut entries = Entries::with_room(data.len())?;
    for (diagonal, &offset) in data.outer_iter().zip(offsets.iter()) {
        for (column, &value) in diagonal.iter().enumerate().take(ncols) {
            let row = (column as i64).saturating_sub(offset);
            if (0..nrows as i64).contains(&row) && value != 0.0 {
                entries.push(row as u32, column as u32, value);
            }
        }
    }
    Ok(entries)
}

/// BSR: CSR whose entries are dense blocks. The zeros that fill them are left out.
fn block_rows(mut archive: Archive, nrows: usize, ncols: usize) -> Result<Entries> {
    let data = archive.array("data")?;
    let offsets: Buffer<u32> = archive.indices("indptr")?;
    let columns: Buffer<u32> = archive.indices("indices")?;
    let &[count, height, width] = data.shape() else {
        return Err(damaged("`data` is not a list of blocks"));
    };
    check_offsets(&offsets, nrows / height)?;
    let fits = nrows.is_multiple_of(height)
        && (offsets[0], offsets[offsets.len() - 1] as usize, columns.len()) == (0, count, count)
        && offsets.is_sorted()
        && columns.iter().all(|&column| (column as usize) < ncols / width);
    if !fits {
        return Err(damaged(format_args!("its blocks do not fit a {nrows} x {ncols} matrix")));
    }
    let data = data.as_slice().expect("arrays are read in standard layout");
    let mut entries = Entries::with_room(data.len())?;
    for row in 0..nrows {
        for block in offsets[row / height] as usize..offsets[row / height + 1] as usize {
            let values = &data[(block * height + row % height) * width..][..width];
            let placed = values.iter().zip(columns[block] * width as u32..);
            for (&value, column) in placed.filter(|entry| *entry.0 != 0.0) {
                entries.push(row as u32, column, value);
            }
        }
    }
    Ok(entries)
}
