//! NumPy's and SciPy's files, and raw volumes.

use std::io::{Cursor, Write};

use ndarray::{Axis, Slice, arr1};
use poisson_solve::io::{is_array_file, npy_header, npy_shape, read_npy_layers};

use super::*;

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
        ("|b1", &[255], 1.0),
    ] {
        let read = array("a.npy", npy(descr, "False", "(1,)", bytes)).unwrap();
        assert_eq!(read, arr1(&[value]).into_dyn());
    }
    assert_refused(array("a.npy", npy("<c8", "False", "(1,)", &[0; 8])), "complex");
    assert_refused(array("a.npy", npy("<f8", "False", "(100000000, 100000000)", &[])), "takes");
    assert_eq!(npy_header(&[10, 20]).len() % 16, 0);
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
fn a_header_that_would_stall_or_overflow_its_parser_is_refused() {
    for shape in [&"(".repeat(5000), "(99999999999, 99999999999)", "(0xfffffffff, 0xfffffffff)"] {
        assert_refused(array("a.npy", npy("<f8", "False", shape, &[])), "array of numbers");
    }
    assert_refused(array("a.npy", npy("|O", "False", "()", &[0; 8])), "Python objects");
}

#[test]
fn diagonals_blocks_and_dense_arrays_give_the_matrix_without_their_zeros() {
    for name in ["dia.npz", "bsr.npz", "coo.npz", "dense.npy", "several.npz:A"] {
        let matrix = read_matrix(&sample(name)).unwrap();
        assert_eq!((matrix.nnz(), dense(matrix)), (9, sample_matrix()), "{name}");
    }
    assert_refused(read_matrix(&sample("one.npz")), "a matrix has two axes");
    let flat = npz("bsr", [("indptr", &[0, 1]), ("indices", &[0]), ("data", &[1])]);
    assert_refused(matrix("a.npz", flat), "not a list of blocks");
}

#[test]
fn a_field_is_an_archives_only_array_or_the_one_named() {
    for name in ["one.npz", "several.npz:k"] {
        assert!(is_array_file(&sample(name)));
        assert_eq!(read_array(&sample(name)).unwrap(), sample_stack(), "{name}");
    }
    assert_refused(read_array(&sample("several.npz")), r#"the arrays "k", "A"; choose one"#);
    assert_refused(read_array(&sample("several.npz:u")), "choose one");
    assert_refused(read_array(&sample("dia.npz")), "holds a sparse matrix");
    assert_refused(read_array(&sample("dense.npy:k")), "remove `:k`");
}

#[test]
fn a_raw_volume_has_the_shape_and_type_after_its_name() {
    let folder = Folder::new();
    let bytes: Vec<u8> = sample_stack().iter().flat_map(|&at| (at as u16).to_be_bytes()).collect();
    for name in ["rock.raw", "rock.bin", "rock.dat", "rock"] {
        folder.file(name, &bytes);
        let path = folder.path(&format!("{name}:20x18x3:u16be"));
        assert!(is_array_file(&path));
        assert_eq!(read_array(&path).unwrap(), sample_stack());
    }
    let read = |name| read_array(&folder.path(name));
    assert_eq!(read("rock.raw:20x18x3:uint16").unwrap(), sample_stack() * 256.0);
    assert_refused(read("rock.raw:20x18x3:u8"), "take 1080 bytes, but the file has 2160");
    for name in ["rock.raw", "rock.raw:20x18x3", "rock.raw:20x18x3:u12", "rock.bin"] {
        assert_refused(read(name), "shape and type");
    }
    assert!(!is_array_file("sin(x".as_ref()) && !is_array_file("y*0.00000".as_ref()));
}

#[cfg(unix)]
#[test]
fn a_colon_may_be_part_of_a_name() {
    assert_eq!(array("a.csv:12:30.csv", "1\n2").unwrap(), arr1(&[1.0, 2.0]).into_dyn());
}
