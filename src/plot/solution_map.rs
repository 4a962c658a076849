//! A solution as a heat map, with what its box holds.

use ndarray::{Array2, ArrayD, ArrayView3, ArrayViewD, Axis as ArrayAxis, Zip};
use rayon::prelude::*;

use super::FieldMap;
use super::chart::field_lines;
use super::chart::frame::Frame;
use super::chart::outline::{Fill, Outlines};
use super::chart::slice::Slice;
use super::render::Point;
use super::view::{Plane, View};
use crate::poisson::Material;
use crate::{Axis, Result, Solution};

/// A flux that crosses a plane more squarely than this has only the solver's noise in that plane.
const LEAST_SLANT: f64 = 1e-3;

impl FieldMap {
    /// Draws `u` with labelled contours, or the flux with its field lines, interpolated between the
    /// cells' centres. Electrodes are hatched, solids are grey, and jumps in `k` are outlined, all
    /// where they truly lie inside the cells.
    ///
    /// ```
    /// use poisson_solve::plot::{FieldMap, Figure, View};
    /// use poisson_solve::{Grid, Problem};
    ///
    /// let solution = Problem::new(Grid::square(32)).source(1.0).solve()?;
    /// let view = View { title: Some("Shear stress".into()), flux: true, ..View::default() };
    /// assert!(FieldMap::of_solution(&solution, &view)?.svg()?.contains("Shear stress"));
    /// # Ok::<(), poisson_solve::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`View::check`], or if ranks share the solution.
    pub fn of_solution(solution: &Solution, view: &View) -> Result<Self> {
        let grid = solution.grid();
        solution.check_whole()?;
        view.check(grid)?;
        let fluxes = if view.flux { fluxes_in_medium(solution)? } else { Vec::new() };
        let slice = |plane: Plane, frame: Frame| {
            let raster = Raster::new(solution, plane, &frame);
            let outlines = raster.outlines();
            let (mut pixels, lines) = if view.flux {
                let sample = |own: &ArrayD<f64>| {
                    let values = with_three_axes(own.view());
                    raster.each(|pixel| match outlines.fill(pixel) {
                        Fill::Field => raster.value(&values, pixel),
                        _ => f64::NAN,
                    })
                };
                let flux: Vec<_> = fluxes.iter().map(sample).collect();
                let length = |pixel: (usize, usize)| {
                    flux.iter().fold(0.0, |length, own| own[pixel].hypot(length))
                };
                (raster.each(length), Some(field_lines::trace(&raster.on_page(&flux))))
            } else {
                let values = with_three_axes(solution.values());
                let inner = |pixel| match outlines.fill(pixel) {
                    Fill::Solid => f64::NAN,
                    _ => raster.value(&values, pixel),
                };
                (raster.each(|at| raster.beside_wall(at).unwrap_or_else(|| inner(at))), None)
            };
            pixels.invert_axis(ArrayAxis(0));
            Slice::new(pixels.view(), frame, plane).with(outlines, lines)
        };
        let [title, label] = if view.flux { ["Flux", "|k grad u|"] } else { ["Solution", "u"] };
        let view = View {
            title: view.title.clone().or_else(|| Some(format!("{title} on {grid} cells"))),
            label: view.label.clone().or_else(|| Some(label.into())),
            ..view.clone()
        };
        Ok(Self::compose(&view, grid.domain(), slice))
    }
}

/// The flux along each axis at the cells' centres, with NaN in solids and regions.
fn fluxes_in_medium(solution: &Solution) -> Result<Vec<ArrayD<f64>>> {
    let labels = solution.labels()?;
    let component = |&axis: &Axis| {
        let mut flux = solution.centred_flux(axis)?;
        Zip::from(&mut flux)
            .and(&labels)
            .for_each(|own, &label| *own = if label == 0 { *own } else { f64::NAN });
        Ok(flux)
    };
    solution.grid().axes().iter().map(component).collect()
}

fn with_three_axes(values: ArrayViewD<'_, f64>) -> ArrayView3<'_, f64> {
    let values = if values.ndim() == 2 { values.insert_axis(ArrayAxis(0)) } else { values };
    values.into_dimensionality().expect("a grid has two or three axes")
}

/// The two cells whose centres lie round a coordinate, each with its weight.
type Between = [(usize, f64); 2];

/// The pixels of one plane, from its top row.
struct Raster<'a> {
    solution: &'a Solution,
    plane: Plane,
    size: Point,
    columns: Vec<Between>,
    rows: Vec<Between>,
    layers: Between,
}

impl<'a> Raster<'a> {
    fn new(solution: &'a Solution, plane: Plane, frame: &Frame) -> Self {
        let (grid, size) = (solution.grid(), (frame.rect.width, frame.rect.height));
        let layers = plane
            .cut
            .map_or([(0, 1.0), (0, 0.0)], |(normal, at)| between(&grid.centres(normal), at));
        let mut raster =
            Self { solution, plane, size, columns: Vec::new(), rows: Vec::new(), layers };
        [raster.columns, raster.rows] = [0, 1].map(|along| {
            let centres = grid.centres(grid.axes()[plane.axes[along]]);
            raster.coordinates(along).into_iter().map(|at| between(&centres, at)).collect()
        });
        raster
    }

    fn point(&self, (x, y): Point) -> [f64; 3] {
        let mut point = [self.plane.cut.map_or(0.0, |cut| cut.1); 3];
        for (axis, fraction) in
            self.plane.axes.into_iter().zip([x / self.size.0, 1.0 - y / self.size.1])
        {
            let range = &self.solution.grid().domain()[axis];
            point[axis] = range.start + fraction * (range.end - range.start);
        }
        point
    }

    /// The coordinates of the pixels' centres across the page, or down it.
    fn coordinates(&self, along: usize) -> Vec<f64> {
        let count = [self.size.0, self.size.1][along] as usize;
        let centre = |pixel: usize| self.point((pixel as f64 + 0.5, pixel as f64 + 0.5));
        (0..count).map(|pixel| centre(pixel)[self.plane.axes[along]]).collect()
    }

    fn outlines(&self) -> Outlines {
        let (solution, axes) = (self.solution, self.solution.grid().axes().len());
        let coordinates = [&*self.coordinates(0), &*self.coordinates(1)];
        let material = |at| solution.material(&self.point(at)[..axes]).unwrap_or(Material::Solid);
        let pixels = solution.materials_on(self.point((0.0, 0.0)), self.plane.axes, coordinates);
        pixels.map(|pixels| Outlines::new(&pixels, material)).unwrap_or_default()
    }

    fn each<T: Send>(&self, value: impl Fn((usize, usize)) -> T + Sync) -> Array2<T> {
        let (height, width) = (self.rows.len(), self.columns.len());
        let all = (0..height * width).into_par_iter().map(|at| value((at / width, at % width)));
        Array2::from_shape_vec((height, width), all.collect()).expect("each pixel has a value")
    }

    /// Interpolates linearly between those centres that have a value.
    fn value(&self, values: &ArrayView3<f64>, (row, column): (usize, usize)) -> f64 {
        let mut along = [self.layers; 3];
        (along[self.plane.axes[0]], along[self.plane.axes[1]]) =
            (self.columns[column], self.rows[row]);
        let (mut total, mut weights) = (0.0, 0.0);
        for corner in 0..if self.plane.cut.is_some() { 8 } else { 4 } {
            let [x, y, z] = [0, 1, 2].map(|axis| along[axis][corner >> axis & 1]);
            let (value, weight) = (values[(z.0, y.0, x.0)], x.1 * y.1 * z.1);
            if !value.is_nan() {
                (total, weights) = (total + weight * value, weights + weight);
            }
        }
        total / weights
    }

    /// `u` between a wall and the first centres, where only the wall's condition can give it.
    fn beside_wall(&self, (row, column): (usize, usize)) -> Option<f64> {
        let axes = self.solution.grid().axes().len();
        let along = [self.columns[column], self.rows[row], self.layers];
        let is_outer = along[..axes].iter().any(|[before, after]| before.0 == after.0);
        let point = is_outer.then(|| self.point((column as f64 + 0.5, row as f64 + 0.5)))?;
        self.solution.probe(&point[..axes]).ok()
    }

    /// The part of a vector field that lies in the plane, as directions on the page.
    fn on_page(&self, components: &[Array2<f64>]) -> Array2<Point> {
        let (domain, [across, up]) = (self.solution.grid().domain(), self.plane.axes);
        let length = |axis: usize| domain[axis].end - domain[axis].start;
        let stretch = self.size.1 / self.size.0 * length(across) / length(up);
        self.each(|pixel| {
            let [x, y] = [across, up].map(|axis| components[axis][pixel]);
            let normal = components.get(3 - across - up).map_or(0.0, |own| own[pixel].abs());
            if x.abs() + y.abs() < LEAST_SLANT * normal { (0.0, 0.0) } else { (x, -stretch * y) }
        })
    }
}

fn between(centres: &[f64], at: f64) -> Between {
    let after = centres.partition_point(|&centre| centre <= at);
    let (before, after) = (after.saturating_sub(1), after.min(centres.len() - 1));
    let share = if before == after {
        0.0
    } else {
        (at - centres[before]) / (centres[after] - centres[before])
    };
    [(before, 1.0 - share), (after, share)]
}
