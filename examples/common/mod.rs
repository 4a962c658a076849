//! Where the examples put their pictures.

use std::path::PathBuf;

use poisson_solve::Result;
use poisson_solve::plot::Figure;

/// Writes `NAME.png` in the folder that the first argument names, or else in a temporary one.
pub fn save(name: &str, figure: &impl Figure) -> Result<()> {
    let temporary = || std::env::temp_dir().join("poisson-solve-examples");
    let folder = std::env::args_os().nth(1).map_or_else(temporary, PathBuf::from);
    std::fs::create_dir_all(&folder)?;
    let path = folder.join(name).with_extension("png");
    std::fs::write(&path, figure.png()?)?;
    println!("wrote {}", path.display());
    Ok(())
}
