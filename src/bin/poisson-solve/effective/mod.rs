//! The `effective` command.

mod report;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use poisson_solve::io::{Content, Output, read_field};
use poisson_solve::plot::FieldMap;
use poisson_solve::poisson::{Homogenisation, assign_phases};
use poisson_solve::{Axis, Error, Grid, Report, Result, Status};

use crate::args::{Common, Domain, Method, PictureArguments};
use crate::gallery::Gallery;
use crate::job::{Extent, describe_grid, grid_of};
use crate::print::{self, Lines};
use crate::progress::Bar;

#[derive(Args)]
pub struct Arguments {
    /// The conductivity of each cell, or with --phase its label: .npy, .npz, text table, .png,
    /// .tif, or a raw volume as in rock.raw:256x256x128:u8
    file: PathBuf,
    /// The conductivity of the cells with this label, or with one from FIRST to LAST, where 0 is
    /// solid; repeatable, and a later one overrides
    #[arg(long, value_name = "LABEL=K|FIRST:LAST=K", allow_hyphen_values = true, value_parser = phase)]
    phase: Vec<(RangeInclusive<f64>, f64)>,
    /// The direction of the unit drop
    #[arg(long, default_value = "all", value_parser = ["x", "y", "z", "all"])]
    axis: String,
    /// Make the sample one period of an endless medium, and report the whole tensor
    #[arg(long)]
    periodic: bool,
    /// The box [default: from the voxel size that the file states, or else cubic cells]
    #[arg(long, value_name = "X0:X1,Y0:Y1[,Z0:Z1]", allow_hyphen_values = true)]
    domain: Option<Domain>,
    #[command(flatten)]
    method: Method,
    /// Write the solution; with several axes, u.vti becomes u-x.vti and so on; repeatable
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Vec<PathBuf>,
    /// Write -k grad u on every face, named likewise
    #[arg(long, value_name = "FILE.npz", help_heading = "Output")]
    flux: Option<PathBuf>,
    /// Draw each solution there, as PNG and SVG
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    plots: Option<PathBuf>,
    #[command(flatten)]
    picture: PictureArguments,
}

fn phase(text: &str) -> Result<(RangeInclusive<f64>, f64), &'static str> {
    let number = |text: &str| text.trim().parse::<f64>().ok().filter(|value| !value.is_nan());
    let numbers = text.split_once('=').and_then(|(labels, k)| {
        let (first, last) = labels.split_once(':').unwrap_or((labels, labels));
        Some((number(first)?..=number(last)?, number(k)?))
    });
    match numbers {
        None => Err("write LABEL=K or FIRST:LAST=K with numbers, as in 255=1 or 90:255=4"),
        Some((labels, _)) if labels.is_empty() => Err("write the lower label first"),
        Some((_, k)) if !(0.0..f64::INFINITY).contains(&k) => {
            Err("K must be zero or a positive number")
        }
        Some(phase) => Ok(phase),
    }
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<()> {
    let (began, in_file) = (Instant::now(), |error: Error| error.in_file(&arguments.file));
    let (file, mut extent) = (read_field(&arguments.file)?, Extent::default());
    extent.note(&file, &arguments.file);
    let mut k = file.values;
    let (grid, notes) =
        extent.place(grid_of(k.shape(), &arguments.file)?, arguments.domain.as_ref())?;
    let input: Lines = [("grid", describe_grid(&grid))].into_iter().chain(notes).collect();
    grid.check().map_err(in_file)?;
    if !arguments.phase.is_empty() {
        let labels = k.as_slice_mut().expect("arrays are read in standard layout");
        assign_phases(labels, &arguments.phase).map_err(|label| {
            in_file(Error::Invalid(format!(
                "some cells have the label {label}; add --phase {label}=K, or a range such as --phase 0:127=K"
            )))
        })?;
    }
    let axis =
        [Axis::X, Axis::Y, Axis::Z].into_iter().find(|axis| axis.to_string() == arguments.axis);
    let axes = axis.as_ref().map_or(grid.axes(), std::slice::from_ref);
    let view = arguments.picture.view();
    view.check(&grid)?;
    let outputs = axes
        .iter()
        .map(|&axis| Outputs::create(arguments, &grid, (axes.len() > 1).then_some(axis)));
    let outputs = outputs.collect::<Result<Vec<_>>>()?;
    let gallery = arguments.plots.as_deref().map(Gallery::create).transpose()?;

    let (options, mut bar) = (arguments.method.options(), Bar::new(began, true));
    let fields = !arguments.output.is_empty() || arguments.flux.is_some() || gallery.is_some();
    let how = Homogenisation { axis, periodic: arguments.periodic, fields, options };
    let found = how.solve(&grid, &k, bar.watcher(options.tolerance.rtol)).map_err(in_file)?;
    drop(bar);
    let worst = found.along.iter().filter_map(|(_, result)| result.report).reduce(Report::worst);
    let status = worst.map_or(Status::Converged, |report| report.status);
    for (solution, outputs) in found.fields.iter().zip(outputs).filter(|_| status.is_solved()) {
        outputs.solutions.iter().try_for_each(|output| output.write_solution(solution))?;
        outputs.flux.iter().try_for_each(|output| output.write_fluxes(solution))?;
        if let Some(gallery) = &gallery {
            let name = format!("solution{}", outputs.suffix);
            gallery.save(&[(&name, &FieldMap::of_solution(solution, &view)?)])?;
        }
    }
    let seconds = began.elapsed().as_secs_f64();
    match common.json {
        true => print::json(&report::as_json(&grid, &input, &found, status, seconds))?,
        false => report::as_table(&input, &found, status, seconds).print()?,
    }
    worst.map_or(Ok(()), |report| report.solved().map(drop))
}

/// The files for one axis.
struct Outputs {
    solutions: Vec<Output>,
    flux: Option<Output>,
    /// `-x` and so on, if there are several axes.
    suffix: String,
}

impl Outputs {
    fn create(arguments: &Arguments, grid: &Grid, axis: Option<Axis>) -> Result<Self> {
        let suffix = axis.map_or(String::new(), |axis| format!("-{axis}"));
        let named = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let stem = name
                .to_ascii_lowercase()
                .trim_end_matches(".gz")
                .rfind('.')
                .filter(|_| axis.is_some());
            stem.map_or(path.clone(), |end| {
                path.with_file_name(format!("{}{suffix}{}", &name[..end], &name[end..]))
            })
        };
        let solutions =
            arguments.output.iter().map(|path| Output::for_solution(&named(path), grid));
        let flux =
            arguments.flux.as_ref().map(|path| Output::create(&named(path), Content::Fluxes));
        Ok(Self { solutions: solutions.collect::<Result<_>>()?, flux: flux.transpose()?, suffix })
    }
}
