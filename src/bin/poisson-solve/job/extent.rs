//! The box of a grid: `--domain`, or else what the fields' files state.

use std::path::{Path, PathBuf};

use poisson_solve::io::FieldFile;
use poisson_solve::{Error, Grid, Result};

use crate::args::Domain;
use crate::print::{Lines, number};

/// The part of a cell by which two files may disagree. Headers hold some six digits.
const ROUNDING: f64 = 1e-5;

/// The grid that an array of `shape`, read from `path`, lies on.
pub fn grid_of(shape: &[usize], path: &Path) -> Result<Grid> {
    let mut cells: Vec<usize> = shape.iter().rev().copied().collect();
    cells.resize(cells.len().max(2), 1);
    let grid = Grid::new(cells);
    grid.check().map_err(|error| error.in_file(path))?;
    Ok(grid)
}

/// The voxel sizes and origins that files have stated.
#[derive(Default)]
pub struct Extent {
    spacings: Vec<Stated>,
    origins: Vec<Stated>,
}

struct Stated {
    values: Vec<f64>,
    path: PathBuf,
}

impl Extent {
    pub fn note(&mut self, file: &FieldFile, path: &Path) {
        let stated = |values: &Vec<f64>| Stated { values: values.clone(), path: path.to_owned() };
        self.spacings.extend(file.spacing.as_ref().map(stated));
        self.origins.extend(file.origin.as_ref().map(stated));
    }

    /// The `grid` over its box, and lines for the report on what the files stated.
    pub fn place(&self, grid: Grid, domain: Option<&Domain>) -> Result<(Grid, Lines)> {
        let unused = if domain.is_some() { ", but --domain is used instead" } else { "" };
        let notes = [("voxel size", &self.spacings), ("origin", &self.origins)]
            .into_iter()
            .filter_map(|(label, all)| Some((label, all.first()?)))
            .map(|(label, stated)| (label, format!("{}{unused}", stated.describe())))
            .collect();
        let grid = match domain {
            Some(domain) => grid.over(domain.0.clone()),
            None if self.spacings.is_empty() && self.origins.is_empty() => grid,
            None => self.stated_box(grid)?,
        };
        Ok((grid, notes))
    }

    fn stated_box(&self, grid: Grid) -> Result<Grid> {
        let (cells, default) = (grid.cells().to_vec(), grid.spacing());
        let spacing = agreed("voxel size", &self.spacings, cells.len(), None)?.unwrap_or(&default);
        let origin = agreed("origin", &self.origins, cells.len(), Some(spacing))?;
        let range = |axis: usize| {
            let start = origin.map_or(0.0, |origin| origin[axis]);
            start..start + spacing[axis] * cells[axis] as f64
        };
        Ok(grid.over((0..cells.len()).map(range).collect::<Vec<_>>()))
    }
}

/// The values that `all` share along `axes` axes, to within the rounding of a cell's `size`, which
/// by default is the values themselves.
fn agreed<'a>(
    what: &str,
    all: &'a [Stated],
    axes: usize,
    size: Option<&[f64]>,
) -> Result<Option<&'a [f64]>> {
    let Some(first) = all.first() else { return Ok(None) };
    let refuse = |cause| Err(Error::Invalid(format!("{cause}; give the box with --domain")));
    for other in all {
        if other.values.len() < axes {
            let stated = other.describe();
            return refuse(format!("the {what} is {stated}, but the grid has {axes} axes"));
        }
        let size = size.unwrap_or(&first.values);
        let differs =
            |axis: usize| (other.values[axis] - first.values[axis]).abs() > ROUNDING * size[axis];
        if (0..axes).any(differs) {
            return refuse(format!("the {what} is {}, but {}", first.describe(), other.describe()));
        }
    }
    Ok(Some(&first.values))
}

impl Stated {
    fn describe(&self) -> String {
        let values: Vec<_> = self.values.iter().map(|&value| number(value)).collect();
        format!("({}) in {}", values.join(", "), self.path.display())
    }
}

#[cfg(test)]
mod tests {
    use ndarray::ArrayD;

    use super::*;

    fn extent(files: &[(&str, &[f64], &[f64])]) -> Extent {
        let mut extent = Extent::default();
        for &(name, spacing, origin) in files {
            let mut file = FieldFile::from(ArrayD::zeros(vec![2, 4]));
            file.spacing = (!spacing.is_empty()).then(|| spacing.to_vec());
            file.origin = (!origin.is_empty()).then(|| origin.to_vec());
            extent.note(&file, name.as_ref());
        }
        extent
    }

    #[test]
    fn files_that_agree_give_the_box_between_them() {
        let files = extent(&[("a", &[0.5, 3.0], &[]), ("b", &[0.5000001, 3.0], &[1.0, -2.0])]);
        let (grid, notes) = files.place(Grid::new([4, 2]), None).unwrap();
        assert_eq!(grid.domain(), [1.0..3.0, -2.0..4.0]);
        assert_eq!(notes[0], ("voxel size", "(0.5, 3) in a".into()));
        assert_eq!(notes[1], ("origin", "(1, -2) in b".into()));
    }

    #[test]
    fn files_that_disagree_need_a_domain() {
        for files in [
            extent(&[("a", &[1.0, 1.0], &[]), ("b", &[1.0, 2.0], &[])]),
            extent(&[("a", &[], &[0.0, 0.0]), ("b", &[], &[0.0, 0.1])]),
            extent(&[("b", &[1.0], &[])]),
        ] {
            let message = files.place(Grid::new([4, 2]), None).unwrap_err().to_string();
            assert!(message.contains("in b") && message.contains("--domain"), "{message}");
            let domain = Domain(vec![0.0..7.0, 0.0..9.0]);
            let (grid, notes) = files.place(Grid::new([4, 2]), Some(&domain)).unwrap();
            assert_eq!(grid.domain(), domain.0);
            assert!(notes[0].1.ends_with("--domain is used instead"));
        }
    }
}
