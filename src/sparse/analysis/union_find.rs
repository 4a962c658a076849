//! Union-find on a matrix's graph, within a process and between the slabs of several.

use std::ops::Range;

use super::Coefficients;
use crate::grid::Place;
use crate::kernel::Buffer;
use crate::kernel::blocks::Blocks;
use crate::sparse::{Rows, Stencil};

/// The first row of each row's connected component. In a stored matrix, only entries above
/// `threshold` times their row's diagonal one connect.
pub(crate) fn roots(coefficients: &Coefficients, threshold: f64) -> Buffer<u32> {
    forest(coefficients.len(), |own, links| {
        visit_edges(coefficients, threshold, own, |row, other| links.join(row, other))
    })
}

/// The same for a matrix whose entries may lack their mirror images.
pub(super) fn roots_of_general(matrix: Rows) -> Buffer<u32> {
    forest(matrix.len(), |own, links| {
        for row in own {
            let entries = matrix.entries(row).filter(|entry| entry.1 != 0.0 && entry.0 != row);
            entries.for_each(|(column, _)| links.join(row, column));
        }
    })
}

/// One thread's rows of a forest, and its links to the other rows.
struct Links<'a> {
    own: Range<usize>,
    parents: &'a mut [u32],
    crossings: Vec<(usize, usize)>,
}

impl Links<'_> {
    #[inline(always)]
    fn join(&mut self, row: usize, other: usize) {
        match self.own.contains(&other) {
            true => unite(self.parents, self.own.start, row, other),
            false => self.crossings.push((row, other)),
        }
    }
}

fn forest(len: usize, visit: impl Fn(Range<usize>, &mut Links) + Sync) -> Buffer<u32> {
    let mut parents = Buffer::from_fn(len, |row| row as u32);
    let crossings = Blocks::per_thread(len, 16).map(&mut *parents, |own, parents| {
        let mut links = Links { own: own.clone(), parents, crossings: Vec::new() };
        visit(own, &mut links);
        links.crossings
    });
    let all = &mut *parents;
    crossings.into_iter().flatten().for_each(|(row, other)| unite(all, 0, row, other));
    // A parent never follows its child, so one pass in order reaches every root.
    (0..all.len()).for_each(|row| all[row] = all[all[row] as usize]);
    parents
}

/// Joins two trees of a forest whose rows start at `first`, under the earlier root.
#[inline(always)]
fn unite(parents: &mut [u32], first: usize, a: usize, b: usize) {
    if parents[a - first] == parents[b - first] {
        return;
    }
    let mut root = |mut row: usize| {
        while parents[row - first] as usize != row {
            parents[row - first] = parents[parents[row - first] as usize - first];
            row = parents[row - first] as usize;
        }
        row
    };
    let (a, b) = (root(a), root(b));
    parents[a.max(b) - first] = a.min(b) as u32;
}

/// Visits each link between two of this process's rows, from one of its ends.
fn visit_edges(
    coefficients: &Coefficients,
    threshold: f64,
    rows: Range<usize>,
    mut visit: impl FnMut(usize, usize),
) {
    match coefficients {
        Coefficients::Stored { matrix, diagonal, .. } => {
            let matrix = matrix.rows();
            for row in rows {
                let lower = matrix.entries(row).take_while(|entry| entry.0 < row);
                let least = threshold * diagonal[row].abs();
                lower
                    .filter(|entry| entry.1.abs() > least)
                    .for_each(|(column, _)| visit(row, column));
            }
        }
        Coefficients::Stencil(stencil) => stencil.segments(rows.clone(), |place, cells, at| {
            let (lattice, owned, line) =
                (stencil.lattice(), &stencil.slab.owned, stencil.line(place));
            let [nx, ny, _] = lattice.size;
            let start = rows.start + at - cells.start;
            let line_start = |y: usize, z: usize| ((z - owned.start) * ny + y) * nx;
            let south = line_start((place.y + ny - 1) % ny, place.z);
            let below = lattice.wrap(2, place.z as isize - 1).filter(|z| owned.contains(z));
            let down = below.map(|z| line_start(place.y, z));
            for x in cells {
                let others = [
                    Some(start + if x == 0 { nx - 1 } else { x - 1 }),
                    Some(south + x),
                    down.map(|down| down + x),
                ];
                for (other, conductance) in others.into_iter().zip(line.lower(x)) {
                    other
                        .filter(|_| conductance != 0.0)
                        .into_iter()
                        .for_each(|other| visit(start + x, other));
                }
            }
        }),
    }
}

/// For each root whose component reaches into another slab, the whole component's first row.
pub(super) fn join_slabs(stencil: &Stencil, roots: &[u32]) -> Vec<(usize, usize)> {
    let slab = &stencil.slab;
    if slab.comm.is_alone() {
        return Vec::new();
    }
    let (first, len, [nx, ny, _]) =
        (slab.first_cell(), slab.lattice.layer_len(), slab.lattice.size);
    // A slab's part of a component is known by its first row.
    let parts = |z: usize| -> Vec<usize> {
        let roots = &roots[(z - slab.owned.start) * len..][..len];
        roots.iter().map(|&root| first + root as usize).collect()
    };
    let edges = if roots.is_empty() {
        Default::default()
    } else {
        [slab.owned.start, slab.owned.end - 1].map(parts)
    };
    let ghosts = slab.ghosts(1, |_| len, |z| &edges[usize::from(z != slab.owned.start)]);
    let mut links = Vec::new();
    let below = slab.lattice.wrap(2, slab.owned.start as isize - 1);
    if let Some(below) = below.filter(|z| !roots.is_empty() && !slab.owned.contains(z)) {
        let faces =
            (0..ny).flat_map(|y| &stencil.line(Place { y, z: slab.owned.start }).down[..nx]);
        let pairs = edges[0].iter().zip(ghosts.get(below)).zip(faces);
        links.extend(
            pairs.filter(|(_, face)| **face != 0.0).map(|((own, other), _)| [*own, *other]),
        );
        links.dedup();
    }
    let links = slab.comm.gather(&links).concat();
    let mut parts: Vec<usize> = links.as_flattened().to_vec();
    parts.sort_unstable();
    parts.dedup();
    let mut parents: Vec<u32> = (0..parts.len() as u32).collect();
    for link in links {
        let [a, b] = link.map(|part| parts.partition_point(|other| *other < part));
        unite(&mut parents, 0, a, b);
    }
    (0..parts.len()).for_each(|part| parents[part] = parents[parents[part] as usize]);
    let own =
        parts.iter().zip(parents).filter(|(part, _)| (first..first + roots.len()).contains(part));
    own.map(|(part, root)| (part - first, parts[root as usize])).collect()
}
