// Linked into every program of a sanitized build. Jobs and workers get none of the server's
// environment, and nobody reads their output, so the options are compiled in and reports are files.
#define CORRAL_LOG_PATH "log_path='" CORRAL_REPORTS "/report'"

extern "C" {

const char* __asan_default_options() { return CORRAL_LOG_PATH ":handle_abort=1"; }
const char* __ubsan_default_options() { return CORRAL_LOG_PATH ":print_stacktrace=1"; }
const char* __tsan_default_options() { return CORRAL_LOG_PATH ":second_deadlock_stack=1"; }
}
