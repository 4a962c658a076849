//! The grids that a study chooses, where it stops, and what it says.

use serde_json::json;

use crate::folder::{Folder, number};

const SQUARE_COAX: &str = "study --domain -1:1,-1:1 --fix max(abs(x),abs(y))<0.5 1";

#[test]
fn the_series_ends_at_the_grid_with_that_grids_own_results() {
    let (folder, problem) = (Folder::new(), "--grid 100x60 --source 1 --k 1+x*y --probe .3,.2");
    let study = folder.report(&format!("study {problem}"), 0);
    assert_eq!(study["grids"], json!([[6, 4], [13, 8], [25, 15], [50, 30], [100, 60]]));
    let alone = folder.report(problem, 0);
    for (name, own) in
        [("xmin", "/flows/xmin"), ("probe1", "/probes/0/value"), ("integral", "/solution/integral")]
    {
        let last = number(&study, &format!("/quantities/{name}/values/4"));
        assert!((last / number(&alone, own) - 1.0).abs() < 1e-7, "{name}");
    }
    assert!(number(&study, "/iterations/4") < number(&alone, "/iterations"), "it had a guess");
}

#[test]
fn a_corner_lowers_the_order_and_the_accuracy_is_met_all_the_same() {
    let report = Folder::new().report(&format!("{SQUARE_COAX} --accuracy 1e-3"), 0);
    let found = |key: &str| number(&report, &format!("/quantities/fix1/{key}"));
    assert!((found("order") - 4.0 / 3.0).abs() < 0.05);
    assert!((found("value") - 10.234_092_57).abs() < found("uncertainty"));
    assert!(found("uncertainty") < 1e-3 * found("value"));
    assert_eq!(report["quantities"]["fix1"]["convergence"], "steady");
}

#[test]
fn erratic_and_diverging_quantities_are_called_so() {
    let folder = Folder::new();
    let text = String::from_utf8(folder.run(&format!("{SQUARE_COAX} --grid 100")).stdout).unwrap();
    assert!(text.contains("erratic") && text.contains("no steady order"), "{text}");
    let lid = &folder.report("study --grid 64 --bc top=1 --probe .5,.5", 0)["quantities"];
    assert!(lid["ymax"]["convergence"] == "diverging" && lid["ymax"]["uncertainty"].is_null());
    assert!((number(lid, "/probe1/value") - 0.25).abs() <= number(lid, "/probe1/uncertainty"));
}

#[test]
fn quantities_that_are_zero_or_in_a_solid_do_not_hold_up_the_accuracy() {
    let odd = "--source x-.5 --bc y=neumann --k hypot(x-.5,y-.5)>.1 --probe .5,.5 --probe .5,.8";
    let report = Folder::new().report(&format!("study {odd} --accuracy 1e-2"), 0);
    assert!(report["grids"].as_array().unwrap().len() < 7);
    assert!(report["quantities"]["probe1"]["value"].is_null());
    let parted = "study --bc x=neumann --bc top=1 --k abs(y-.3-.3*x)>.001 --quantities ymax";
    let report = Folder::new().report(&format!("{parted} --accuracy 1e-2"), 0);
    assert_eq!(report["grids"].as_array().unwrap().last().unwrap()[0], 32);
}

#[test]
fn an_accuracy_out_of_reach_exits_1_with_its_cause_and_what_is_known() {
    let folder = Folder::new().with("u.csv", "earlier");
    for (flags, cause) in [
        ("--bc left=1 --bc y=neumann --accuracy 1e-16", "rounding"),
        (
            "--bc all=open --bc bottom=0 --source y>.5 --quantities integral --accuracy 1e-6",
            "open walls",
        ),
    ] {
        let flags = format!("study {flags} -o u.csv");
        assert_eq!(folder.report(&flags, 1)["status"], "out-of-reach");
        assert!(String::from_utf8_lossy(&folder.run(&flags).stderr).contains(cause), "{flags}");
    }
    assert_eq!(folder.text("u.csv"), "earlier");
}

#[test]
fn a_file_is_refined_by_splitting_its_cells() {
    let folder = Folder::new().with("k.csv", "1,1,4\n9,1,4\n").with("wall.csv", "1\n3\n");
    let k = "where(x>2/3,4,where(x<1/3,where(y>1/3,9,1),1))";
    let same = folder.report(&format!("--grid 24x16 --k {k} --bc left=where(y>1/3,3,1)"), 0);
    let study = folder.report("study --k 1*k.csv --bc left=wall.csv --grid 24x16", 0);
    assert_eq!(study["grids"], json!([[3, 2], [6, 4], [12, 8], [24, 16]]));
    let last = number(&study, "/quantities/xmax/values/3");
    assert!((last / number(&same, "/flows/xmax") - 1.0).abs() < 1e-5);
    let least = folder.report("study --k k.csv --source 1", 0);
    assert_eq!(least["grids"], json!([[3, 2], [6, 4], [12, 8]]));
    folder.assert_refuses("study --k k.csv --grid 10", &["3x2", "cannot be split into 10x10"]);
}

#[test]
fn grids_too_coarse_for_a_shape_are_dropped() {
    let report = Folder::new().report("study --grid 128 --fix hypot(x-.31,y-.42)<.01 1", 0);
    let grids = report["grids"].as_array().unwrap();
    assert!(grids.len() >= 3 && grids[0][0].as_u64() > Some(8), "{grids:?}");
}

#[test]
fn conductances_are_followed_on_request() {
    let flags = "study --bc all=neumann --fix x<.23 1 --fix x>.73 0 --conductances";
    let report = Folder::new().report(flags, 0);
    assert!((number(&report, "/quantities/conductance_fix1_fix2/value") + 2.0).abs() < 1e-6);
}

#[test]
fn slips_are_refused() {
    for (flags, words) in [
        ("--accuracy 0", "between 0 and 1"),
        ("--accuracy nan", "between 0 and 1"),
        ("--probe 2,2", "outside the box"),
        ("--quantities fix1", "it has xmin"),
        ("--k x-.5", "not negative"),
        ("--grid 1000000", "memory"),
        ("-o u.txt", "change the extension"),
    ] {
        Folder::new().assert_refuses(&format!("study --source 1 {flags}"), &[words]);
    }
}
