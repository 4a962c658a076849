//! The flags that say what to report and write.

use std::path::PathBuf;

use clap::Args;

use super::values::{FieldText, List};

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArguments {
    /// Write the solution as .npy, .csv, .mtx, .vti or .png; repeatable
    #[arg(short, long, value_name = "FILE")]
    pub output: Vec<PathBuf>,
    /// Report u at this point; repeatable
    #[arg(long, value_name = "X,Y[,Z]", allow_hyphen_values = true, conflicts_with = "matrix")]
    pub probe: Vec<List>,
    /// Report the error against this solution
    #[arg(long, value_name = "F", allow_hyphen_values = true, conflicts_with = "matrix")]
    pub exact: Option<FieldText>,
    /// Write -k grad u on every face, as the arrays x, y and z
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
}
