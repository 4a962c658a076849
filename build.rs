//! Finds out whether this compiler has the algebraic float operations.

use std::env;
use std::io::Write;
use std::process::{Command, Stdio};

const USES_THEM: &str = "pub fn add(a: f64, b: f64) -> f64 { a.algebraic_add(b) }";
const OPENS_THE_GATE: &str = "#![feature(float_algebraic)]";

fn compiles(source: &str) -> std::io::Result<bool> {
    let variable = |name| env::var_os(name).expect("cargo sets this for build scripts");
    let mut rustc = Command::new(variable("RUSTC"))
        .args(["-", "--crate-type=lib", "--emit=metadata", "--out-dir"])
        .arg(variable("OUT_DIR"))
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut input = rustc.stdin.take().expect("standard input is piped");
    input.write_all(source.as_bytes())?;
    drop(input);
    Ok(rustc.wait()?.success())
}

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=RUSTC_BOOTSTRAP");
    println!("cargo::rustc-check-cfg=cfg(algebraic, algebraic_gate)");
    if compiles(USES_THEM)? {
        println!("cargo::rustc-cfg=algebraic");
    } else if compiles(&format!("{OPENS_THE_GATE} {USES_THEM}"))? {
        println!("cargo::rustc-cfg=algebraic");
        println!("cargo::rustc-cfg=algebraic_gate");
    }
    Ok(())
}
