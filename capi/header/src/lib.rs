//! The header is what the source generates, and the Fortran module has all that is in it.
#![cfg(test)]

use std::fs;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn generated() -> String {
    let config = cbindgen::Config::from_file(format!("{FOLDER}/header/cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config);
    let mut text = Vec::new();
    builder.with_src(format!("{FOLDER}/src/lib.rs")).generate().unwrap().write(&mut text);
    String::from_utf8(text).unwrap()
}

#[test]
fn the_header_is_current() {
    let path = format!("{FOLDER}/include/poisson_solve.h");
    if std::env::var_os("UPDATE_HEADER").is_some() {
        fs::write(&path, generated()).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == generated(), "run this with UPDATE_HEADER=1");
}

#[test]
fn the_fortran_module_has_each_constant_and_function() {
    let module = fs::read_to_string(format!("{FOLDER}/fortran/poisson_solve.f90")).unwrap();
    let (module, header, mut count) = (module.replace('\n', ","), generated(), 0);
    for line in header.lines().filter(|line| !line.starts_with("//")) {
        let constant = line.strip_prefix("#define ").and_then(|rest| rest.split_once(' '));
        let function = line.split_once('(').and_then(|parts| parts.0.rsplit([' ', '*']).next());
        let wanted = match (constant, function) {
            (Some((name, value)), _) => format!("{name} = {value},"),
            (_, Some(name)) if name.starts_with("poisson_") => format!("function {name}("),
            _ => continue,
        };
        assert!(module.contains(&wanted), "the module lacks `{wanted}`");
        count += 1;
    }
    assert!(count > 60, "only {count} names were found in the header");
}
