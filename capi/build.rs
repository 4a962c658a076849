//! Gives the shared library the name that CMake installs it under.

fn main() {
    let version = concat!(env!("CARGO_PKG_VERSION_MAJOR"), ".", env!("CARGO_PKG_VERSION_MINOR"));
    let flag = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("macos") => format!("-install_name,@rpath/libpoisson_solve.{version}.dylib"),
        _ => format!("-soname,libpoisson_solve.so.{version}"),
    };
    println!("cargo::rustc-cdylib-link-arg=-Wl,{flag}");
    println!("cargo::rerun-if-changed=build.rs");
}
