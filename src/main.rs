fn main() -> std::process::ExitCode {
    evoherd::cli::main()
}
