fn main() -> std::process::ExitCode {
    graphdef_tools::main::<graphdef_tools::tools::Graph2Onnx>()
}
