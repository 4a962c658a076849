//! Reading and writing files, checked against bytes built here and against other libraries.

#![cfg(feature = "io")]

use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use ndarray::{ArrayD, Axis, Slice, arr1, arr2, arr3};
use poisson_solve::Result;
use poisson_solve::io::{
    Content, Output, npy_header, npy_shape, read_array, read_matrix, read_npy_layers,
};
use poisson_solve::sparse::{Csr, Triplets};
use tempfile::TempDir;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    fn output(&self, name: &str, content: Content) -> Output {
        Output::create(&self.path(name), content).unwrap()
    }

    fn count(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }
}

fn array(name: &str, bytes: impl AsRef<[u8]>) -> Result<ArrayD<f64>> {
    read_array(&Folder::new().file(name, bytes))
}

fn matrix(name: &str, bytes: impl AsRef<[u8]>) -> Result<Csr> {
    read_matrix(&Folder::new().file(name, bytes))
}

fn market(text: &str) -> Result<Csr> {
    matrix("a.mtx", format!("%%MatrixMarket matrix {text}"))
}

fn dense(matrix: Csr) -> ArrayD<f64> {
    ArrayD::from_shape_fn(vec![matrix.nrows(), matrix.ncols()], |at| matrix.get(at[0], at[1]))
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: &str) {
    let Err(error) = result else { panic!("accepted, where {words:?} was expected") };
    assert!(error.to_string().contains(words), "{error} lacks {words:?}");
}

fn any_finite(random: &mut fastrand::Rng) -> f64 {
    Some(f64::from_bits(random.u64(..))).filter(|value| value.is_finite()).unwrap_or(-0.0)
}

fn npy(descr: &str, fortran: &str, shape: &str, values: &[u8]) -> Vec<u8> {
    let text = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes(), values].concat()
}

/// A compressed archive of a 2 x 3 matrix whose arrays hold one-byte integers.
fn npz(storage: &str, arrays: [(&str, &[u8]); 3]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name, bytes: Vec<u8>| {
        zip.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&bytes).unwrap();
    };
    add("format", npy("|S3", "False", "()", storage.as_bytes()));
    for (name, values) in arrays.into_iter().chain([("shape", &[2, 3][..])]) {
        add(name, npy("|i1", "False", &format!("({},)", values.len()), values));
    }
    zip.finish().unwrap().into_inner()
}

/// A picture of 2 x 2 pixels.
fn png(color: png::ColorType, depth: png::BitDepth, palette: &[u8], rows: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, 2, 2);
    encoder.set_color(color);
    encoder.set_depth(depth);
    if !palette.is_empty() {
        encoder.set_palette(palette);
    }
    encoder.write_header().unwrap().write_image_data(rows).unwrap();
    bytes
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
fn matrix_market_symmetries_are_expanded() {
    let symmetric = arr2(&[[4.0, -1.5], [-1.5, 0.0]]).into_dyn();
    for text in [
        "coordinate real symmetric\n2 2 2\n1 1 4\n2 1 -1.5",
        "Coordinate REAL Symmetric\r\n% note\r\n\r\n 2 2 3\r\n1\t2 -15D-1\r\n1 1 +3\r\n1 1 1.\r\n",
        "array real symmetric\r2 2\r4\r-1.5\r0\r",
    ] {
        assert_eq!(dense(market(text).unwrap()), symmetric, "{text}");
    }
    let skew = arr2(&[[0.0, -1.0], [1.0, 0.0]]).into_dyn();
    assert_eq!(dense(market("coordinate pattern skew-symmetric\n2 2 1\n2 1").unwrap()), skew);
    assert_eq!(dense(market("array integer skew-symmetric\n2 2\n1").unwrap()), skew);
}

#[test]
fn faults_in_matrix_market_files_are_placed() {
    let general = |body: &str| market(&format!("coordinate real general\n{body}"));
    assert_refused(general("2 2 1\n0 1 1"), "a.mtx: line 3: entry (0, 1) is outside");
    assert_refused(general("2 2 1\n1 1 1,5"), "line 3: expected");
    assert_refused(general("2 2 1\n1 1.5"), "line 3: expected");
    assert_refused(general("2 2 1\n1 1 nan"), "line 3: entry (1, 1) is NaN");
    assert_refused(general("2 2 2\n1 1 1"), "ends after 1");
    assert_refused(general("2 2 1000000000000000000\n"), "past the limit");
    let long = format!("1 1 200000\n{}", "1 1 1\n".repeat(200_001));
    assert_refused(general(&long), "line 200003: more entries");
    assert_refused(general(&format!("1 1 1{}", "\n".repeat(20 << 20))), "without an entry");
    assert_refused(market("coordinate complex general\n1 1 0"), "complex");
    assert_refused(market("coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1"), "both stored");
}

#[test]
#[ignore = "needs POISSON_SOLVE_DATA to name a folder of test data"]
fn the_matrix_market_collection_is_read_as_its_table_says() {
    let data = std::env::var("POISSON_SOLVE_DATA").expect("POISSON_SOLVE_DATA names a folder");
    let folder = Path::new(&data).join("mtx-format");
    let summary = |matrix: Csr| (matrix.nrows(), matrix.ncols(), matrix.values().iter().sum());
    let assert_is = |name: &str, found: (usize, usize, f64), [nrows, ncols, sum]: [&str; 3]| {
        assert_eq!((found.0, found.1), (nrows.parse().unwrap(), ncols.parse().unwrap()), "{name}");
        let sum: f64 = sum.parse().unwrap();
        assert!((found.2 - sum).abs() <= 1e-12 * sum.abs(), "{name}: {} is not {sum}", found.2);
    };
    for line in fs::read_to_string(folder.join("expected.tsv")).unwrap().lines().skip(1) {
        let cells: Vec<_> = line.split('\t').collect();
        let matrix = read_matrix(&folder.join("valid").join(cells[0]));
        if cells[6].contains("complex") {
            assert_refused(matrix, "is complex");
            continue;
        }
        let matrix = matrix.unwrap();
        let nonzeros = matrix.values().iter().filter(|&&value| value != 0.0).count();
        assert_eq!(nonzeros.to_string(), cells[5], "{line}");
        assert_is(line, summary(matrix), [cells[1], cells[2], cells[4]]);
    }
    for file in fs::read_dir(folder.join("invalid")).unwrap() {
        assert_refused(read_matrix(&file.unwrap().path()), "");
    }
    for line in fs::read_to_string(folder.join("scipy-verdicts.tsv")).unwrap().lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        if let [name, "accepts:", .., nrows, ncols, _, sum] = words[..]
            && let Ok(matrix) = read_matrix(&folder.join(name))
        {
            assert_is(name, summary(matrix), [nrows, ncols, sum]);
        }
    }
}

#[test]
fn each_of_scipys_storages_gives_the_same_matrix() {
    for bytes in [
        npz("csr", [("indptr", &[0, 2, 3]), ("indices", &[2, 0, 1]), ("data", &[2, 1, 3])]),
        npz("csc", [("indptr", &[0, 1, 2, 3]), ("indices", &[0, 1, 0]), ("data", &[1, 3, 2])]),
        npz("coo", [("row", &[1, 0, 0]), ("col", &[1, 2, 0]), ("data", &[3, 2, 1])]),
    ] {
        let expected = arr2(&[[1.0, 0.0, 2.0], [0.0, 3.0, 0.0]]).into_dyn();
        assert_eq!(dense(matrix("a.npz", bytes).unwrap()), expected);
    }
    let negative = npz("coo", [("row", &[255]), ("col", &[0]), ("data", &[1])]);
    assert_refused(matrix("a.npz", negative), "`row`: an index is negative");
}

#[test]
fn a_changed_or_cut_archive_is_refused() {
    let folder = Folder::new();
    let original = Csr::new(1, vec![0, 1], vec![0], vec![1.25]).unwrap();
    folder.output("a.npz", Content::Matrix).write_matrix(&original).unwrap();
    let bytes = fs::read(folder.path("a.npz")).unwrap();
    for at in 0..bytes.len() {
        assert_refused(matrix("a.npz", &bytes[..at]), "");
        let mut changed = bytes.clone();
        changed[at] ^= 1;
        assert!(matrix("a.npz", changed).ok().is_none_or(|read| read == original), "byte {at}");
    }
}

#[test]
fn npy_types_and_byte_orders_are_converted() {
    for (descr, bytes, value) in [
        (">f8", &(-2.5f64).to_be_bytes()[..], -2.5),
        ("<f4", &0.5f32.to_le_bytes(), 0.5),
        ("<f2", &[0x00, 0x3e], 1.5),
        (">i2", &[0xff, 0xfe], -2.0),
        ("<u8", &[0xff; 8], u64::MAX as f64),
        ("|b1", &[1], 1.0),
    ] {
        let read = array("a.npy", npy(descr, "False", "(1,)", bytes)).unwrap();
        assert_eq!(read, arr1(&[value]).into_dyn());
    }
    assert_refused(array("a.npy", npy("<c8", "False", "(1,)", &[0; 8])), "complex");
    assert_refused(array("a.npy", npy("<f8", "False", "(1000000000, 1000000000)", &[])), "takes");
    assert_eq!(npy_header(&[10, 20]).len() % 64, 0);
}

#[test]
fn layers_are_read_in_either_memory_order() {
    let (folder, bytes) = (Folder::new(), Vec::from_iter(0..24));
    for (fortran, strides) in [("False", [6, 2, 1]), ("True", [1, 4, 12])] {
        let path = folder.file("a.npy", npy("|u1", fortran, "(4, 3, 2)", &bytes));
        let offset =
            |at: ndarray::IxDyn| (0..3).map(|axis| at[axis] * strides[axis]).sum::<usize>();
        let whole = ArrayD::from_shape_fn(npy_shape(&path).unwrap(), |at| offset(at) as f64);
        for layers in [0..4, 1..3, 3..4, 2..2] {
            let read = read_npy_layers(&path, layers.clone()).unwrap();
            assert!(read.is_standard_layout());
            assert_eq!(read, whole.slice_axis(Axis(0), Slice::from(layers)));
        }
        assert_refused(read_npy_layers(&path, 3..5), "not within");
    }
}

#[test]
fn tables_are_read_as_people_save_them() {
    let expected = arr2(&[[1.5, 2.0], [-3.0, 4e3]]).into_dyn();
    for text in [
        "1.5,2\n-3,4e3",
        "\u{feff}1.5, 2\r\n-3, 4000\r\n\r\n",
        "1.5\t2\r-3\t4D3\r",
        "  1.5   2\n\n# note\n -3 \t 4e3\n",
        "Run 3\n;\nk1;k2\n1,5;2;\n-3;4000,0;\n;;\n",
        "\"a\",\"b\"\n\"1.5\",\"2\"\n\"-3\",\"4e3\"\n",
    ] {
        assert_eq!(array("a.CSV", text).unwrap(), expected, "{text:?}");
        let utf16 =
            "\u{feff}".encode_utf16().chain(text.trim_start_matches('\u{feff}').encode_utf16());
        let utf16: Vec<_> = utf16.flat_map(u16::to_le_bytes).collect();
        assert_eq!(array("a.txt", utf16).unwrap(), expected, "{text:?}");
    }
    assert_eq!(array("a.dat", "b\n1\n2\n").unwrap(), arr1(&[1.0, 2.0]).into_dyn());
    let ramp = arr2(&[[0.0, 1.0], [1.0, 2.0], [2.0, 3.0]]).into_dyn();
    assert_eq!(array("a.csv", "0,1\n1,2\n2,3").unwrap(), ramp);
    let marked = arr2(&[[0.0, 1.0], [1.0, 7.0], [2.0, 7.0]]).into_dyn();
    assert_eq!(array("a.csv", "0.0,1\n1,7\n2,7").unwrap(), marked);
}

#[test]
fn no_row_of_a_table_is_dropped_or_guessed_at() {
    for (text, words) in [
        ("1,oops\n3,4", "line 1, column 2"),
        ("1.5x\n3", "line 1, column 1"),
        ("about 1.5\n3", "line 1, column 1"),
        ("１．５\n3", "line 1, column 1"),
        ("NA,NA\n3,4", "line 1, column 1"),
        ("1,2\n#N/A,4\n5,6", "line 2, column 1"),
        ("1,,3\n4,5,6", "line 1, column 2"),
        ("1,2\n,\n3,4", "line 2 has 0 values"),
        ("1,2\n3", "line 2 has 1 values"),
        ("1,2\n3,4\ntotal,6", "line 3, column 1"),
        ("1,234;5\n6;7", "group thousands"),
        ("1,5;1.234", "decimal comma"),
        (",a,b\n0,1.5,2.5", "row labels"),
        ("0,1\n1.5,2.5", "may number the columns"),
        ("0,1,2\n5,5,5", "may number the columns"),
        ("0,1\n1e-12,1e-12", "may number the columns"),
        ("row,a\n0,5\n1,5\n2,5", "may number the rows"),
        ("\"a\"\n\"1\" 0.5\n\"2\" 0.7\n\"3\" 0.1", "may number the rows"),
        (",0\n0,1.5\n1,2.5", "row labels"),
        ("a,b,c\n5,6,\n7,8,", "line 2, column 3"),
        ("# array of shape 2 2 2\n1,2", "line 1 gives the shape"),
        (",\x0c,", "no row of numbers"),
        ("", "no row of numbers"),
    ] {
        assert_refused(array("a.csv", text), words);
    }
}

#[test]
fn a_png_gives_its_stored_levels_with_the_top_row_last() {
    use png::{BitDepth::*, ColorType::*};
    for (bytes, expected) in [
        (png(Grayscale, Eight, &[], &[1, 2, 3, 4]), [[3, 4], [1, 2]]),
        (png(Grayscale, Sixteen, &[], &[1, 0, 0, 2, 0, 3, 0, 4]), [[3, 4], [256, 2]]),
        (png(Grayscale, One, &[], &[0x80, 0x40]), [[0, 1], [1, 0]]),
        (png(Rgb, Eight, &[], &[1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4]), [[3, 4], [1, 2]]),
        (png(Indexed, Two, &[9, 9, 9, 5, 5, 5], &[0x10, 0x50]), [[5, 5], [9, 5]]),
        (png(Indexed, Eight, &[9, 0, 0, 5, 5, 5], &[0, 1, 1, 1]), [[1, 1], [0, 1]]),
    ] {
        assert_eq!(array("a.png", bytes).unwrap(), arr2(&expected).mapv(f64::from).into_dyn());
    }
    assert_refused(array("a.png", png(Rgb, Eight, &[], &Vec::from_iter(0..12))), "has a colour");
    assert_refused(array("a.png", png(GrayscaleAlpha, Eight, &[], &[7; 8])), "transparent");
}

#[test]
fn a_written_png_is_stretched_unless_it_holds_levels() {
    let (folder, field) = (Folder::new(), arr2(&[[-5.0, 20.2], [120.0, 310.0]]).into_dyn());
    let output = || folder.output("a.png", Content::Field { dimensions: 2 });
    for (output, expected) in [
        (output(), [[0.0, 5243.0], [26006.0, 65535.0]]),
        (output().with_grey_levels(200.0), [[0.0, 20.0], [120.0, 255.0]]),
    ] {
        output.write_field(field.view(), [0.0; 3], [1.0; 3]).unwrap();
        assert_eq!(read_array(output.path()).unwrap(), arr2(&expected).into_dyn());
    }
}

#[test]
fn the_first_page_of_a_tiff_stack_is_the_lowest() {
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = tiff::encoder::TiffEncoder::new(&mut bytes).unwrap();
    for page in [[1, 2], [3, 40_000]] {
        encoder.write_image::<tiff::encoder::colortype::Gray16>(1, 2, &page).unwrap();
    }
    let expected = arr3(&[[[2.0], [1.0]], [[40_000.0], [3.0]]]).into_dyn();
    assert_eq!(array("a.tif", bytes.get_ref()).unwrap(), expected);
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
