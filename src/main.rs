fn main() -> std::process::ExitCode {
    lbc::main()
}
