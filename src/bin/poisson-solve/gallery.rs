//! The folder that plots go to.

use std::path::{Path, PathBuf};

use poisson_solve::io::{Content, Output};
use poisson_solve::kernel::ensure_room;
use poisson_solve::plot::Figure;
use poisson_solve::{Error, Result};
use rayon::prelude::*;

/// The memory that drawing and encoding one picture takes, with room to spare.
const FILE_BYTES: f64 = 16e6;

/// A folder that is known to be writable.
pub struct Gallery(PathBuf);

impl Gallery {
    pub fn create(folder: &Path) -> Result<Self> {
        let refusal = |cause| {
            Error::Invalid(format!(
                "cannot make this folder for the plots ({cause}); choose another"
            ))
            .in_file(folder)
        };
        std::fs::create_dir_all(folder).map_err(refusal)?;
        Output::create(&folder.join("convergence.png"), Content::Any)?;
        Ok(Self(folder.to_owned()))
    }

    /// Writes each figure as `NAME.png` and `NAME.svg`.
    pub fn save(&self, figures: &[(&str, &dyn Figure)]) -> Result<()> {
        let files: Vec<_> =
            figures.iter().flat_map(|figure| [(figure, "png"), (figure, "svg")]).collect();
        ensure_room(
            FILE_BYTES * files.len().min(rayon::current_num_threads()) as f64,
            "the plots",
        )?;
        files.par_iter().try_for_each(|&((name, figure), extension)| {
            let bytes = if extension == "png" { figure.png()? } else { figure.svg()?.into_bytes() };
            Output::create(&self.0.join(format!("{name}.{extension}")), Content::Any)?
                .write_bytes(&bytes)
        })
    }
}
