// The `address` build calls this in each basic block. Only the fuzzer has a use for that.
// NOLINTNEXTLINE(*-identifier-naming,*-reserved-identifier): GCC chose the name.
extern "C" [[gnu::weak, gnu::no_sanitize_coverage]] void __sanitizer_cov_trace_pc() {}
