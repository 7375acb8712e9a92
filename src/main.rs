//! The `icefront` binary.

/// Replaces the system's allocator, in which a request's dozens of small allocations took an eighth
/// of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    icefront::cli::main()
}
