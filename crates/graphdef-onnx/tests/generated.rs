//! Derives `src/generated.rs` from `proto/onnx`, and fails if the checked-in file differs.
//! `make regen` rewrites it.

use std::fs;
use std::path::Path;

#[test]
fn generated_types_match_the_schema() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut file =
        protox::compile(["onnx/onnx.proto"], [package.join("../../proto")]).unwrap().file.remove(0);
    file.source_code_info = None;
    let module = prost_build::Module::from_protobuf_package_name("onnx");
    let code = &prost_build::Config::new().generate(vec![(module.clone(), file)]).unwrap()[&module];
    let path = package.join("src/generated.rs");
    if std::env::var_os("REGEN").is_some() {
        fs::write(&path, code).unwrap();
    }
    assert!(fs::read_to_string(&path).unwrap() == *code, "generated.rs is stale: run `make regen`");
}
