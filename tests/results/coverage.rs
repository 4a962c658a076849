//! The truth lies within a study's uncertainty, on problems whose answers in the continuum are known.

use std::f64::consts::{PI, TAU};

use crate::folder::{Folder, number};

/// A problem's name and flags, its grid for a size `n`, and its quantities' true values.
struct Case {
    name: &'static str,
    flags: String,
    grid: fn(usize) -> String,
    truths: Vec<(&'static str, f64)>,
}

const BOX: &str = "--domain -1:1,-1:1";
const ACROSS: &str = "--bc left=1 --bc y=neumann";

fn case(name: &'static str, flags: impl Into<String>, truths: &[(&'static str, f64)]) -> Case {
    Case { name, flags: flags.into(), grid: |n| n.to_string(), truths: truths.into() }
}

impl Case {
    fn on(self, grid: fn(usize) -> String) -> Self {
        Self { grid, ..self }
    }

    /// For each quantity, whether the truth is covered, and the uncertainty over the finest grid's
    /// error. That is NaN where the grid has no error to speak of.
    fn outcomes(&self, n: usize) -> Vec<(bool, f64)> {
        let names: Vec<_> = self.truths.iter().map(|truth| truth.0).collect();
        let (grid, names) = ((self.grid)(n), names.join(","));
        let flags = format!("study --grid {grid} {} --quantities {names} --threads 1", self.flags);
        let report = Folder::new().report(&flags, 0);
        let outcome = |&(name, truth): &(&str, f64)| {
            let found = &report["quantities"][name];
            let finest = found["values"].as_array().unwrap().last().unwrap().as_f64().unwrap();
            let uncertainty = found["uncertainty"].as_f64().unwrap_or(f64::INFINITY);
            let (error, is_exact) = ((finest - truth).abs(), found["convergence"] == "exact");
            let is_covered = (number(found, "/value") - truth).abs() <= uncertainty;
            (is_covered, if is_exact { f64::NAN } else { uncertainty / error })
        };
        self.truths.iter().map(outcome).collect()
    }
}

/// The factors of safety were chosen on these.
fn classics() -> Vec<Case> {
    let (ln3, cube) = (3f64.ln(), |n: usize| format!("{0}x{0}x{0}", 16 + n / 5));
    let core = format!("{BOX} --fix hypot(x,y)<0.3 1");
    let coax = format!("{core} --fix hypot(x,y)>0.9 0");
    let cylinder = |k| format!("--k where(hypot(x-.5,y-.5)>0.3,1,{k}) {ACROSS}");
    let plate = "--domain 0:0.6,0:1 --k 52 --bc bottom=100 --bc left=neumann --probe 0.6,0.2";
    let chip = "--domain 0:.01,0:2.525e-3 --k where(y<0.5e-3,150,where(y<0.525e-3,3,400))";
    let r = "sqrt(x^2+y^2+z^2)";
    let gaussian = "--source exp(-(x^2+y^2+z^2)/2)/(2*pi)^1.5 --probe 0,0,0";
    vec![
        case("torsion", "--source 1", &[("max", 0.073_671_353_28), ("integral", 0.035_144_253_74)]),
        case(
            "L-shaped bar",
            format!("{BOX} --source 1 --fix min(x,y)>0 0"),
            &[("integral", 0.214_075_8)],
        ),
        case(
            "square coax",
            format!("{BOX} --fix max(abs(x),abs(y))<0.5 1"),
            &[("fix1", 10.234_092_57)],
        ),
        case(
            "NAFEMS T4",
            format!("{plate} --bc right,top=robin:750:0"),
            &[("probe1", 18.253_756_5), ("ymin", 10_288.0)],
        )
        .on(|n| format!("{}x{n}", n * 3 / 5)),
        case(
            "two layers",
            format!("--k where(x<0.5,1,1e6) {ACROSS}"),
            &[("xmin", 2.0 / (1.0 + 1e-6))],
        ),
        case(
            "inpainting",
            "--pin hypot(x-.5,y-.5)>0.3 x^2-y^2 --bc all=neumann --probe .6,.45",
            &[("probe1", 0.1575)],
        ),
        case("round coax", &coax, &[("fix1", TAU / ln3), ("peak_flux_fix1", 1.0 / (0.3 * ln3))]),
        case(
            "spheres",
            format!("{BOX},-1:1 --fix {r}<0.3 1 --fix {r}>0.9 0"),
            &[("fix1", 1.8 * PI)],
        )
        .on(cube),
        case(
            "cooled coax",
            format!("{core} --fix hypot(x,y)>0.9 robin:2:0"),
            &[("fix1", TAU / (ln3 + 1.0 / 1.8))],
        ),
        case(
            "floating tube",
            format!("{coax} --fix abs(hypot(x,y)-0.55)<0.05 floating"),
            &[("floating_fix3", 1.5f64.ln() / 2.5f64.ln())],
        ),
        case("cylinder, k 0", cylinder(0.0), &[("xmin", 0.558_485_4)]),
        case("cylinder, k 0.25", cylinder(0.25), &[("xmin", 0.709_744_4)]),
        case("cylinder, k 4", cylinder(4.0), &[("xmin", 1.408_957_9)]),
        case("cylinder, k 80", cylinder(80.0), &[("xmin", 1.763_483_9)]),
        case(
            "thin layer",
            format!("{chip} --bc x=neumann --bc bottom=neumann:1e6 --probe .005,0"),
            &[("probe1", 50.0 / 3.0)],
        )
        .on(|n| format!("16x{n}")),
        case("thin wall", "--bc x=neumann --bc top=1 --k abs(y-0.3-0.3*x)>0.001", &[("ymax", 0.0)]),
        case("narrow gap", "--bc all=neumann --fix y<0.5 0 --fix y>0.502 1", &[("fix2", 500.0)]),
        case(
            "small source",
            "--domain -500:500,-500:500 --source (hypot(x-30,y-20)<5)/(pi*25)",
            &[("source", 1.0)],
        ),
        case(
            "interface",
            format!("--k where(x<0.5,1,100) {ACROSS} --probe 0.5,0.5"),
            &[("probe1", 1.0 / 101.0)],
        ),
        case(
            "heated rod",
            "--domain 0:1,0:1 --axisymmetric --source 1 --bc y=neumann --probe 0,0.5",
            &[("probe1", 0.25), ("xmax", -PI)],
        )
        .on(|n| format!("{n}x4")),
        case(
            "free sphere",
            "--domain 0:1,-1:1 --axisymmetric --bc all=open --fix hypot(x,y)<0.5 1",
            &[("fix1", TAU)],
        )
        .on(|n| format!("{n}x{}", 2 * n)),
        case(
            "Gaussian charge",
            format!("--domain -5:5,-5:5,-5:5 --bc all=open {gaussian}"),
            &[("probe1", TAU.powf(-1.5))],
        )
        .on(cube),
    ]
}

/// These had no part in that choice.
fn others() -> Vec<Case> {
    let eccentric = TAU / ((0.81 + 0.0625 - 0.09) / (2.0 * 0.9 * 0.25f64)).acosh();
    let (a, b) = (0.8, 0.45);
    let ellipse = PI * (a * b) * (a * b) * (a * b) / (4.0 * (a * a + b * b));
    let slit = "--domain -1:1,0:1 --bc all=sqrt((hypot(x,y)+x)/2)";
    vec![
        case(
            "eccentric coax",
            format!("{BOX} --fix hypot(x-.24,y-.18)<0.25 1 --fix hypot(x,y)>0.9 0"),
            &[("fix1", eccentric)],
        ),
        case(
            "elliptic bar",
            format!("{BOX} --source 1 --fix hypot(x/{a},y/{b})>1 0"),
            &[("integral", ellipse)],
        ),
        case(
            "well",
            format!("{BOX} --fix hypot(x,y)>0.9 0 --point 0,0 2 --probe .3,.4"),
            &[("probe1", 1.8f64.ln() / PI)],
        ),
        case(
            "slit",
            format!("{slit} --bc bottom=robin:1e12*(x<0):0 --probe .3,.4"),
            &[("probe1", 0.4f64.sqrt())],
        ),
        case("chequers", format!("--k where((x-.5)*(y-.5)>0,1,9) {ACROSS}"), &[("xmin", 3.0)]),
        case(
            "coated wire",
            format!(
                "{BOX} --k where(hypot(x,y)<.5,5,1) --fix hypot(x,y)<.2 1 --fix hypot(x,y)>.9 0"
            ),
            &[("fix1", TAU / (2.5f64.ln() / 5.0 + 1.8f64.ln()))],
        ),
        case(
            "graded fin",
            format!("--shift 25 --spacing x=0.2+x {ACROSS}"),
            &[("xmin", 5.0 / 5f64.tanh())],
        ),
    ]
}

fn median(ratios: impl Iterator<Item = f64>) -> f64 {
    let mut ratios: Vec<f64> = ratios.filter(|ratio| !ratio.is_nan()).collect();
    ratios.sort_by(f64::total_cmp);
    ratios.get(ratios.len() / 2).copied().unwrap_or(f64::NAN)
}

/// Prints each case's figures, and checks those of them all.
fn check(cases: Vec<Case>, sizes: &[usize], typical_ratio: f64) {
    let summary = |name: &str, all: &[(bool, f64)]| {
        let covered = all.iter().filter(|outcome| outcome.0).count();
        let ratio = median(all.iter().map(|outcome| outcome.1));
        println!("| {name} | {covered} of {} | {ratio:.1} |", all.len());
        (covered as f64 / all.len() as f64, ratio)
    };
    let of_case = |case: &Case| {
        let all: Vec<_> = sizes.iter().flat_map(|&n| case.outcomes(n)).collect();
        summary(case.name, &all);
        all
    };
    let (coverage, ratio) = summary("all", &cases.iter().flat_map(of_case).collect::<Vec<_>>());
    assert!(
        coverage >= 0.95 && ratio < typical_ratio,
        "{coverage} are covered, at {ratio} times the error"
    );
}

#[test]
fn the_truth_is_covered_19_times_in_20() {
    // The median of so few, on such coarse grids, is less sure than the one below.
    check(classics().into_iter().chain(others()).collect(), &[32, 45, 60], 6.5);
}

#[test]
#[ignore = "takes minutes"]
fn the_truth_is_covered_from_many_grids() {
    let sizes: Vec<usize> = (25..200).step_by(5).chain([32, 48, 64, 96, 128]).collect();
    check(classics(), &sizes, 5.0);
    check(others(), &sizes, 5.0);
}
