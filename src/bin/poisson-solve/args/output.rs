//! The flags that say what to report and write.

use std::path::PathBuf;

use clap::Args;
use poisson_solve::Axis;
use poisson_solve::plot::View;

use super::values::{Along, FieldText, List, constant};

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArguments {
    /// Write the solution as .npy, .csv, .mtx, .png, or for VTK .vti or .vtr; repeatable
    #[arg(short, long, value_name = "FILE")]
    pub output: Vec<PathBuf>,
    /// Report u at this point; repeatable
    #[arg(long, value_name = "X,Y[,Z]", allow_hyphen_values = true, conflicts_with = "matrix")]
    pub probe: Vec<List>,
    /// Report the error against this solution
    #[arg(long, value_name = "F", allow_hyphen_values = true, conflicts_with = "matrix")]
    pub exact: Option<FieldText>,
    /// Write -k grad u on every face, as the arrays x, y and z, with the coordinates
    #[arg(long, value_name = "FILE.npz", conflicts_with = "matrix")]
    pub flux: Option<PathBuf>,
    /// Write the matrix as .mtx, .mtx.gz or SciPy's .npz
    #[arg(long, value_name = "FILE")]
    pub export_matrix: Option<PathBuf>,
    /// Write the right-hand side as .mtx, .npy or .csv
    #[arg(long, value_name = "FILE")]
    pub export_rhs: Option<PathBuf>,
    /// Write each iteration's time and relative residual
    #[arg(long, value_name = "FILE.csv")]
    pub history: Option<PathBuf>,
    /// Draw the convergence, the timing and the solution there, as PNG and SVG
    #[arg(long, value_name = "DIR")]
    pub plots: Option<PathBuf>,
    /// Also print the multigrid's levels and its operator complexity
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub picture: PictureArguments,
}

#[derive(Args)]
#[command(next_help_heading = "Picture of the solution")]
pub struct PictureArguments {
    /// Its title
    #[arg(long, value_name = "TEXT", requires = "plots", allow_hyphen_values = true)]
    title: Option<String>,
    /// The quantity's name, for the colour bar
    #[arg(long, value_name = "TEXT", requires = "plots", allow_hyphen_values = true)]
    label: Option<String>,
    /// u with labelled contours, or the flux's magnitude with field lines [default: u]
    #[arg(long, value_name = "WHAT", requires = "plots", value_parser = ["u", "flux"])]
    show: Option<String>,
    /// Put the colours on a logarithmic scale
    #[arg(long, requires = "plots")]
    log: bool,
    /// In 3D, draw this plane; repeatable [default: the three through the middle]
    #[arg(long, value_name = "AXIS=AT", requires = "plots", value_parser = slice)]
    slice: Vec<(Axis, f64)>,
}

fn slice(text: &str) -> Result<(Axis, f64), String> {
    let Along(axis, at) = text.parse()?;
    Ok((axis, constant(&at)?))
}

impl PictureArguments {
    pub fn view(&self) -> View {
        View {
            title: self.title.clone(),
            label: self.label.clone(),
            flux: self.show.as_deref() == Some("flux"),
            log: self.log,
            slices: self.slice.clone(),
        }
    }
}
