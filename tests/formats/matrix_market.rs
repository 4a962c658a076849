//! Matrix Market files.

use super::*;

fn market(text: &str) -> Result<Csr> {
    matrix("a.mtx", format!("%%MatrixMarket matrix {text}"))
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
