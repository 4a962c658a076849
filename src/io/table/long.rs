//! A table that lists a field's cells one a row, with their coordinates: `x,y,k`.

use ndarray::{ArrayView1, ArrayView2};

use super::column::position;
use crate::Result;
use crate::error::refuse;
use crate::io::text::listed;
use crate::io::{FieldFile, values_mut, zeros};
use crate::kernel::ensure_room;

const AXIS_NAMES: [&[&str]; 3] = [
    &["x", "ix", "lon", "longitude", "easting"],
    &["y", "iy", "lat", "latitude", "northing"],
    &["z", "iz"],
];

/// How far from its place a coordinate may be, in cells, since it may be printed with few digits.
const SLACK: f64 = 0.05;

/// Fewer rows than this may run over a grid by chance.
const FEWEST_TELLING_ROWS: usize = 6;

/// The field that the `table` lists, if the `names` of its columns include coordinates. The values
/// are in the `chosen` column, or in the only other one. Where there is no other, they are the
/// last coordinate if the table `is_field`, and otherwise it is a list of points.
pub(super) fn field(
    table: ArrayView2<f64>,
    names: &[String],
    chosen: Option<&str>,
    is_field: bool,
) -> Result<Option<FieldFile>> {
    let column_of = |axis| names.iter().position(|name| axis_of(name) == Some(axis));
    let mut axes: Vec<usize> = (0..3).filter_map(column_of).collect();
    if axes.len() < 2 && !(names.len() == 2 && column_of(0).is_some()) {
        return Ok(None);
    }
    let others: Vec<usize> = (0..names.len()).filter(|column| !axes.contains(column)).collect();
    let value = match (chosen, &others[..]) {
        (None, []) if is_field => axes.pop(),
        (None, []) => return Ok(None),
        (None, &[only]) => Some(only),
        _ => chosen.and_then(|name| position(names, name)).filter(|at| others.contains(at)),
    };
    let Some(value) = value else { return refuse_choice(names) };

    ensure_room(17.0 * table.nrows() as f64, "the field")?;
    let mut lattice = Lattice::of(table, &axes).or_else(|column| {
        refuse!(
            "the coordinates in column {} are not evenly spaced; resample the field, or if these are no coordinates, remove the header",
            listed(&names[column..=column])
        )
    })?;
    let order = match lattice.order(table) {
        Some(order) => order,
        None => refuse!(
            "the {} rows do not list each of the {:?} cells of their grid once; fill the gaps and drop the repeats",
            table.nrows(),
            lattice.0.iter().map(|axis| axis.len).collect::<Vec<_>>()
        ),
    };
    // A plane in space is a field in two dimensions.
    if let [_, _, Axis { len: 1, .. }] = lattice.0[..] {
        lattice.0.pop();
    }
    let axes = lattice.0;
    let mut values = zeros(&axes.iter().rev().map(|axis| axis.len).collect::<Vec<_>>())?;
    for (cell, &row) in values_mut(&mut values).iter_mut().zip(&order) {
        *cell = table[[row, value]];
    }
    let is_placed = axes.len() > 1 && axes.iter().all(|axis| axis.len > 1);
    let each = |of: fn(&Axis) -> f64| is_placed.then(|| axes.iter().map(of).collect());
    let (spacing, origin) = (each(|axis| axis.step), each(|axis| axis.first - axis.step / 2.0));
    Ok(Some(FieldFile { values, spacing, origin }))
}

pub(super) fn refuse_choice<T>(names: &[String]) -> Result<T> {
    if names.is_empty() {
        refuse!("the table has no header to choose a column by; remove what follows its name");
    }
    refuse!(
        "the table has the columns {}; choose the one of values by adding :NAME to the file's name",
        listed(names)
    )
}

/// Refuses a narrow table whose first columns run over a grid, since nothing says which is x.
pub(super) fn check_unnamed(table: ArrayView2<f64>) -> Result<()> {
    let (height, width) = table.dim();
    if !(3..=4).contains(&width) || height < FEWEST_TELLING_ROWS {
        return Ok(());
    }
    ensure_room(17.0 * height as f64, "the field")?;
    let is_grid = |axes: &[usize]| {
        Lattice::of(table, axes).is_ok_and(|lattice| {
            lattice.0[..2].iter().all(|axis| axis.len > 1) && lattice.order(table).is_some()
        })
    };
    if is_grid(&[0, 1]) || width == 4 && is_grid(&[0, 1, 2]) {
        refuse!(
            "the first columns look like coordinates; name them in a header such as x,y,k, or if the field is {width} cells wide, make `{} {height} {width}` the first line",
            super::SHAPE_LABEL
        );
    }
    Ok(())
}

/// The axis that a column's name stands for. A unit or the like may follow: `x (m)`, `X_coord`.
pub(super) fn axis_of(name: &str) -> Option<usize> {
    let word = name.split(|letter: char| !letter.is_alphanumeric()).next()?.to_lowercase();
    AXIS_NAMES.iter().position(|names| names.contains(&&*word))
}

/// Evenly spaced coordinates, in one column.
struct Axis {
    column: usize,
    first: f64,
    step: f64,
    len: usize,
}

impl Axis {
    fn of(coordinates: ArrayView1<f64>, column: usize) -> Option<Self> {
        let mut sorted = coordinates.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let gaps = || sorted.windows(2).map(|pair| pair[1] - pair[0]);
        let widest = gaps().fold(0.0, f64::max);
        let len = 1 + gaps().filter(|&gap| gap > 2.0 * SLACK * widest).count();
        let (first, last) = (*sorted.first()?, *sorted.last()?);
        let step = if len > 1 { (last - first) / (len - 1) as f64 } else { 1.0 };
        let axis = Self { column, first, step, len };
        let is_even = |&at: &f64| ((at - first) / step - axis.index(at) as f64).abs() <= SLACK;
        sorted.iter().all(is_even).then_some(axis)
    }

    fn index(&self, coordinate: f64) -> usize {
        (((coordinate - self.first) / self.step).round() as usize).min(self.len - 1)
    }
}

/// The axes from x on.
struct Lattice(Vec<Axis>);

impl Lattice {
    /// The error is the first of the `columns` that is not evenly spaced.
    fn of(table: ArrayView2<f64>, columns: &[usize]) -> Result<Self, usize> {
        let axis = |&column: &usize| Axis::of(table.column(column), column).ok_or(column);
        columns.iter().map(axis).collect::<Result<_, _>>().map(Self)
    }

    /// The row that lists each cell, with x fastest, if there is exactly one for each.
    fn order(&self, table: ArrayView2<f64>) -> Option<Vec<usize>> {
        let cells = self.0.iter().try_fold(1, |cells, axis| axis.len.checked_mul(cells));
        let mut order = vec![usize::MAX; cells.filter(|&cells| cells == table.nrows())?];
        for (at, row) in table.outer_iter().enumerate() {
            let step = |cell, axis: &Axis| cell * axis.len + axis.index(row[axis.column]);
            order[self.0.iter().rfold(0, step)] = at;
        }
        (!order.contains(&usize::MAX)).then_some(order)
    }
}
