fn main() -> std::process::ExitCode {
    icefront::cli::main()
}
