//! The files of PETSc and hypre.

use ndarray::{Axis, arr1};
use poisson_solve::io::is_array_file;

use super::*;

#[test]
fn petscs_objects_are_found_by_kind_or_by_number() {
    let row = |at| sample_matrix().index_axis_move(Axis(0), at);
    for name in ["petsc-system.dat", "dense.petsc"] {
        assert_eq!(dense(read_matrix(&sample(name)).unwrap()), sample_matrix(), "{name}");
    }
    for (name, expected) in [
        ("petsc-system.dat", row(0)),
        ("petsc-vectors:2", row(1)),
        ("dense.petsc", sample_matrix()),
    ] {
        assert!(is_array_file(&sample(name)));
        assert_eq!(read_array(&sample(name)).unwrap(), expected, "{name}");
    }
    assert_refused(read_array(&sample("petsc-vectors")), "objects [1, 2]; choose one");
    assert_refused(read_array(&sample("petsc-system.dat:1")), "objects [2]; choose one");
    assert_refused(read_matrix(&sample("petsc-vectors")), "holds no matrix");
    let bytes = fs::read(sample("petsc-system.dat")).unwrap();
    assert_refused(matrix("a.petsc", &bytes[..bytes.len() - 8]), "cut short");
}

#[test]
fn petscs_other_builds_are_told_by_their_sizes() {
    let wide = [1_211_214i64, 2].map(i64::to_be_bytes).concat();
    let narrow = [1_211_214i32, 2].map(i32::to_be_bytes).concat();
    let doubles = [1.5f64, -2.0].map(f64::to_be_bytes).concat();
    let singles = [1.5f32, -2.0].map(f32::to_be_bytes).concat();
    for parts in [[&wide[..], &doubles], [&narrow, &singles]] {
        assert_eq!(array("b.bin", parts.concat()).unwrap(), arr1(&[1.5, -2.0]).into_dyn());
    }
    assert_refused(array("b.bin", [&narrow[..], &doubles, &doubles].concat()), "complex");
}

#[test]
fn hypres_ranks_are_joined() {
    let folder = Folder::new();
    let first = folder.file("IJ.A.00000", "1 2 1 2\n1 1 4\n1 2 -1\n2 2 5\n2 1 -2\n2 3 -3.00e+00\n");
    assert_refused(read_matrix(&first), "is a rank's file missing?");
    folder.file("IJ.A.00001", "3 2 3 2\n");
    folder.file("IJ.A.00002", "3 4 3 4\n3 3 6\n3 4 -1.5\n4 4 7\n4 1 0.5\n");
    for name in ["IJ.A", "IJ.A.00000", "IJ.A.00002"] {
        assert_eq!(dense(read_matrix(&folder.path(name)).unwrap()), sample_matrix(), "{name}");
    }
    folder.file("IJ.A.00003", "4 4 4 4\n4 4 1\n");
    assert_refused(read_matrix(&first), "in IJ.A.00003: line 1: the range 4 to 4 does not go on");

    folder.file("IJ.b.00000", "0 1\n0 1.5\n1 2\n");
    folder.file("IJ.b.00001", "2 2\n2 -3\n");
    assert!(is_array_file(&folder.path("IJ.b")));
    assert_eq!(read_array(&folder.path("IJ.b")).unwrap(), arr1(&[1.5, 2.0, -3.0]).into_dyn());
}

#[test]
fn faults_in_hypres_files_are_placed() {
    assert_refused(matrix("a.ij", "0 1\n0 1.5\n1 2"), "row and column of a matrix");
    assert_refused(matrix("a.ij", "0 0 0 0\n0 0"), "line 2: expected a row, a column and a value");
    assert_refused(matrix("a.ij", "0 0 0 0\n1 0 5"), "line 2: \"1 0 5\" is outside");
    assert_refused(matrix("a.ij", "0 0 0 0\n0 0 5\n0 0 5"), "listed twice");
    assert_refused(matrix("a.ij", "0 9999999999 0 0"), "past the limit");
    assert_refused(array("b.ij", "0 2\n0 1.5\n1 2"), "each of its 3 rows");
}
