//! The program, as a user runs it.

#[path = "../results/folder.rs"]
mod folder;

use std::fs;
use std::process::{Command, Stdio};

use poisson_solve::io::read_matrix;
use serde_json::Value;

use self::folder::{Folder, PROGRAM, number};
use crate::support::*;

const GENERAL: &str = "%%MatrixMarket matrix coordinate real general\n";

#[test]
fn the_report_has_every_key_and_its_phases_add_up() {
    let report = Folder::new().report("--grid 30x20 --threads 3", 0);
    assert_eq!([&report["status"], &report["preconditioner"]], ["converged", "mg"]);
    assert_eq!(
        ["/unknowns", "/nonzeros", "/threads"].map(|key| number(&report, key)),
        [600.0, 2900.0, 3.0]
    );
    for (key, most) in [
        ("/iterations", 12.0),
        ("/relative_residual", 1e-8),
        ("/condition_estimate", 3.0),
        ("/error/max", 0.01),
        ("/error/rms", 0.01),
        ("/solution/min", 0.01),
        ("/flows/xmin", 0.0),
    ] {
        assert!(number(&report, key) <= most, "{key} in {report}");
    }
    let phases = ["read", "assemble", "setup", "solve", "write"]
        .map(|phase| number(&report["seconds"], &format!("/{phase}")));
    assert_close(phases.iter().sum(), number(&report, "/seconds/total"), 1e-9);
}

#[test]
fn the_known_answers_come_out_of_their_flags() {
    let folder = Folder::new()
        .with("layers.csv", &"1,1,1e6,1e6\n".repeat(4))
        .with("grey.csv", &"-5,89,90,255\n".repeat(3))
        .with("labels.csv", "7,7,7\n0,7,0\n0,0,0\n");
    let nafems = "--grid 60x100 --domain 0:0.6,0:1 --k 52 --bc bottom=100 --bc left=neumann --bc right,top=robin:750:0 --probe 0.6,0.2";
    for (flags, pointer, expected) in [
        ("--grid 64 --source 1", "/solution/max", 0.07365718549),
        (
            "--grid 64 --domain -1:1,-1:1 --source 1 --fix min(x,y)>0 0",
            "/solution/integral",
            0.21492469,
        ),
        (
            "--grid 64 --domain -1:1,-1:1 --fix max(abs(x),abs(y))<0.5 1",
            "/flows/fix1",
            10.201542392,
        ),
        (nafems, "/probes/0/value", 18.2615870),
        (nafems, "/flows/ymin", 10244.98446),
        (
            "--grid 4 --pin 1 -1 --fix x>0.5 5 --pin x>0.75 -3",
            "/solution/integral",
            -0.5 + 1.25 - 0.75,
        ),
        ("effective layers.csv", "/conductivity/x", 2.0 / (1.0 + 1e-6)),
        ("effective layers.csv --axis y", "/conductivity/y", 500000.5),
        ("effective grey.csv --phase -9:89=1 --phase 90:255=4", "/conductivity/x", 1.6),
        ("effective grey.csv --phase -inf:inf=4 --phase 89=1", "/conductivity/y", 3.25),
        ("effective labels.csv --phase 7=2 --phase 0=0", "/porosity", 4.0 / 9.0),
        ("effective labels.csv --phase 7=2 --phase 0=0", "/conductivity/y", 0.0),
    ] {
        assert_close(number(&folder.report(flags, 0), pointer), expected, 1e-6);
    }
    let inpainted =
        folder.report("--grid 40 --pin (x-0.5)^2+(y-0.5)^2>0.1 x^2-y^2 --exact x^2-y^2", 0);
    assert!(number(&inpainted, "/error/max") < 1e-6);
}

#[test]
fn a_cell_size_that_a_file_states_gives_the_box_unless_there_is_a_domain() {
    // Cells of 2 by 0.5, from the corner (10, -1).
    let cells = "x,y,k\n11,-0.75,1\n13,-0.75,1\n11,-0.25,1\n13,-0.25,1\n";
    let folder = Folder::new()
        .with("k.csv", cells)
        .with("wider.csv", &cells.replace("13", "15"))
        .with("mixed.csv", "x,y,k\n1,0.25,1\n3,0.25,9\n1,0.75,9\n3,0.75,1\n");
    let driven = "--k k.csv --bc left=1 --bc y=neumann";
    let stated = folder.report(&format!("{driven} --probe 11,-0.5"), 0);
    assert_close(number(&stated, "/flows/xmin"), 0.25, 1e-9);
    assert_close(number(&stated, "/probes/0/value"), 0.75, 1e-9);
    assert_mentions(&stated["input"].to_string(), &["voxel size: (2, 0.5) in k.csv", "(10, -1)"]);
    let given = folder.report(&format!("{driven} --domain 0:1,0:3"), 0);
    assert_close(number(&given, "/flows/xmin"), 3.0, 1e-9);
    assert_mentions(&given["input"].to_string(), &["--domain is used instead"]);
    folder.assert_refuses("--k k.csv --source wider.csv", &["k.csv", "wider.csv", "--domain"]);

    let along_x = |flags| {
        number(&folder.report(&format!("effective mixed.csv{flags}"), 0), "/conductivity/x")
    };
    assert_close(along_x(""), along_x(" --domain 0:4,0:1"), 1e-9);
    assert!(along_x("") > 1.2 * along_x(" --domain 0:1,0:1"));
    let table = folder.run("effective mixed.csv").stdout;
    assert_mentions(&String::from_utf8_lossy(&table), &["voxel size", "(2, 0.5) in mixed.csv"]);
}

#[test]
fn a_walls_field_may_be_a_part_of_a_file() {
    let folder = Folder::new().with("wall.csv", "h,air\n1,6\n1,6\n");
    let flags = "--grid 2 --bc y=neumann --bc left=robin:wall.csv:h:wall.csv:air";
    assert_close(number(&folder.report(flags, 0), "/flows/xmin"), 3.0, 1e-7);
}

#[test]
fn an_exported_system_is_the_one_that_was_solved() {
    for (matrix, rhs) in [("A.mtx", "b.mtx"), ("A.npz", "b.npy")] {
        let folder = Folder::new();
        let problem = "--grid 21x17 --k 1+x --source y --bc all=neumann --balance";
        let first = folder.report(
            &format!(
                "{problem} -o u.npy --history h.csv --export-matrix {matrix} --export-rhs {rhs}"
            ),
            0,
        );
        let exported = read_matrix(&folder.0.path().join(matrix)).unwrap();
        assert!(relative_residual(&exported, &folder.array(rhs), &folder.array("u.npy")) < 1e-8);
        assert_eq!(
            folder.text("h.csv").lines().count() as f64,
            number(&first, "/iterations") + 2.0
        );
        folder.report(&format!("--matrix {matrix} --rhs {rhs} --rtol 1e-12 -o x.mtx"), 0);
        assert_near(&folder.array("x.mtx"), &folder.array("u.npy"), 1e-6);
        assert_eq!(folder.report(&format!("{problem} --guess x.mtx"), 0)["iterations"], 0);
    }
}

#[test]
fn each_column_is_a_right_hand_side_and_none_means_a_known_solution() {
    let folder = Folder::new()
        .with("A.mtx", &format!("{GENERAL}2 2 4\n1 1 2\n1 2 -1\n2 1 -1\n2 2 2\n"))
        .with("b.csv", "0,3,0\n3,0,0\n");
    folder.report("--matrix A.mtx --rhs b.csv -o x.npy", 0);
    assert_near(&folder.array("x.npy"), &[1.0, 2.0, 0.0, 2.0, 1.0, 0.0], 1e-8);
    assert_mentions(
        &String::from_utf8_lossy(&folder.run("--matrix A.mtx -o x.csv").stdout),
        &["mod 7"],
    );
    assert_near(&folder.array("x.csv"), &[1.0, 8.0 / 7.0], 1e-8);
}

#[test]
fn a_run_that_is_not_solved_exits_1_and_leaves_the_output_as_it_was() {
    let indefinite = format!("{GENERAL}2 2 4\n1 1 1\n1 2 2\n2 1 2\n2 2 1\n");
    let folder =
        Folder::new().with("u.csv", "earlier").with("A.mtx", &indefinite).with("b.csv", "1\n-1\n");
    assert_eq!(
        folder.report("--grid 50 --max-iter 2 -o u.csv -o new.npy", 1)["status"],
        "max-iterations"
    );
    assert_eq!(
        folder.report("--matrix A.mtx --rhs b.csv --method cg -o u.csv", 1)["status"],
        "indefinite"
    );
    folder.assert_refuses(
        "--grid 8 --source 1 --bc all=neumann -o u.csv",
        &["no solution", "--balance"],
    );
    assert_eq!(
        (folder.text("u.csv").as_str(), fs::read_dir(&folder.0).unwrap().count()),
        ("earlier", 3)
    );
}

#[test]
fn a_tolerance_out_of_reach_exits_0_at_the_rounding_floor() {
    assert_eq!(Folder::new().report("--grid 50 --rtol 1e-25", 0)["status"], "rounding-floor");
}

#[test]
fn bad_flags_and_files_exit_2_and_name_the_cause() {
    let folder = Folder::new()
        .with("short.mtx", &format!("{GENERAL}3 3 3\n1 1 1\n"))
        .with("vast.mtx", &format!("{GENERAL}9 9 1000000000000000000\n1 1 1\n"))
        .with("nan.mtx", &format!("{GENERAL}1 1 1\n1 1 nan\n"))
        .with("lower.mtx", &format!("{GENERAL}2 2 3\n1 1 2\n2 1 -1\n2 2 2\n"))
        .with("found.stl", "solid part\nendsolid\n")
        .with("sealed.mtx", &format!("{GENERAL}2 2 4\n1 1 1\n1 2 -1\n2 1 -1\n2 2 1\n"))
        .with("k.csv", "1,2\n3,-4\n");
    for (flags, word) in [
        ("--grid 0", "--grid"),
        ("--grid 4x4x4x4", "--grid"),
        ("--grid 8 --rtol -1", "--rtol"),
        ("--grid 8 --threads 0", "--threads"),
        ("--grid 8 --precond ilu", "jacobi"),
        ("--grid 8 --case neumann --source 1", "--case"),
        ("--grid 8 --bc front=1", "front"),
        ("--grid 8 --bc left=robin:1", "robin:H:AMBIENT"),
        ("--grid 8 --bc all=insulated", "the kinds are"),
        ("--grid 8 --bc all=Neumann:1", "the kinds are"),
        ("--grid 8 --bc all=neumann:1+", "expression"),
        ("--grid 8 --bc all=wall.h5", ".npy"),
        ("--grid 8 --fix part.stl 1", ".tif"),
        ("--grid 8 --fix found.stl 1", ".tif"),
        ("--grid 8 --k x-0.5y", "expression"),
        ("--grid 8 --source z", "2D"),
        ("--grid 8 --source 1/(x-x)", "cell [0, 0]"),
        ("--grid 8 --probe 2,0", "outside"),
        ("--grid 8 -o missing/u.npy", "missing"),
        ("--grid 8 -o same.csv --history ./same.csv", "two outputs"),
        ("--grid 8 -o u.xyz", "u.xyz"),
        ("--grid 8 --plots k.csv/plots", "k.csv"),
        ("--grid 100000x100000x1000", "memory"),
        ("--source 1", "--grid"),
        ("--k k.csv", "cell [1, 1]"),
        ("--grid 3 --source k.csv", "[2, 2]"),
        ("--grid 8 --k 1+x*y --precond fft", "use --precond auto"),
        ("--matrix sealed.mtx --storage matrix-free", "use --storage auto"),
        ("--matrix sealed.mtx --rhs k.csv", "column 0 (from 0): no solution"),
        ("--matrix sealed.mtx --rhs k.csv", "with --balance"),
        ("--matrix absent.mtx", "absent.mtx"),
        ("--matrix short.mtx", "short.mtx"),
        ("--matrix vast.mtx", "vast.mtx"),
        ("--matrix nan.mtx", "line 3"),
        ("--matrix lower.mtx", "one triangle"),
        ("effective k.csv --phase 1=1", "--phase 2=K"),
        ("effective k.csv --phase 9:1=1", "lower label first"),
        ("effective k.csv --phase 1:2:3=1", "FIRST:LAST=K"),
        ("effective k.csv --phase 1:9=-1", "positive"),
        ("effective k.csv --axis z", "2D"),
    ] {
        folder.assert_refuses(flags, &[word]);
    }
}

#[test]
fn plots_are_drawn_for_a_history_of_one_point() {
    let folder = Folder::new();
    assert_eq!(folder.report("--grid 4 --source 0 --plots plots", 0)["iterations"], 0);
    assert_eq!(fs::read_dir(folder.0.path().join("plots")).unwrap().count(), 6);
}

#[test]
fn a_closed_pipe_is_no_error() {
    for flags in [&["--grid", "8"][..], &["--grid", "8", "--json"], &["--help"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = Command::new(PROGRAM)
            .args(flags)
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn a_process_with_a_launchers_variables_solves_its_own_case() {
    for [count, rank] in
        [["PMI_SIZE", "PMI_RANK"], ["OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"]]
    {
        let folder = Folder::new();
        let run = |source| {
            let mut command = Command::new(PROGRAM);
            command.args(["--grid", "1", "--source", source, "-o", "u.npy", "--json"]);
            command.args(cfg!(feature = "mpi").then_some("--no-mpi"));
            command.env(count, "4").env(rank, "1").current_dir(&folder.0).output().unwrap()
        };
        let report: Value = serde_json::from_slice(&run("8").stdout).unwrap();
        assert_eq!(report["ranks"], 1);
        assert_near(&folder.array("u.npy"), &[1.0], 1e-12);
        for bad in ["1/(x-x)", "1+"] {
            let output = run(bad);
            assert!(output.status.code() == Some(2) && !output.stderr.is_empty(), "{output:?}");
        }
    }
}

/// Whether a run under `ulimit -KIND` was solved. Its only other end is the message about memory.
#[cfg(target_os = "linux")]
#[track_caller]
fn fits(kind: char, megabytes: usize, flags: &str) -> bool {
    let script = format!(r#"ulimit -{kind} {megabytes}000 && exec "$0" --threads 2 {flags}"#);
    let output = Command::new("sh").args(["-c", &script, PROGRAM]).output().unwrap();
    let is_refused = output.status.code() == Some(2)
        && String::from_utf8_lossy(&output.stderr).contains("memory");
    assert!(output.status.success() || is_refused, "{script}: {output:?}");
    output.status.success()
}

#[test]
#[cfg(target_os = "linux")]
fn a_grid_past_a_limit_on_memory_is_refused_and_a_small_one_solved() {
    for kind in ['v', 'd'] {
        assert!(!fits(kind, 400, "--grid 3000") && fits(kind, 400, "--grid 200"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_near_a_limit_on_memory_never_aborts() {
    let sweeps = [('v', 100..=240, "--grid 900"), ('v', 480..=620, "--grid 1000 --precond amg")];
    for (kind, limits, flags) in sweeps {
        for megabytes in limits.step_by(35) {
            fits(kind, megabytes, flags);
        }
    }
}
