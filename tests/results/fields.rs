//! The fields that go with a solution into its files.

use std::collections::HashMap;
use std::fs;

use crate::folder::Folder;

/// The arrays of a VTK file, found through the offsets in its header.
fn arrays(folder: &Folder, name: &str) -> HashMap<String, Vec<f64>> {
    let bytes = fs::read(folder.0.path().join(name)).unwrap();
    let start = bytes.windows(2).position(|pair| pair == b"\n_").unwrap();
    let header = String::from_utf8_lossy(&bytes[..start]) + "</AppendedData></VTKFile>";
    let read = |node: roxmltree::Node| {
        let data =
            &bytes[start + 2 + node.attribute("offset").unwrap().parse::<usize>().unwrap()..];
        let (length, data) = data.split_first_chunk().unwrap();
        let data = &data[..u64::from_ne_bytes(*length) as usize];
        let values = match node.attribute("type") {
            Some("Int32") => {
                data.as_chunks().0.iter().map(|&own| i32::from_ne_bytes(own).into()).collect()
            }
            _ => data.as_chunks().0.iter().map(|&own| f64::from_ne_bytes(own)).collect(),
        };
        (node.attribute("Name").unwrap().to_owned(), values)
    };
    let document = roxmltree::Document::parse(&header).unwrap();
    document.descendants().filter(|node| node.has_tag_name("DataArray")).map(read).collect()
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64]) {
    let is_near = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-7 || a.is_nan() && b.is_nan();
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_near), "{found:?}");
}

#[test]
fn graded_layers_have_one_flux_and_two_gradients() {
    let folder = Folder::new().with("x.csv", "0\n0.25\n1\n3\n");
    let layers = "--grid 3x1x1 --domain 0:3,0:1,0:2 --faces x=x.csv --k where(x<1,1,2) --bc all=neumann --bc x=x";
    folder.report(&format!("{layers} -o u.vtr --flux q.npz"), 0);
    let found = arrays(&folder, "u.vtr");
    assert_near(&found["flux"], &[-1.5, 0.0, 0.0].repeat(3));
    assert_near(&found["gradient"], &[1.5, 0.0, 0.0, 1.5, 0.0, 0.0, 0.75, 0.0, 0.0]);
    assert_near(&found["k"], &[1.0, 1.0, 2.0]);
    assert_near(&found["x"], &[0.0, 0.25, 1.0, 3.0]);
    assert_near(&folder.array("q.npz:x_centres"), &[0.125, 0.625, 2.0]);
    assert_near(&folder.array("q.npz:z_faces"), &[0.0, 2.0]);
    folder.assert_refuses(&format!("{layers} -o u.vti"), &["graded", ".vtr"]);
}

#[test]
fn regions_and_solids_are_labelled_and_k_may_have_a_direction() {
    let folder = Folder::new();
    folder.report("--grid 4x1 --kx x<.75 --ky 2*(x<.75) --fix x<.25 1 --bc y=neumann -o u.vti", 0);
    let found = arrays(&folder, "u.vti");
    assert_near(&found["region"], &[1.0, 0.0, 0.0, -1.0]);
    assert_near(&found["u"], &[1.0, 1.0, 1.0, f64::NAN]);
    assert_near(&found["k"][3..6], &[1.0, 2.0, 0.0]);
    assert!(found["gradient"][9].is_nan() && found["flux"][9] == 0.0);
}

#[test]
fn the_vectors_are_right_in_cut_cells_and_inside_open_walls() {
    let folder = Folder::new();
    let sphere = "--grid 64x128 --domain 0:1,-1:1 --axisymmetric --bc all=open --k 3";
    folder.report(&format!("{sphere} --fix hypot(x,y)<0.5 1 -o u.vti"), 0);
    let found = arrays(&folder, "u.vti");
    for cell in (0..64 * 128).filter(|&cell| found["region"][cell] == 0.0) {
        let [x, y] = [(cell % 64) as f64 + 0.5, (cell / 64) as f64 - 63.5].map(|own| own / 64.0);
        for (axis, along) in [x, y].into_iter().enumerate() {
            let exact = 0.5 * along / x.hypot(y).powi(3);
            assert!((found["gradient"][3 * cell + axis] + exact).abs() < 0.06, "at {x}, {y}");
            assert!((found["flux"][3 * cell + axis] / 3.0 - exact).abs() < 0.06, "at {x}, {y}");
        }
    }
    // The flow along a wall that cuts the cells is as strong in them as elsewhere.
    folder.report("--grid 4 --k y<0.57 --bc left=1 --bc y=neumann -o u.vti", 0);
    let found = arrays(&folder, "u.vti");
    assert_near(&found["flux"][24..30], &[1.0, 0.0, 0.0].repeat(2));
    assert_near(&found["gradient"][24..30], &[-1.0, 0.0, 0.0].repeat(2));
}

#[test]
fn the_balance_is_true_of_the_numbers_that_it_prints() {
    let output = Folder::new().run("--grid 20 --source x-.3 --shift 2 --bc left=1").stdout;
    let text = String::from_utf8(output).unwrap();
    let line = text.lines().find(|line| line.starts_with("balance")).unwrap();
    let numbers: Vec<f64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
    let [inflow, outflow, source, absorbed, sum] = numbers[..] else { panic!("{line}") };
    assert!((inflow - outflow + source - absorbed - sum).abs() < 1e-12 && source == 0.2, "{line}");
}
