//! What is written, and how it replaces an earlier file.

use poisson_solve::sparse::Triplets;

use super::*;

fn any_finite(random: &mut fastrand::Rng) -> f64 {
    Some(f64::from_bits(random.u64(..))).filter(|value| value.is_finite()).unwrap_or(-0.0)
}

#[test]
fn matrices_read_back_bit_for_bit() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(1));
    for (nrows, ncols, entries) in [(0, 0, 0), (3, 1, 0), (7, 5, 9), (90_000, 70_001, 300_000)] {
        let mut indices = |len| (0..entries).map(|_| random.u32(..len)).collect::<Vec<_>>();
        let (rows, columns) = (&indices(nrows), &indices(ncols));
        let values = &(0..entries).map(|_| any_finite(&mut random) / 8.0).collect::<Vec<_>>();
        let triplets = [Triplets { rows, columns, values }];
        let matrix = Csr::from_triplets(nrows as usize, ncols as usize, &triplets).unwrap();
        for name in ["a.mtx", "a.MTX.GZ", "a.npz"] {
            folder.output(name, Content::Matrix).write_matrix(&matrix).unwrap();
            assert!(read_matrix(&folder.path(name)).unwrap() == matrix, "{name} of {nrows} rows");
        }
    }
}

#[test]
fn arrays_read_back_bit_for_bit() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(2));
    for shape in [&[1][..], &[5], &[3, 2], &[70_000, 2], &[2, 70_000], &[2, 3, 4]] {
        let mut array = ArrayD::from_shape_simple_fn(shape, || any_finite(&mut random));
        *array.first_mut().unwrap() = f64::NAN;
        for name in ["a.npy", "a.csv", "a.mtx"].iter().take(if shape.len() > 2 { 2 } else { 3 }) {
            folder.output(name, Content::Vector).write_array(array.t()).unwrap();
            let read = read_array(&folder.path(name)).unwrap();
            assert!(read.mapv(f64::to_bits) == array.t().mapv(f64::to_bits), "{name} {shape:?}");
        }
    }
}

#[test]
fn a_vti_file_describes_the_grid_and_holds_the_cells() {
    let (folder, field) = (Folder::new(), arr2(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]).into_dyn());
    let output = folder.output("a.vti", Content::Field { dimensions: 2 });
    output.write_field(field.view(), [-1.0, 0.0, 0.0], [0.5, 2.0, 1.0]).unwrap();
    let bytes = fs::read(output.path()).unwrap();
    let grid = r#"WholeExtent="0 3 0 2 0 0" Origin="-1.0 0.0 0.0" Spacing="0.5 2.0 1.0""#;
    assert!(String::from_utf8_lossy(&bytes).contains(grid));
    let cells: &[u8] = bytemuck::cast_slice(field.as_slice().unwrap());
    assert!(bytes.windows(cells.len()).any(|window| window == cells));
}

#[test]
fn an_unsuitable_output_is_refused_before_any_work() {
    let folder = Folder::new();
    let create = |name, content| Output::create(&folder.path(name), content);
    assert_refused(create("a.png", Content::Field { dimensions: 3 }), "a 3D field is written as");
    assert_refused(create("a.npy", Content::Matrix), ".mtx or .mtx.gz or .npz");
    assert_refused(create("missing/a.npy", Content::Vector), "does not exist");
    assert_refused(create("", Content::Any), "folder");
    let _waiting = create("a.npy", Content::Vector).unwrap();
    assert_eq!(folder.count(), 0);
}

#[test]
fn a_failed_write_leaves_the_earlier_file_and_nothing_else() {
    let folder = Folder::new();
    let path = folder.file("a.mtx", "earlier");
    let cube = ArrayD::zeros(vec![2, 2, 2]);
    assert_refused(folder.output("a.mtx", Content::Vector).write_array(cube.view()), "two dim");
    assert_eq!((fs::read_to_string(path).unwrap().as_str(), folder.count()), ("earlier", 1));
}

#[cfg(unix)]
#[test]
fn outputs_follow_links_and_have_ordinary_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    let mode = |path: PathBuf| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    symlink("target", folder.path("link")).unwrap();
    folder.output("link", Content::Any).write_bytes(b"first").unwrap();
    assert_eq!(mode(folder.path("target")), mode(folder.file("plain", "")));
    fs::set_permissions(folder.path("target"), fs::Permissions::from_mode(0o640)).unwrap();
    folder.output("link", Content::Any).write_bytes(b"second").unwrap();
    assert_eq!(fs::read(folder.path("target")).unwrap(), b"second");
    assert_eq!(mode(folder.path("target")), 0o640);
}

#[cfg(all(target_os = "linux", feature = "cli"))]
#[test]
fn an_archive_that_cannot_be_written_gives_one_message() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("/dev/full", folder.path("a.npz")).unwrap();
    let mut program = std::process::Command::new(env!("CARGO_BIN_EXE_poisson-solve"));
    let run = program.args(["--grid", "40", "--export-matrix"]).arg(folder.path("a.npz"));
    let message = String::from_utf8(run.output().unwrap().stderr).unwrap();
    assert!(message.contains("No space left") && message.lines().count() == 1, "{message}");
}
