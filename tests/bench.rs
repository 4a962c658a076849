//! `bench`, `compare` and the recipes: the structure of their reports and the agreement of their
//! results, never their speed.

#![cfg(feature = "cli")]

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::tempdir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_poisson-solve");
const BRIEFLY: &str = "--seconds 0.001 --threads 2";
const HEADER: &str = "%%MatrixMarket matrix coordinate real general\n";

fn run(folder: &Path, words: &str) -> Output {
    Command::new(PROGRAM).args(words.split(' ')).current_dir(folder).output().unwrap()
}

fn report_in(folder: &Path, words: &str, exit: i32) -> Value {
    let output = run(folder, &format!("{words} --json"));
    assert_eq!(output.status.code(), Some(exit), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn report(words: &str) -> Value {
    report_in(tempdir().unwrap().path(), words, 0)
}

fn rows(report: &Value) -> &[Value] {
    report["rows"].as_array().unwrap()
}

fn row<'a>(report: &'a Value, method: &str) -> &'a Value {
    rows(report).iter().find(|row| row["method"] == method).expect(method)
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn spmv_times_each_method_and_leaves_out_what_cannot_fit() {
    let report = report(&format!("bench spmv --sizes 10,10000000 {BRIEFLY}"));
    let found: Vec<_> = rows(&report)
        .iter()
        .map(|row| (row["method"].as_str().unwrap(), row["threads"].as_u64().unwrap()))
        .collect();
    let theirs = [("serial loop", 1), ("rayon par_iter", 2), ("nalgebra-sparse", 1)];
    let ours = [("our CSR", 1), ("our CSR", 2), ("our packed", 1), ("our packed", 2)];
    assert_eq!(found, [&theirs[..], &ours[..]].concat());
    for row in rows(&report) {
        assert_eq!((number(&row["size"]), number(&row["nonzeros"])), (100.0, 460.0));
        let time = &row["seconds"];
        let ordered = [&time["quartiles"][0], &time["median"], &time["quartiles"][1]].map(number);
        assert!(ordered.is_sorted() && ordered[0] > 0.0 && number(&time["samples"]) >= 3.0);
    }
    assert!(number(&report["memory_gigabytes_per_second"]) > 0.0);
    assert!(report["left_out"][0].as_str().unwrap().starts_with("10000000x10000000"));
}

#[test]
fn spmv_takes_any_square_matrix() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("a.mtx"), format!("{HEADER}3 3 3\n1 3 0.1\n3 1 -2\n3 3 7\n"))
        .unwrap();
    std::fs::write(folder.join("wide.mtx"), format!("{HEADER}1 2 1\n1 2 1\n")).unwrap();
    let report = report_in(folder, &format!("bench spmv --matrix a.mtx {BRIEFLY}"), 0);
    assert_eq!(row(&report, "our packed")["nonzeros"], 3);
    assert_eq!(run(folder, "bench spmv --matrix wide.mtx").status.code(), Some(2));
}

#[test]
fn sums_agree_with_the_exact_ones_and_ours_on_any_number_of_threads() {
    let report = report(&format!("bench sum --sizes 1,1e5 {BRIEFLY}"));
    assert!(report["algebraic"].is_boolean() && row(&report, "i64")["relative_error"].is_null());
    for operation in ["sum", "dot", "squared-differences"] {
        let errors = |method: &str| -> Vec<f64> {
            let own = rows(&report).iter().filter(|row| row["operation"] == operation);
            own.filter(|row| row["method"] == method)
                .map(|row| number(&row["relative_error"]))
                .collect()
        };
        let (in_order, ours) = (errors("in order"), errors("poisson-solve"));
        assert!(in_order[1] > 0.0 && in_order[1] < 1e-12);
        assert!(ours.iter().chain(&errors("pairwise")).all(|&error| error < 1e-15));
        assert_eq!((ours[0], ours[2]), (ours[1], ours[3]));
    }
}

#[test]
fn every_preconditioner_finds_the_same_solution() {
    let report = report(&format!("bench solve --sizes 24 --limit 1000 {BRIEFLY}"));
    let plain = row(&report, "plain CG");
    for method in ["jacobi", "mg", "amg", "fft"] {
        let row = row(&report, method);
        assert!((number(&row["error"]) - number(&plain["error"])).abs() < 1e-6);
        assert!(number(&row["repeat_seconds"]["median"]) > 0.0);
    }
    assert_eq!(report["thread_rows"].as_array().unwrap().len(), 2 * 5);
}

#[test]
fn a_slow_preconditioner_is_dropped_with_a_note() {
    let report = report("bench solve --sizes 24,48 --precond none --limit 0");
    assert!(rows(&report).is_empty());
    assert!(report["left_out"][0].as_str().unwrap().contains("--limit"));
}

#[test]
fn compare_agrees_with_a_single_solve_and_says_what_does_not_apply() {
    let problem = "--grid 24 --source 1 --k 1+x*y";
    let compared = report(&format!("compare {problem} --limit 1000"));
    assert_eq!(rows(&compared).len(), 5);
    for row in rows(&compared) {
        let [precond, storage] =
            ["preconditioner", "storage"].map(|key| row[key].as_str().unwrap());
        let alone = report(&format!("{problem} --precond {precond} --storage {storage}"));
        for key in ["status", "iterations", "relative_residual"] {
            assert_eq!(row[key], alone[key], "{key} of {}", row["method"]);
        }
    }
    assert!(compared["left_out"][0].as_str().unwrap().starts_with("fft"));
}

#[test]
fn compare_exits_as_a_solve_does() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    let stopped = report_in(folder, "compare --grid 24 --source 1 --k 1+x*y --limit 0", 1);
    assert!(rows(&stopped).iter().all(|row| row["status"] == "time-limit"));
    let unsolvable = run(folder, "compare --grid 8 --source 1 --bc all=neumann");
    assert_eq!(unsolvable.status.code(), Some(2));
    std::fs::write(folder.join("a.mtx"), format!("{HEADER}2 2 4\n1 1 2\n1 2 1\n2 1 1\n2 2 3\n"))
        .unwrap();
    assert_eq!(row(&report_in(folder, "compare --matrix a.mtx", 0), "amg")["status"], "converged");
}

#[test]
fn each_command_prints_a_table_and_draws_its_plots() {
    let commands = [
        (format!("bench spmv --sizes 4,8 {BRIEFLY}"), &["spmv"][..]),
        (format!("bench sum --sizes 10,100 {BRIEFLY}"), &["sum", "dot", "squared-differences"]),
        (format!("bench solve --sizes 8,16 {BRIEFLY}"), &["scaling", "speedup"]),
        ("compare --grid 16".into(), &["convergence"]),
    ];
    for (words, names) in commands {
        let folder = tempdir().unwrap();
        let output = run(folder.path(), &format!("{words} --plots ."));
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(String::from_utf8_lossy(&output.stdout).contains("method"));
        for name in names {
            let path = folder.path().join(name);
            assert!(path.with_extension("png").is_file() && path.with_extension("svg").is_file());
        }
    }
}

#[cfg(unix)]
#[test]
fn the_recipes_work_as_written() {
    let blocks = include_str!("../docs/recipes.md").split("```sh\n").skip(1);
    for block in blocks.map(|rest| rest.split("```").next().unwrap()) {
        let (folder, script) = (tempdir().unwrap(), block.replace("poisson-solve", "\"$0\""));
        let mut shell = Command::new("sh");
        let output = shell.args(["-ec", &script, PROGRAM]).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{block}{}", String::from_utf8_lossy(&output.stderr));
    }
}
