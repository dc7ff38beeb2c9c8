#!/usr/bin/env bats
# A program that uses regex and syn, whose sources come from Debian's packages.

load real

@test "cargo: regex and syn" {
  need cargo
  note "$(cargo --version)"
  cargo init --quiet --vcs none --name probe
  printf 'regex = "1"\nsyn = { version = "*", features = ["full"] }\n' >>Cargo.toml
  cat >src/main.rs <<'RUST'
fn main() {
    assert!(regex::Regex::new("a+").unwrap().is_match("baa") && syn::parse_file("fn f() {}").is_ok());
}
RUST
  local build=(cargo build --offline -j4 --config 'source.crates-io.replace-with="debian"'
    --config 'source.debian.directory="/usr/share/cargo/registry"')
  dies_unguarded 250M "${build[@]}"
  rm -r target
  passes_guarded 250M "${build[@]}"
  target/debug/probe
}
