//! Tells a file's format from its name.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Format {
    Csv,
    Hypre,
    Mtx,
    MtxGz,
    Npy,
    Npz,
    Petsc,
    Png,
    Raw,
    /// A table that is read as CSV is, but never written.
    Text,
    Tiff,
    Vti,
    Vtr,
}

const EXTENSIONS: [(&str, Format); 18] = [
    (".npy", Format::Npy),
    (".csv", Format::Csv),
    (".mtx", Format::Mtx),
    (".mtx.gz", Format::MtxGz),
    (".npz", Format::Npz),
    (".vti", Format::Vti),
    (".vtr", Format::Vtr),
    (".png", Format::Png),
    (".tif", Format::Tiff),
    (".tiff", Format::Tiff),
    (".tsv", Format::Text),
    (".txt", Format::Text),
    (".dat", Format::Text),
    (".coo", Format::Text),
    (".ij", Format::Hypre),
    (".petsc", Format::Petsc),
    (".bin", Format::Petsc),
    (".raw", Format::Raw),
];

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
        EXTENSIONS.iter().find(|(extension, _)| name.ends_with(extension)).map(|known| known.1)
    }

    /// The extensions of these `formats`, for a message.
    pub fn list(formats: &[Self]) -> String {
        let listed = EXTENSIONS.iter().filter(|(_, format)| formats.contains(format));
        listed.map(|known| known.0).collect::<Vec<_>>().join(" or ")
    }
}
