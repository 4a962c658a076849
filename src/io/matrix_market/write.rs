//! Writes matrices and arrays with digits that read back to the same bits.

use std::io::Write;

use ndarray::ArrayView2;

use crate::Result;
use crate::io::text::{push_number, write_items};
use crate::sparse::Csr;

pub fn write_matrix(sink: &mut (impl Write + Send), matrix: &Csr) -> Result<()> {
    writeln!(sink, "%%MatrixMarket matrix coordinate real general")?;
    writeln!(sink, "{} {} {}", matrix.nrows(), matrix.ncols(), matrix.nnz())?;
    let (offsets, columns, values) = (matrix.offsets(), matrix.columns(), matrix.values());
    write_items(sink, matrix.nnz(), |entries, text| {
        // An entry's row, from 1, is the number of rows that start at or before it.
        let mut row = offsets.partition_point(|&start| start as usize <= entries.start);
        for at in entries {
            while offsets[row] as usize <= at {
                row += 1;
            }
            for index in [row as u32, columns[at] + 1] {
                text.extend_from_slice(itoa::Buffer::new().format(index).as_bytes());
                text.push(b' ');
            }
            push_number(text, values[at], b'\n');
        }
    })
}

pub fn write_array(sink: &mut (impl Write + Send), array: ArrayView2<f64>) -> Result<()> {
    let (nrows, ncols) = array.dim();
    writeln!(sink, "%%MatrixMarket matrix array real general\n{nrows} {ncols}")?;
    write_items(sink, array.len(), |entries, text| {
        entries.for_each(|at| push_number(text, array[[at % nrows, at / nrows]], b'\n'));
    })
}
