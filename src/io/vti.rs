//! VTK's XML image data, with the values appended as raw bytes.

use std::io::Write;

use ndarray::ArrayViewD;

use super::npy;
use crate::Result;

/// Writes a field as the cell data `u`. One of two dimensions lies in a plane.
pub(super) fn write(
    sink: &mut impl Write,
    field: ArrayViewD<f64>,
    origin: [f64; 3],
    spacing: [f64; 3],
) -> Result<()> {
    let cells = |axis| field.shape().iter().rev().nth(axis).unwrap_or(&0);
    let extent = format!("0 {} 0 {} 0 {}", cells(0), cells(1), cells(2));
    let [origin, spacing] = [origin, spacing].map(|[x, y, z]| format!("{x:?} {y:?} {z:?}"));
    let order = if cfg!(target_endian = "big") { "BigEndian" } else { "LittleEndian" };
    write!(
        sink,
        r#"<?xml version="1.0"?>
<VTKFile type="ImageData" version="1.0" byte_order="{order}" header_type="UInt64">
  <ImageData WholeExtent="{extent}" Origin="{origin}" Spacing="{spacing}">
    <Piece Extent="{extent}">
      <CellData Scalars="u">
        <DataArray type="Float64" Name="u" format="appended" offset="0"/>
      </CellData>
    </Piece>
  </ImageData>
  <AppendedData encoding="raw">
_"#
    )?;
    sink.write_all(&(8 * field.len() as u64).to_ne_bytes())?;
    npy::write_values(sink, field)?;
    Ok(sink.write_all(b"\n  </AppendedData>\n</VTKFile>\n")?)
}
