//! The faces through which free cells meet the walls and the regions.
//!
//! The matrix's row sums, the right-hand side, the flows, the fluxes and the probes all come from
//! this one list.

use std::ops::Range;

use super::medium::{Cells, Conductivity, FREE, SOLID, harmonic_mean};
use super::mesh::{Cell, Mesh, Reader};
use super::{Boundary, Problem};
use crate::Result;
use crate::grid::{Place, Wall};
use crate::sparse::accumulate;

/// One face of a free cell, through which `conductance (value - u) + inflow` comes in.
#[derive(Clone, Copy)]
pub(super) struct BoundaryFace {
    /// The cell's place in its line.
    pub x: u32,
    /// A wall's number, or 6 plus a region's.
    pub owner: u32,
    pub axis: u8,
    pub is_upper: bool,
    pub conductance: f64,
    pub value: f64,
    pub inflow: f64,
    /// From the cell's centre to the face.
    pub half_cell: f64,
}

impl BoundaryFace {
    pub fn flow(&self, u: f64) -> f64 {
        self.conductance * (self.value - u) + self.inflow
    }
}

pub(super) struct BoundaryFaces {
    /// In blocks of lines, as the threads found them.
    blocks: Vec<Vec<BoundaryFace>>,
    by_line: Vec<(u32, Range<u32>)>,
    /// How many come before each line, and then how many there are.
    pub starts: Vec<u32>,
}

impl BoundaryFaces {
    pub fn find(
        mesh: &Mesh,
        problem: &Problem,
        k: &Conductivity,
        cells: &Cells,
        values: &[Reader],
    ) -> Result<Self> {
        let zero = Boundary::value(0.0);
        let read = |&wall: &Wall| {
            WallReader::new(mesh, wall, problem.walls[wall as usize].as_ref().unwrap_or(&zero))
        };
        let walls: Vec<_> = mesh
            .grid
            .walls()
            .iter()
            .filter_map(|wall| read(wall).transpose())
            .collect::<Result<_>>()?;
        let finder = Finder { mesh, problem, k, cells, values };
        let mut by_line = vec![(0, 0..0); mesh.slab.lines()];
        let blocks = mesh.lines().map(&mut by_line[..], |lines, by_line| {
            let (mut found, mut scratch) = (Vec::new(), Vec::new());
            for (line, entry) in lines.zip(by_line) {
                let (place, start) = (mesh.slab.place(line), found.len());
                walls
                    .iter()
                    .try_for_each(|wall| finder.at_wall(place, wall, &mut scratch, &mut found))?;
                if !problem.regions.is_empty() {
                    finder.at_regions(place, &mut found)?;
                }
                entry.1 = start as u32..found.len() as u32;
            }
            Ok(found)
        });
        let lines_in_block = mesh.lines().block_len();
        by_line
            .iter_mut()
            .enumerate()
            .for_each(|(line, entry)| entry.0 = (line / lines_in_block) as u32);
        let counts = by_line.iter().map(|entry| entry.1.len() as u32);
        let mut starts: Vec<u32> = [0].into_iter().chain(counts).collect();
        accumulate(&mut starts);
        Ok(Self { blocks: blocks.into_iter().collect::<Result<_>>()?, by_line, starts })
    }

    pub fn count(&self) -> usize {
        self.starts[self.by_line.len()] as usize
    }

    pub fn of_line(&self, line: usize) -> &[BoundaryFace] {
        let (block, span) = &self.by_line[line];
        &self.blocks[*block as usize][span.start as usize..span.end as usize]
    }
}

struct WallReader<'a> {
    wall: Wall,
    axis: usize,
    boundary: &'a Boundary<'a>,
    /// The value, the inflow or the ambient value; then the coefficient of transfer, if any.
    given: Reader<'a>,
    transfer: Option<Reader<'a>>,
}

impl<'a> WallReader<'a> {
    /// `None` for a wall that nothing crosses.
    fn new(mesh: &'a Mesh, wall: Wall, boundary: &'a Boundary<'a>) -> Result<Option<Self>> {
        let axis = mesh.grid_axis(wall.axis());
        let read =
            |what: &str, field| mesh.reader(format!("the {what} on {wall}"), field, Some(axis));
        let (given, transfer) = match boundary {
            Boundary::Periodic => return Ok(None),
            Boundary::Inflow(inflow) if inflow.constant() == Some(0.0) => return Ok(None),
            Boundary::Inflow(inflow) => (read("inflow", inflow)?, None),
            Boundary::Value(value) => (read("value", value)?, None),
            Boundary::Robin { transfer, ambient } => {
                (read("ambient value", ambient)?, Some(read("coefficient of transfer", transfer)?))
            }
        };
        Ok(Some(Self { wall, axis, boundary, given, transfer }))
    }
}

struct Finder<'a> {
    mesh: &'a Mesh,
    problem: &'a Problem<'a>,
    k: &'a Conductivity,
    cells: &'a Cells,
    values: &'a [Reader<'a>],
}

impl Finder<'_> {
    fn at_wall(
        &self,
        place: Place,
        wall: &WallReader,
        scratch: &mut Vec<f64>,
        found: &mut Vec<BoundaryFace>,
    ) -> Result<()> {
        let (mesh, axis, is_upper) = (self.mesh, wall.axis, wall.wall.is_upper());
        let (mut first, last) =
            ([0, place.y, place.z], if is_upper { mesh.lattice().size[axis] - 1 } else { 0 });
        if axis != 0 && first[axis] != last {
            return Ok(());
        }
        first[axis] = last;
        let (count, side) = (if axis == 0 { 1 } else { mesh.nx() }, if is_upper { 1 } else { -1 });
        scratch.resize(2 * count, 0.0);
        let (given, transfers) = scratch.split_at_mut(count);
        wall.given.faces(first, axis, side, given);
        wall.given.check(first, given, f64::MIN)?;
        if let Some(transfer) = &wall.transfer {
            transfer.faces(first, axis, side, transfers);
            transfer.check(first, transfers, 0.0)?;
        }
        let (labels, k) =
            (self.cells.labels.line(mesh, place), self.k.along(axis).line(mesh, place));
        let (area, unit) = (mesh.area(axis), mesh.unit_conductance(axis));
        for ((x, &given), &transfer) in
            (first[0]..).zip(&*given).zip(&*transfers).filter(|((x, _), _)| labels[*x] == FREE)
        {
            let half_cell = 2.0 * unit * k[x];
            let (conductance, value, inflow) = match wall.boundary {
                Boundary::Inflow(_) => (0.0, 0.0, given * area),
                Boundary::Robin { .. } => {
                    (1.0 / (1.0 / half_cell + 1.0 / (transfer * area)), given, 0.0)
                }
                _ => (half_cell, given, 0.0),
            };
            found.push(BoundaryFace {
                x: x as u32,
                owner: wall.wall as u32,
                axis: axis as u8,
                is_upper,
                conductance,
                value,
                inflow,
                half_cell,
            });
        }
        Ok(())
    }

    fn at_regions(&self, place: Place, found: &mut Vec<BoundaryFace>) -> Result<()> {
        let (mesh, labels) = (self.mesh, self.cells.labels.line(self.mesh, place));
        for (&axis, side) in mesh.axes().iter().flat_map(|axis| [(axis, -1), (axis, 1)]) {
            let Some(line) = (if axis == 0 { Some(place) } else { mesh.beside(place, axis, side) })
            else {
                continue;
            };
            let others = self.cells.labels.line(mesh, line);
            let is_unchanged = if axis == 0 {
                labels[1..] == labels[..labels.len() - 1]
            } else {
                others == labels
            };
            if is_unchanged {
                continue;
            }
            for x in (0..labels.len()).filter(|&x| labels[x] == FREE) {
                let Some(across) =
                    (if axis == 0 { mesh.lattice().wrap(0, x as isize + side) } else { Some(x) })
                else {
                    continue;
                };
                if others[across] != FREE && others[across] != SOLID {
                    let region = usize::from(others[across]) - 1;
                    found.push(self.at_face(
                        [x, place.y, place.z],
                        [across, line.y, line.z],
                        (axis, side),
                        region,
                    )?);
                }
            }
        }
        Ok(())
    }

    fn at_face(
        &self,
        cell: Cell,
        held: Cell,
        (axis, side): (usize, isize),
        region: usize,
    ) -> Result<BoundaryFace> {
        let (mesh, unit, reader) =
            (self.mesh, self.mesh.unit_conductance(axis), &self.values[region]);
        let [own, other] =
            [cell, held].map(|[x, y, z]| self.k.along(axis).line(mesh, Place { y, z })[x]);
        let mut value = [self.cells.held.line(mesh, Place { y: held[1], z: held[2] })[held[0]]];
        let (half_cell, is_pin) = (2.0 * unit * own, self.problem.regions[region].is_pin);
        if !is_pin && reader.is_function() {
            reader.faces(held, axis, -side, &mut value);
            reader.check(held, &value, f64::MIN)?;
        }
        let conductance = if is_pin { unit * harmonic_mean(own, other) } else { half_cell };
        let (x, owner, [value]) = (cell[0] as u32, (Wall::ALL.len() + region) as u32, value);
        Ok(BoundaryFace {
            x,
            owner,
            axis: axis as u8,
            is_upper: side > 0,
            conductance,
            value,
            inflow: 0.0,
            half_cell,
        })
    }
}
