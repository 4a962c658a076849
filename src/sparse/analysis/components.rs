//! The connected components of a matrix's graph.

use std::ops::Range;

use super::Profile;
use crate::grid::Place;
use crate::kernel::Buffer;
use crate::kernel::blocks::Blocks;
use crate::sparse::Stencil;

/// The first row of each row's connected region, by union-find.
pub(crate) fn roots(profile: &Profile) -> Buffer<u32> {
    let mut parents = Buffer::from_fn(profile.len(), |row| row as u32);
    let crossings = Blocks::per_thread(parents.len(), 16).map(&mut *parents, |own, parents| {
        let mut crossings = Vec::new();
        visit_edges(profile, own.clone(), |row, other| match own.contains(&other) {
            true => unite(parents, own.start, row, other),
            false => crossings.push((row, other)),
        });
        crossings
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
fn visit_edges(profile: &Profile, rows: Range<usize>, mut visit: impl FnMut(usize, usize)) {
    match profile {
        Profile::Stored { matrix, .. } => {
            let matrix = matrix.rows();
            for row in rows {
                let lower = matrix.entries(row).take_while(|entry| entry.0 < row);
                lower.filter(|entry| entry.1 != 0.0).for_each(|(column, _)| visit(row, column));
            }
        }
        Profile::Stencil(stencil) => stencil.segments(rows.clone(), |place, cells, at| {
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

/// For each root whose region reaches into another slab: the whole region's first row, and
/// whether any part of it is anchored.
pub(super) fn join_slabs(
    stencil: &Stencil,
    roots: &[u32],
    is_anchored: impl Fn(usize) -> bool,
) -> Vec<(usize, (usize, bool))> {
    let slab = &stencil.slab;
    if slab.team.is_alone() {
        return Vec::new();
    }
    let (first, len, [nx, ny, _]) =
        (slab.first_cell(), slab.lattice.layer_len(), slab.lattice.size);
    // A part is its first row and whether it is anchored.
    let parts = |z: usize| -> Vec<[usize; 2]> {
        let roots = &roots[(z - slab.owned.start) * len..][..len];
        roots
            .iter()
            .map(|&root| [first + root as usize, is_anchored(root as usize).into()])
            .collect()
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
    let links = slab.team.gather(&links).concat();
    let mut parts: Vec<[usize; 2]> = links.as_flattened().to_vec();
    parts.sort_unstable();
    parts.dedup();
    let mut parents: Vec<u32> = (0..parts.len() as u32).collect();
    for link in links {
        let [a, b] = link.map(|part| parts.partition_point(|other| *other < part));
        unite(&mut parents, 0, a, b);
    }
    let mut anchored = vec![false; parts.len()];
    for part in 0..parts.len() {
        parents[part] = parents[parents[part] as usize];
        anchored[parents[part] as usize] |= parts[part][1] == 1;
    }
    let own = parts
        .iter()
        .zip(parents)
        .filter(|(part, _)| (first..first + roots.len()).contains(&part[0]));
    own.map(|(part, root)| (part[0] - first, (parts[root as usize][0], anchored[root as usize])))
        .collect()
}
