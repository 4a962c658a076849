//! The files that earlier releases wrote, which `tests/stored/README.md` describes.

use super::*;

#[test]
fn what_b3a3e0c_wrote_is_read_whole() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/b3a3e0c");
    let read = |name| read_field(&folder.join(name)).unwrap().values;
    let flat = |name| Vec::from_iter(read(name));
    let (plane, rhs, solution) = (read("plane.npy"), flat("b.npy"), flat("box.npy"));
    assert_eq!((read("box.npy").shape(), plane.shape()), (&[3, 4, 5][..], &[4, 6][..]));
    assert_eq!(read("box.csv"), read("box.npy"));
    assert_eq!((&flat("box.mtx"), &flat("b.mtx")), (&solution, &rhs));
    assert_eq!(read("plane.csv"), plane);

    let (black, white) =
        (plane.fold(f64::MAX, |a, &b| a.min(b)), plane.fold(f64::MIN, |a, &b| a.max(b)));
    assert_eq!(
        read("plane.png"),
        plane.mapv(|at| ((at - black) / (white - black) * 65535.0).round())
    );

    let matrix = read_matrix(&folder.join("A.npz")).unwrap();
    assert!(matrix == read_matrix(&folder.join("A.mtx.gz")).unwrap());
    let mut residual = rhs.clone();
    matrix.entries().for_each(|(row, column, value)| residual[row] -= value * solution[column]);
    let norm = |values: &[f64]| values.iter().map(|value| value * value).sum::<f64>().sqrt();
    assert!(rhs.len() == matrix.nrows() && norm(&residual) < 1e-7 * norm(&rhs));
}
