//! VTK's XML image data and rectilinear grids, with the values appended as raw bytes.

use std::fmt::Write as _;
use std::io::Write;

use ndarray::{ArrayD, CowArray, IxDyn};

use super::npy;
use crate::{Axis, Result, Solution};

/// Where the cells lie. A field of two dimensions lies in the plane z = 0.
pub(super) enum Geometry {
    Image {
        origin: [f64; 3],
        spacing: [f64; 3],
    },
    /// The coordinates of the faces along each axis.
    Rectilinear([Vec<f64>; 3]),
}

type Component<'a> = dyn Fn(Axis) -> Result<ArrayD<f64>> + 'a;

/// An array of the file. Vectors are made only when their turn comes, since each is large.
pub(super) enum Data<'a> {
    Scalars(CowArray<'a, f64, IxDyn>),
    Vectors(Box<Component<'a>>),
    Labels(ArrayD<i32>),
}

/// `u`, its gradient and flux, `k` and the regions.
pub(super) fn cell_data(solution: &Solution) -> Result<Vec<(&'static str, Data<'_>)>> {
    let (k, mut is_isotropic) = (solution.conductivity(Axis::X)?, true);
    for &axis in &solution.grid().axes()[1..] {
        is_isotropic &= solution.conductivity(axis)? == k;
    }
    let along_axes = Data::Vectors(Box::new(|axis| solution.conductivity(axis)));
    Ok(vec![
        ("u", Data::Scalars(solution.values().into())),
        ("gradient", Data::Vectors(Box::new(|axis| solution.gradient(axis)))),
        ("flux", Data::Vectors(Box::new(|axis| solution.centred_flux(axis)))),
        ("k", if is_isotropic { Data::Scalars(k.into()) } else { along_axes }),
        ("region", Data::Labels(solution.labels()?)),
    ])
}

/// Writes arrays of `shape` as cell data.
pub(super) fn write(
    sink: &mut impl Write,
    shape: &[usize],
    geometry: &Geometry,
    cell_data: &[(&str, Data)],
) -> Result<()> {
    let cells = |axis| shape.iter().rev().nth(axis).unwrap_or(&0);
    let extent = format!("0 {} 0 {} 0 {}", cells(0), cells(1), cells(2));
    let (kind, placement, coordinates) = match geometry {
        Geometry::Image { origin, spacing } => {
            let [origin, spacing] = [origin, spacing].map(|[x, y, z]| format!("{x:?} {y:?} {z:?}"));
            ("ImageData", format!(r#" Origin="{origin}" Spacing="{spacing}""#), Vec::new())
        }
        Geometry::Rectilinear(faces) => {
            let faces = faces.iter().map(|own| ndarray::arr1(own).into_dyn().into());
            let named = ["x", "y", "z"].into_iter().zip(faces.map(Data::Scalars));
            ("RectilinearGrid", String::new(), named.collect())
        }
    };
    let has_flux = cell_data.iter().any(|array| array.0 == "flux");
    let active = if has_flux { r#" Scalars="u" Vectors="flux""# } else { r#" Scalars="u""# };
    let (mut piece, mut offset) = (String::new(), 0);
    let sections = [("CellData", active, cell_data), ("Coordinates", "", &coordinates)];
    for (tag, attributes, arrays) in sections.into_iter().filter(|own| !own.2.is_empty()) {
        let _ = writeln!(piece, "      <{tag}{attributes}>");
        for (name, data) in arrays {
            let kind = if matches!(data, Data::Labels(_)) { "Int32" } else { "Float64" };
            let components = if matches!(data, Data::Vectors(_)) { 3 } else { 1 };
            let _ = writeln!(
                piece,
                r#"        <DataArray type="{kind}" Name="{name}" NumberOfComponents="{components}" format="appended" offset="{offset}"/>"#
            );
            offset += size_of::<u64>() + data.bytes(shape);
        }
        let _ = writeln!(piece, "      </{tag}>");
    }
    let order = if cfg!(target_endian = "big") { "BigEndian" } else { "LittleEndian" };
    write!(
        sink,
        r#"<?xml version="1.0"?>
<VTKFile type="{kind}" version="1.0" byte_order="{order}" header_type="UInt64">
  <{kind} WholeExtent="{extent}"{placement}>
    <Piece Extent="{extent}">
{piece}    </Piece>
  </{kind}>
  <AppendedData encoding="raw">
_"#
    )?;
    cell_data.iter().try_for_each(|(_, data)| data.write(sink, shape))?;
    coordinates.iter().try_for_each(|(_, data)| data.write(sink, shape))?;
    Ok(sink.write_all(b"\n  </AppendedData>\n</VTKFile>\n")?)
}

impl Data<'_> {
    fn bytes(&self, shape: &[usize]) -> usize {
        match self {
            Self::Scalars(values) => 8 * values.len(),
            Self::Vectors(_) => 3 * 8 * shape.iter().product::<usize>(),
            Self::Labels(labels) => 4 * labels.len(),
        }
    }

    fn write(&self, sink: &mut impl Write, shape: &[usize]) -> Result<()> {
        sink.write_all(&(self.bytes(shape) as u64).to_ne_bytes())?;
        match self {
            Self::Scalars(values) => npy::write_values(sink, values.view()),
            Self::Labels(labels) => Ok(sink.write_all(bytemuck::cast_slice(in_order(labels)))?),
            Self::Vectors(component) => {
                let axes = [Axis::X, Axis::Y, Axis::Z].into_iter().take(shape.len());
                let parts = axes.map(component).collect::<Result<Vec<_>>>()?;
                let (parts, nx) =
                    (parts.iter().map(in_order).collect::<Vec<_>>(), shape[shape.len() - 1]);
                let mut line = vec![[0.0; 3]; nx];
                (0..parts[0].len()).step_by(nx).try_for_each(|first| {
                    for (axis, part) in parts.iter().enumerate() {
                        line.iter_mut()
                            .zip(&part[first..])
                            .for_each(|(own, &part)| own[axis] = part);
                    }
                    Ok(sink.write_all(bytemuck::cast_slice(&line))?)
                })
            }
        }
    }
}

fn in_order<T>(array: &ArrayD<T>) -> &[T] {
    array.as_slice().expect("a new array is in standard layout")
}
