//! A path to read: the file that it names, the file's format, and any part after a colon.

use std::path::{Path, PathBuf};

use super::format::Format;
use super::{hypre, petsc, raw};
use crate::Result;
use crate::error::refuse;

pub(super) struct Input<'a> {
    pub file: PathBuf,
    pub format: Option<Format>,
    /// What follows the file's name and a colon: an array's name, say, or a raw volume's shape.
    pub part: Option<&'a str>,
}

impl<'a> Input<'a> {
    pub fn of(path: &'a Path) -> Self {
        let (file, part) =
            split(path).map_or((path.into(), None), |(file, part)| (file, Some(part)));
        let format = match Format::of(&file) {
            None | Some(Format::Text | Format::Petsc) if part.is_some_and(raw::is_layout) => {
                Some(Format::Raw)
            }
            // PETSc's files have no usual extension, and its examples end them in `.dat`.
            None | Some(Format::Text) if petsc::starts(&file) => Some(Format::Petsc),
            None if hypre::names_ranks(&file) => Some(Format::Hypre),
            named => named,
        };
        Self { file, format, part }
    }

    /// Refuses a part that the format would ignore.
    pub fn checked(self) -> Result<Self> {
        use Format::*;
        match (self.format, self.part) {
            (Some(Mtx | MtxGz | Npy | Png | Tiff | Hypre), Some(part)) => {
                refuse!("a file of this format is read whole; remove `:{part}` from its name")
            }
            _ => Ok(self),
        }
    }
}

/// Splits the last component at the first colon that follows a file's name or a known extension.
/// A file that exists under the whole name keeps its colons.
fn split(path: &Path) -> Option<(PathBuf, &str)> {
    let name = path.file_name()?.to_str().filter(|_| !path.exists())?;
    let mut splits = (name.match_indices(':'))
        .map(|(at, _)| (path.with_file_name(&name[..at]), &name[at + 1..]));
    splits.find(|(file, _)| file.is_file() || Format::of(file).is_some())
}
