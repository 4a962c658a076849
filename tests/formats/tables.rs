//! Text tables: of cells, of points with values, and of entries.

use ndarray::arr1;

use super::*;

#[test]
fn tables_are_read_as_people_save_them() {
    let expected = arr2(&[[1.5, 2.0], [-3.0, 4e3]]).into_dyn();
    for text in [
        "1.5,2\n-3,4e3",
        "\"k, left\",\"k, \"\"right\"\"\"\n\"1,5\",2\n-3,4000",
        ",0,1\n0,1.5,2\n1,-3,4e3",
        "\t0\t1\n0\t1.5\t2\n1\t-3\t4e3",
        "Run 3\n\n;0;1\n0;1,5;2\n1;-3;4e3",
        ",a,b\nlow,1.5,2\nhigh,-3,4e3",
        "\"\",\"V1\",\"V2\"\n\"1\",1.5,2\n\"2\",-3,4000",
        "\"a\" \"b c\"\n\"1\" 1.5 2\n\"2\" -3 4000",
        "V1 V2\n1 1.5 2\n2 -3 4000",
        "\"1\" 1.5 2\n\"2\" -3 4000",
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
    let late_comma = arr2(&[[7.0, 5.0], [1.5, 2.0]]).into_dyn();
    assert_eq!(array("a.csv", "7;5\n1,5;2").unwrap(), late_comma);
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
        ("0,1\n1.5,2.5", "may number the columns"),
        ("0,1,2\n5,5,5", "may number the columns"),
        ("0,1\n1e-12,1e-12", "may number the columns"),
        ("row,a\n0,5\n1,5\n2,5", "may number the rows"),
        ("V W\n1 5 8\n2 7 3", "may number the rows"),
        (",Title\n1.5,2.5", "row labels"),
        (",0.1,0.2\n0,1.5,2.5", "row labels"),
        (",0,1\n0,,5\n1,6,7", "line 2, column 2"),
        (",0,1\n0,5,\n1,6,", "line 2, column 3"),
        (",a\n1,5\n7,5", "does not count on"),
        (",a\n0,5\nmean,5", "does not count on"),
        ("\"1,234\",5", "group thousands"),
        ("ncols 3\nnrows 1\n5 6 7", "Esri grid"),
        ("%%MatrixMarket matrix array real general\n1 1\n5", "end its name in .mtx"),
        ("a,b,c\n5,6,\n7,8,", "line 2, column 3"),
        ("# array of shape 2 2 2\n1,2", "line 1 gives the shape"),
        (",\x0c,", "no row of numbers"),
        ("a\n\u{feff}\"\"", "no row of numbers"),
        ("", "no row of numbers"),
    ] {
        assert_refused(array("a.csv", text), words);
    }
}

/// A header, and a row for each cell of 3 x 2, with y fastest and falling.
fn long(header: &str, row: impl Fn(usize, f64, f64, f64) -> String) -> String {
    let cells = (0..6).map(|at| (at, at / 2, 1 - at % 2));
    let rows = cells
        .map(|(at, x, y)| row(at, 1.25 + 0.5 * x as f64, 2.0 * y as f64, (10 * y + x + 5) as f64));
    format!("{header}\n{}", rows.collect::<Vec<_>>().join("\n"))
}

#[test]
fn a_long_table_is_the_field_that_it_lists() {
    let values = arr2(&[[5.0, 6.0, 7.0], [15.0, 16.0, 17.0]]).into_dyn();
    let expected =
        FieldFile { values, spacing: Some(vec![0.5, 2.0]), origin: Some(vec![1.0, -1.0]) };
    let plain = |header| long(header, |_, x, y, k| format!("{x},{y},{k}"));
    for text in [
        plain("x,y,k"),
        plain("x,y,z"),
        plain("# x y k"),
        plain("X (m),Y (m),\"k, mD\""),
        plain("x,y,k\n(m),(m),(mD)"),
        plain("x,y,k\nm,m,mD"),
        long("k;y;x", |_, x, y, k| format!("{k};{y};{x}").replace('.', ",")),
        long(",x,y,k", |at, x, y, k| format!("{at},{x},{y},{k}")),
        long("% x   y   z   k (W/m)", |_, x, y, k| format!("{x} {y} 0 {k}\n")),
    ] {
        assert_eq!(field("a.csv", &text).unwrap(), expected, "{text}");
    }
    assert_eq!(array("a.csv", plain("x,y,k")).unwrap(), expected.values);
    assert_eq!(array("a.csv", plain("x,y,z")).unwrap().shape(), [6, 3]);

    let folder = Folder::new();
    let two = folder.file("a.csv", long("x,y,phi,k", |_, x, y, k| format!("{x},{y},0.2,{k}")));
    assert_refused(read_field(&two), "choose the one of values");
    assert_eq!(read_field(&folder.path("a.csv:k")).unwrap(), expected);

    assert_refused(
        field("a.csv", plain("x,y,k").replace("\n2.25,0,7", "")),
        "5 rows do not list each",
    );
    assert_refused(
        field("a.csv", plain("x,y,k").replace("2.25,0", "2.25,2")),
        "6 rows do not list each",
    );
    assert_refused(field("a.csv", plain("x,y,k").replace("2.25", "2.5")), "not evenly spaced");
    for header in ["", "i,j,value"] {
        assert_refused(field("a.csv", plain(header)), "look like coordinates");
    }
    assert_eq!(field("a.csv", plain("# array of shape 6 3")).unwrap().values.shape(), [6, 3]);
}

#[test]
fn only_a_chosen_column_must_hold_numbers() {
    let column = |text: &str| {
        let folder = Folder::new();
        folder.file("wells.csv", text);
        read_array(&folder.path("wells.csv:rate"))
    };
    for text in [
        "well,rate,note\nA-1,1.5,\n\"B, deep\",-2,checked",
        "Field 7\nWELL;RATE\n-;m3/day\nA;1,5\nB;-2\n;\n",
        "rate table\nwell rate\nA 1.5\nB -2",
        "depth,rate\n,1.5\nn/a,-2",
        "\"rate\" \"depth\"\n\"1\" 1.5 7\n\"2\" -2 8",
    ] {
        assert_eq!(column(text).unwrap(), arr1(&[1.5, -2.0]).into_dyn(), "{text:?}");
    }
    for (text, cause) in [
        ("well,rate\nA,1.5\nB,\nC,2", "line 3, column 2"),
        ("well,rate\nA,\nB,2", "line 2, column 2"),
        ("well rate depth\nA 1.5 7\nB 8", "line 3 has 2 cells"),
        ("well,rate\nA,1.5\nB,deep,2", "line 3 has 3 cells"),
    ] {
        assert_refused(column(text), cause);
    }
}

#[test]
fn a_long_table_may_have_one_axis_or_three_and_few_digits() {
    let rows = sample_stack()
        .indexed_iter()
        .map(|(at, k)| format!("{:.3},{},{},{k}\n", (at[2] as f64 + 0.5) / 21.0, at[1], 4 * at[0]))
        .collect::<String>();
    let read = field("a.csv", format!("x,y,z,k\n{rows}")).unwrap();
    assert_eq!((read.values, &read.spacing.unwrap()[1..]), (sample_stack(), &[1.0, 4.0][..]));
    assert_eq!(field("a.csv", "x,k\n2,7\n1,5").unwrap(), arr1(&[5.0, 7.0]).into_dyn().into());
}

#[test]
fn a_matrix_is_a_table_of_triplets_or_of_all_its_entries() {
    let entries = |base, separator| -> String {
        let matrix = sample_matrix();
        let kept = matrix.indexed_iter().filter(|entry| *entry.1 != 0.0);
        kept.map(|(at, value)| {
            format!("{} {} {value}\n", at[0] + base, at[1] + base).replace(' ', separator)
        })
        .collect()
    };
    for text in [
        entries(0, " "),
        entries(1, "\t"),
        format!("row,col,value\n{}", entries(0, ",")),
        format!("4 4 9\n{}", entries(0, " ")),
        format!("4 4 9\n{}", entries(1, " ")),
        format!("{}4.0e+00 4.0e+00 0", entries(1, " ")),
        "4 -1 0 0\n-2 5 -3 0\n0 0 6 -1.5\n0.5 0 0 7".into(),
    ] {
        assert_eq!(dense(matrix("a.txt", &text).unwrap()), sample_matrix(), "{text}");
    }
    let reordered = dense(matrix("a.csv", "value,col,row\n5,0,0\n7,0,1").unwrap());
    assert_eq!(reordered, arr2(&[[5.0, 0.0], [7.0, 0.0]]).into_dyn());
    for (text, words) in [
        ("1 1 2\n1.5 2 2", "does not start with two indices"),
        ("1 1 2\n1 2 1\n2 2 2", "or a 3 x 3 matrix"),
        ("2 2 1\n1 1 5", "may be an entry or give the sizes"),
        ("1 1 nan", "NaN"),
        ("1 1e30 1", "past the limit"),
        ("1 2\n3 4\n5 6", "3 rows of 2"),
    ] {
        assert_refused(matrix("a.txt", text), words);
    }
}
