//! The grids of a study, and how a problem and a solution pass from one to the next.

use ndarray::{Array3, ArrayView3, Axis as ArrayAxis};

use crate::Result;
use crate::error::refuse;
use crate::grid::{Axis, Grid, Wall, moved};
use crate::kernel::ensure_room;
use crate::poisson::field::{Kind, fits, in_order};
use crate::poisson::{Boundary, Field, Problem, Solution};

/// An order needs this many grids.
pub(super) const FEWEST_GRIDS: usize = 3;
/// The extrapolation looks no further back than this many.
const MOST_GRIDS: usize = 5;
/// A grid with fewer cells along its longest axis is used only for want of others.
const FEWEST_CELLS: usize = 3;

/// The cells of each grid up to the `finest`, from the coarsest. Each is half as fine as the next,
/// rounded to a multiple of the `unit`.
pub(super) fn halvings(finest: &[usize], unit: &[usize]) -> Result<Vec<Vec<usize>>> {
    let name = |cells: &[usize]| Grid::new(cells).to_string();
    if finest.len() != unit.len() {
        refuse!("the problem has {} axes, so its study cannot end at {}", unit.len(), name(finest));
    }
    if finest.iter().zip(unit).any(|(cells, unit)| !cells.is_multiple_of(*unit)) {
        refuse!(
            "the arrays have {} cells, which cannot be split into {}; end at a multiple of them",
            name(unit),
            name(finest)
        );
    }
    let mut all = vec![finest.to_vec()];
    for factor in (1..MOST_GRIDS).map(|halvings| 1 << halvings) {
        let along = |(cells, unit): (&usize, &usize)| (cells / unit + factor / 2) / factor * unit;
        let cells: Vec<usize> = finest.iter().zip(unit).map(along).collect();
        // The error along an axis shows only if that axis is coarsened too.
        let is_coarser = cells.iter().zip(&all[0]).all(|(own, finer)| (1..*finer).contains(own));
        let is_useful = all.len() < FEWEST_GRIDS || cells.iter().any(|&own| own >= FEWEST_CELLS);
        if !(is_coarser && is_useful) {
            break;
        }
        all.insert(0, cells);
    }
    Ok(all)
}

/// The same box and grading, with other numbers of `cells`.
pub(super) fn resized(grid: &Grid, cells: &[usize]) -> Result<Grid> {
    let mut resized = Grid::new(cells).over(grid.domain());
    resized.check()?;
    for &axis in grid.axes().iter().filter(|&&axis| grid.is_graded(axis)) {
        let (faces, count) = (grid.faces(axis), cells[axis as usize]);
        ensure_room(8.0 * count as f64, format_args!("grading {axis}"))?;
        let face = |number: usize| {
            let place = number * (faces.len() - 1);
            let (before, share) = (place / count, (place % count) as f64 / count as f64);
            let next = faces.get(before + 1).unwrap_or(&faces[before]);
            faces[before] + share * (next - faces[before])
        };
        resized = resized.with_faces(axis, (0..=count).map(face).collect::<Vec<_>>())?;
    }
    Ok(if grid.is_axisymmetric() { resized.axisymmetric() } else { resized })
}

impl<'a> Problem<'a> {
    /// Every field, with the axis that it lies across if it is a wall's.
    pub(super) fn fields_mut(&mut self) -> Vec<(&mut Field<'a>, Option<usize>)> {
        let mut all = vec![&mut self.source, &mut self.conductivity, &mut self.shift];
        all.extend(self.conductivity_along.iter_mut().flatten());
        for region in &mut self.regions {
            all.push(&mut region.cells);
            all.extend(region.condition.fields_mut());
        }
        let walls = Wall::ALL.into_iter().zip(&mut self.walls).flat_map(|(wall, condition)| {
            let fields = condition.iter_mut().flat_map(Boundary::fields_mut);
            fields.map(move |field| (field, Some(wall.axis())))
        });
        all.into_iter().map(|field| (field, None)).chain(walls).collect()
    }

    /// The problem on `grid`, whose cells split those of its arrays, which lie on `coarse`.
    pub(super) fn split(mut self, coarse: &Grid, grid: &Grid) -> Result<Self> {
        let [from, to] = [coarse, grid].map(size);
        for (field, wall) in self.fields_mut() {
            let on_wall = wall.map(|axis| [moved(from, axis, 1), moved(to, axis, 1)]);
            let mut sizes = [[from, to]].into_iter().chain(on_wall).filter(|[from, to]| from != to);
            if let Some(sizes) = sizes.find(|own| field.shape().is_some_and(|s| fits(s, own[0]))) {
                *field = field.split(sizes)?;
            }
        }
        Ok(self)
    }
}

impl<'a> Boundary<'a> {
    fn fields_mut(&mut self) -> Vec<&mut Field<'a>> {
        match self {
            Self::Value(field) | Self::Inflow(field) => vec![field],
            Self::Robin { transfer, ambient } => vec![transfer, ambient],
            Self::Periodic | Self::Open => Vec::new(),
        }
    }
}

/// The cells along x, y and z.
fn size(grid: &Grid) -> [usize; 3] {
    std::array::from_fn(|axis| grid.cells().get(axis).copied().unwrap_or(1))
}

impl Field<'_> {
    fn split(&self, [from, to]: [[usize; 3]; 2]) -> Result<Self> {
        let loaded;
        let values = match &self.0 {
            Kind::Array(_, values) => &values[..],
            Kind::Layered(shape, load) => {
                loaded = in_order(load(0..shape[0])?);
                &loaded
            }
            Kind::Constant(_) | Kind::Function(..) => return Ok(self.clone()),
        };
        ensure_room(8.0 * to.iter().product::<usize>() as f64, "a split array")?;
        let [xs, ys, zs] = [0, 1, 2]
            .map(|axis| (0..to[axis]).map(|at| at * from[axis] / to[axis]).collect::<Vec<_>>());
        let value =
            |x: usize, y: usize, z: usize| values[xs[x] + from[0] * (ys[y] + from[1] * zs[z])];
        Ok(Array3::from_shape_fn((to[2], to[1], to[0]), |(z, y, x)| value(x, y, z)).into())
    }
}

/// The centres before and after `at`, and the weight of the later. `before` is where to look from.
fn bracket(centres: &[f64], at: f64, mut before: usize) -> ([usize; 2], f64) {
    while centres.get(before + 2).is_some() && centres[before + 1] <= at {
        before += 1;
    }
    match centres.get(before + 1) {
        Some(next) => ([before, before + 1], (at - centres[before]) / (next - centres[before])),
        None => ([before; 2], 0.0),
    }
}

/// Between two values, of which one may be a solid's NaN.
fn blend(a: f64, b: f64, weight: f64) -> f64 {
    let blended = a + weight * (b - a);
    if blended.is_nan() { a.max(b) } else { blended }
}

impl Solution {
    /// The values interpolated linearly, as the guess on a finer grid.
    pub(super) fn interpolated(&self) -> Field<'_> {
        let [xs, ys, zs] = [Axis::X, Axis::Y, Axis::Z].map(|axis| self.grid().centres(axis));
        let values = self.values();
        let values = if values.ndim() == 2 { values.insert_axis(ArrayAxis(0)) } else { values };
        let values: ArrayView3<f64> = values.into_dimensionality().expect("it has three axes");
        Field::from_lines(move |points, y, z, out| {
            let ((rows, up), (layers, back)) = (bracket(&ys, y, 0), bracket(&zs, z, 0));
            let in_layer = |z, x| blend(values[(z, rows[0], x)], values[(z, rows[1], x)], up);
            let across = |x| blend(in_layer(layers[0], x), in_layer(layers[1], x), back);
            let (line, mut before) = ((0..xs.len()).map(across).collect::<Vec<_>>(), 0);
            for (out, &x) in out.iter_mut().zip(points) {
                let (ends, along) = bracket(&xs, x, before);
                let value = blend(line[ends[0]], line[ends[1]], along);
                (*out, before) = (if value.is_finite() { value } else { 0.0 }, ends[0]);
            }
        })
    }
}
