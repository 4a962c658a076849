//! Problems with known answers in the continuum, through the program.
#![cfg(feature = "cli")]

mod library;

use std::f64::consts::{PI, TAU};
use std::process::Command;

use serde_json::Value;

/// The report for these flags, or the refusal.
fn attempt(flags: &str) -> Result<Value, String> {
    let mut program = Command::new(env!("CARGO_BIN_EXE_poisson-solve"));
    let output = program.args(flags.split_whitespace()).arg("--json").output().unwrap();
    match output.status.code() {
        Some(0) => Ok(serde_json::from_slice(&output.stdout).unwrap()),
        Some(2) => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
        code => panic!("{flags}: exit {code:?}, {}", String::from_utf8_lossy(&output.stderr)),
    }
}

/// Checks figures of the report, each with its relative error allowed, and the flows' balance.
#[track_caller]
fn check(flags: &str, figures: &[(&str, f64, f64)]) {
    let report = attempt(flags).unwrap_or_else(|refusal| panic!("{flags}: {refusal}"));
    let figure = |path: &str| report.pointer(path).and_then(Value::as_f64).expect(path);
    for &(path, exact, allowed) in figures {
        let error = (figure(path) - exact) / if exact == 0.0 { 1.0 } else { exact };
        println!("{error:+.2e} {path} in {} steps: {flags}", report["iterations"]);
        assert!(error.abs() <= allowed, "{flags}: {path} is off by {error:e}");
    }
    let flows = report["flows"].as_object().unwrap().values();
    let size: f64 = flows.map(|flow| flow.as_f64().unwrap().abs()).sum();
    assert!(
        figure("/balance/imbalance").abs() <= 1e-6 * size + 1e-9,
        "{flags}: {}",
        report["balance"]
    );
}

const FIX1: &str = "/flows/fix1";
const PROBE: &str = "/probes/0/value";
const BOX: &str = "--domain -1:1,-1:1";

/// Grids within 10% of `n` cells a side, each with a radius: as it is, moved, and scaled.
fn round(n: usize) -> [(String, &'static str); 3] {
    [
        (format!("--grid {n} {BOX}"), "hypot(x,y)"),
        (format!("--grid {} {BOX}", n * 92 / 100), "hypot(x-.031,y+.017)"),
        (
            format!("--grid {} --domain 4e-6:6e-6,-1e-6:1e-6", n * 109 / 100),
            "1e6*sqrt((x-5e-6)^2+y^2)",
        ),
    ]
}

#[test]
fn a_round_coaxial_line() {
    let ln3 = 3f64.ln();
    for (n, allowed) in [(64, 2e-5), (128, 2e-6), (512, 2e-8)] {
        for (grid, r) in round(n) {
            check(
                &format!("{grid} --fix {r}<0.3 1 --fix {r}>0.9 0"),
                &[(FIX1, TAU / ln3, allowed)],
            );
        }
    }
    for (grid, r) in &round(256)[..2] {
        let flags = format!("{grid} --fix {r}<0.3 1 --fix {r}>0.9 0");
        check(&flags, &[("/peak_flux/fix1", 1.0 / (0.3 * ln3), 3e-4)]);
    }
}

/// Here the flux varies along the surface, and the level function is no distance.
#[test]
fn confocal_ellipses_and_an_eccentric_line() {
    let (inner, outer) = ("(x/.5)^2+(y/.3)^2<1", "x^2/.81+y^2/.65>1");
    let ln = ((0.9 + 0.65f64.sqrt()) / 0.8).ln();
    for (n, allowed) in [(64, 4.0), (128, 1.0)] {
        check(
            &format!("--grid {n} {BOX} --fix {inner} 1 --fix {outer} 0"),
            &[
                (FIX1, TAU / ln, 1e-5 * allowed),
                ("/peak_flux/fix1", 1.0 / (0.3 * ln), 2e-3 * allowed),
            ],
        );
    }
    // With kx = 4, stretching x by 2 gives an eccentric line of circles, and doubles the flow.
    let line = "--fix hypot(x/2-.2,y-.15)<.3 1 --fix hypot(x/2,y)>.9 0";
    let flow = 2.0 * TAU / ((0.9 - 0.0625) / 0.54f64).acosh();
    check(&format!("--grid 100x100 --domain -2:2,-1:1 --kx 4 {line}"), &[(FIX1, flow, 1e-5)]);
}

#[test]
fn the_peak_flux_counts_what_runs_along_an_electrode() {
    let peak = "/peak_flux/fix1";
    check(
        &format!("--grid 40 {BOX} --fix hypot(x-.03,y)>.9 3*x+4*y --rtol 1e-12"),
        &[(peak, 5.0, 1e-5)],
    );
    // u = (x^2 + y^2 - 0.81) / -10, whose flux is greatest on the x axis.
    let disc = format!("--grid 128 {BOX} --kx 4 --source 1 --fix hypot(x,y)>.9 0");
    check(&disc, &[(peak, 0.72, 2e-2)]);
    let plane = "--grid 32 --bc all=neumann --source 1 --fix x>.7013 0";
    check(plane, &[(peak, 0.7013, 1e-6)]);
}

#[test]
fn a_source_and_a_sink_beside_a_conductor() {
    for (grid, r) in &round(128)[..2] {
        let figures =
            [("/solution/integral", PI * 0.6561 / 2.0, 4e-5), ("/peak_flux/fix1", 1.8, 3e-5)];
        check(&format!("{grid} --source 4 --fix {r}>0.9 0"), &figures);
    }
    // A value that varies has no such correction, so a linear field is exact.
    let disc = "--grid 30 --fix hypot(x-.5,y-.5)>.4";
    check(&format!("{disc} x --probe .75,.25"), &[(PROBE, 0.75, 1e-6)]);
    let level = [("/solution/min", 3.0, 1e-9), ("/solution/max", 3.0, 1e-9)];
    check(&format!("{disc} 3 --shift 1e3 --source 3e3"), &level);
    check(&format!("{disc} 3 --shift 30 --source x"), &[]);
}

/// A region that is no comparison is read at the centres.
#[test]
fn slivers_take_about_the_steps_of_a_staircase() {
    for level in
        ["0.25000001-x", "0.24999999-x", "0.26249999-x", ".3-hypot(x-.5,y-.5)", ".50000001-x-y"]
    {
        for kind in ["1", "robin:5:1", "neumann"] {
            let [cut, staircase] =
                [format!("{level}>0"), format!("max(0,{level})")].map(|region| {
                    let flags = format!("--grid 40 --source 1 --precond mg --fix {region} {kind}");
                    attempt(&flags).unwrap()["iterations"].as_f64().unwrap()
                });
            assert!(cut <= 1.5 * staircase, "{level} {kind}: {cut} against {staircase}");
        }
    }
}

#[test]
fn concentric_spheres() {
    let r = "sqrt((x-.02)^2+y^2+z^2)";
    for (n, allowed) in [(24, 1e-3), (48, 1e-4), (92, 1e-5)] {
        let flags = format!("--grid {n}x{n}x{n} {BOX},-1:1 --fix {r}<0.3 1 --fix {r}>0.9 0");
        check(&flags, &[(FIX1, 1.8 * PI, allowed)]);
    }
    let cooled =
        format!("--grid 32x32x32 {BOX},-1:1 --fix {r}>0.9 robin:2:0 --source 1 --probe .02,0,0");
    check(&cooled, &[(FIX1, -4.0 * PI * 0.729 / 3.0, 1e-4), (PROBE, 0.135 + 0.15, 5e-3)]);
}

#[test]
fn cooled_and_heated_surfaces() {
    for (grid, r) in &round(128)[..2] {
        let cooled = format!("{grid} --fix {r}<0.3 1 --fix {r}>0.9 robin:2:0");
        check(&cooled, &[(FIX1, TAU / (3f64.ln() + 1.0 / 1.8), 1e-3)]);
        check(
            &format!("{grid} --fix {r}<0.3 neumann:1 --fix {r}>0.9 0"),
            &[(FIX1, 0.6 * PI, 1e-5)],
        );
    }
    // A plate thinner than a cell cools each of its sides apart.
    let plate = "--grid 20 --bc x=neumann --bc top=1 --fix abs(y-.512)<.002 robin:1:0";
    check(plate, &[("/flows/ymax", 1.0 / 1.486, 1e-6), ("/flows/ymin", 0.0, 1e-9)]);
}

#[test]
fn a_floating_tube_and_the_conductance_matrix() {
    let (inner, outer) = (TAU / (0.5f64 / 0.3).ln(), TAU / 1.5f64.ln());
    for (grid, r) in round(128) {
        let tubes = format!("--fix {r}<0.3 1 --fix {r}>0.9 0 --fix abs({r}-0.55)<0.05 floating");
        check(
            &format!("{grid} {tubes} --conductances"),
            &[
                ("/floating/fix3", 1.5f64.ln() / 2.5f64.ln(), 1e-3),
                ("/flows/fix3", 0.0, 1e-6),
                ("/conductances/matrix/0/2", -inner, 1e-3),
                ("/conductances/matrix/2/2", inner + outer, 1e-3),
            ],
        );
    }
    let sealed = "--grid 10 --bc all=neumann --fix x<0.23 floating:1 --fix x>0.81";
    check(&format!("{sealed} floating:-1"), &[("/floating/fix2", -0.58, 1e-6)]);
    assert!(attempt(&format!("{sealed} floating")).unwrap_err().contains("no solution"));
}

#[test]
fn cylinders_as_in_rayleighs_series() {
    let all = [(0.0, 0.558_485_4), (0.25, 0.709_744_4), (4.0, 1.408_957_9), (80.0, 1.763_483_9)];
    for (k, flow) in all {
        for n in [117, 128, 139] {
            let medium = format!("--grid {n} --k where(hypot(x-.5,y-.5)>0.3,1,{k})");
            let allowed = if k == 0.0 { 2e-4 } else { 2.5e-3 };
            check(
                &format!("{medium} --bc left=1 --bc y=neumann"),
                &[("/flows/xmin", flow, allowed)],
            );
        }
    }
}

#[test]
fn layers_thinner_than_a_cell() {
    let chip = "--domain 0:.01,0:2.525e-3 --k where(y<0.5e-3,150,where(y<0.525e-3,3,400))";
    for n in [8, 9, 16, 33, 101, 256] {
        let across = format!("--grid 16x{n} {chip} --bc x=neumann --bc bottom=neumann:1e6");
        check(&format!("{across} --probe .005,0"), &[(PROBE, 50.0 / 3.0, 1e-6)]);
        let along = format!("--grid 16x{n} {chip} --bc y=neumann --bc left=1");
        check(&along, &[("/flows/xmin", 87.5075, 1e-6)]);
    }
    for (n, wall) in [
        (400, "abs(y-0.3-0.3*x)>0.001"),
        (37, "(y-0.1-0.8*x)^2>1e-8"),
        (40, "abs(hypot(x,y)-.7)>.002"),
    ] {
        let flags = format!("--grid {n} --bc x=neumann --bc top=1 --k {wall}");
        check(&flags.replace("hypot(x,y)", "hypot(x-.5,y)"), &[("/flows/ymax", 0.0, 1e-9)]);
    }
    let coated = "--k where(hypot(x,y)>.301,1,1e-3) --fix hypot(x,y)<.3 1 --fix hypot(x,y)>.9 0";
    let resistance = 1e3 * (0.301f64 / 0.3).ln() + (0.9f64 / 0.301).ln();
    check(&format!("--grid 101 {BOX} {coated}"), &[(FIX1, TAU / resistance, 1e-2)]);
    let wire = "--grid 50 --bc y=neumann --bc left=1 --k";
    let flow = 2e-3 / 1.09;
    check(&format!("{wire} abs(y-0.3-0.3*x)<1e-3"), &[("/flows/xmin", flow, 3e-3)]);
    check(&format!("{wire} 1e-9+(abs(y-0.3-0.3*x)<1e-3)"), &[("/flows/xmin", flow, 3e-3)]);
    check(
        "--grid 200 --bc all=neumann --fix y<0.5 0 --fix y>0.502 1",
        &[("/flows/fix2", 500.0, 1e-6)],
    );
    // Here the first electrode's surface passes through the cells' centres.
    check(
        "--grid 181 --bc all=neumann --fix y<0.5 0 --fix y>0.502 1",
        &[("/flows/fix2", 500.0, 1e-4)],
    );
}

#[test]
fn small_sources_keep_their_total() {
    let well = "--grid 100 --domain -500:500,-500:500";
    for r in [5.0, 0.01] {
        let source = format!("{well} --let r={r} --source (hypot(x-30,y-20)<r)/(pi*r^2)");
        check(&source, &[("/balance/source", 1.0, 2e-3)]);
    }
    let point = format!("--grid 128 {BOX} --fix hypot(x,y)>0.9 0 --point 0,0 2 --probe .3,.4");
    check(&point, &[(FIX1, -2.0, 1e-6), (PROBE, 1.8f64.ln() / PI, 1e-3)]);
    check("--grid 10 --bc bottom=neumann:abs(x-.33)<.01", &[("/flows/ymin", 0.02, 1e-6)]);
}

#[test]
fn probes_respect_jumps_and_surfaces() {
    for (at, u) in [(0.5, 1.0 / 101.0), (0.53, 0.0047 / 0.5347)] {
        let layers = format!("--grid 10 --k where(x<{at},1,100) --bc left=1 --bc y=neumann");
        check(&format!("{layers} --probe {at},0.5"), &[(PROBE, u, 1e-6)]);
    }
    let coax = format!("--grid 128 {BOX} --fix hypot(x,y)<0.3 1 --fix hypot(x,y)>0.9 0");
    check(
        &format!("{coax} --probe .1812,.2416"),
        &[(PROBE, (0.9f64 / 0.302).ln() / 3f64.ln(), 1e-3)],
    );
}

#[test]
fn axisymmetric_and_graded_cells() {
    let rod = "--grid 64x4 --domain 0:1,0:1 --axisymmetric --source 1 --bc y=neumann --probe 0,0.5";
    for grading in ["", "--spacing x=1+x --spacing y=2-y"] {
        check(&format!("{rod} {grading}"), &[(PROBE, 0.25, 1e-3), ("/flows/xmax", -PI, 1e-6)]);
    }
    let wire =
        "--grid 64x2 --domain 1e-3:1,0:1 --axisymmetric --spacing x=x --bc y=neumann --bc left=1";
    check(wire, &[("/flows/xmin", TAU / 1e3f64.ln(), 2e-3)]);
    let even = attempt("--grid 16 --spacing x=1+x --bc all=neumann --source 1 --balance").unwrap();
    assert!(even["solution"]["max"].as_f64().unwrap() < 1e-12);
}

#[test]
fn free_space() {
    let sphere =
        "--grid 128x256 --domain 0:1,-1:1 --axisymmetric --bc all=open --fix hypot(x,y)<0.5 1";
    check(sphere, &[(FIX1, TAU, 1e-3)]);
    let wire =
        "--grid 128x128 --domain -1:1,0:2 --bc all=open --bc bottom=0 --fix hypot(x,y-1)<0.5 1";
    check(wire, &[(FIX1, TAU / 2f64.acosh(), 1e-3)]);
    // An eighth of the Gaussian charge, between mirrors.
    let charge = "--source exp(-(x^2+y^2+z^2)/2)/(2*pi)^1.5 --probe 0,0,0";
    let octant = "--grid 48x48x48 --domain 0:5,0:5,0:5 --bc all=open --bc xmin,ymin,zmin=neumann";
    check(&format!("{octant} {charge}"), &[(PROBE, TAU.powf(-1.5), 3e-3)]);
}

/// Each of these fields takes its final form only many boxes away.
#[test]
fn open_walls_reach_past_the_scales_of_the_medium() {
    let space = "--grid 64x128 --domain 0:1,-1:1 --axisymmetric --bc all=open";
    for ky in [0.01f64, 100.0] {
        let exact = 1.0 / (4.0 * PI * ky.sqrt() * 0.6);
        check(&format!("{space} --ky {ky} --point 0,0 1 --probe .6,0"), &[(PROBE, exact, 1.5e-2)]);
    }
    let screened = format!("{space} --shift 1e-3 --fix hypot(x,y)<.5 1");
    check(&screened, &[(FIX1, TAU * (1.0 + 0.5 * 1e-3f64.sqrt()), 1e-3)]);
    // A current into a conducting layer over a poor basement, by the series of its images.
    let earth = "--grid 128 --domain 0:4,0:4 --axisymmetric --bc all=open --bc bottom=neumann";
    let image = |n: i32| (0.99f64 / 1.01).powi(n) / f64::from(2 * n).hypot(2.0);
    let exact = (0.5 + 2.0 * (1..2000).map(image).sum::<f64>()) / TAU;
    let layers = "--k where(y<1,1,.01) --point 0,0 1 --probe 2,0";
    check(&format!("{earth} {layers}"), &[(PROBE, exact, 3e-3)]);
    // A well in a leaky aquifer: K0(r / 1000) / 2 pi.
    let well = format!("--grid 128 {BOX} --bc all=open --shift 1e-6 --point 0,0 1 --probe .5,0");
    check(&well, &[(PROBE, (4e3f64.ln() - 0.577_215_66) / TAU, 3e-3)]);
}

#[test]
fn the_unknowns_are_the_rows_of_the_matrix() {
    let report = attempt("--grid 8 --bc all=open --bc left=1").unwrap();
    let [rows, entries] = ["unknowns", "nonzeros"].map(|key| report[key].as_u64().unwrap());
    assert!(4 * rows < entries && entries < 5 * rows, "{rows} rows, {entries} entries");
}

#[test]
fn what_the_grid_cannot_represent_is_refused_with_its_cause() {
    for (flags, cause) in [
        ("--fix hypot(x-.31,y-.42)<.001 1", "too small for the grid at cell [8, 6]"),
        ("--fix hypot(x-.325,y-.425)<.001 1", "too small for the grid"),
        ("--fix x<0.51 1 --fix x>0.51 0", "touch at cell [0, 10]"),
        ("--k 2+sign(sin(1e7*x*y))", "finer detail"),
        ("--k 1-2*(abs(x-.31)<.001)", "not negative"),
        ("--fix x<0.3 1 --point .1,.1 1", "outside every"),
        ("--fix x<0.3 open", "only a wall"),
        ("--bc left=floating", "only a region"),
        ("--spacing x=x-0.5", "must be positive"),
        ("--spacing x=y", "x alone"),
        ("--axisymmetric --domain -1:1,0:1", "radius"),
        ("--let pi=3", "already has a meaning"),
        ("--source 1 --bc all=open", "component of 400 cells that holds cell [0, 0]"),
        ("--source 1 --conductances", "needs a fixed region"),
    ] {
        let refusal = attempt(&format!("--grid 20 {flags}")).expect_err(flags);
        assert!(refusal.contains(cause), "{flags}: {refusal}");
    }
    attempt("--grid 24x24x24 --fix hypot(x-.5,y-.5)<.3*z 1").expect("a cone's tip is no wire");
}
