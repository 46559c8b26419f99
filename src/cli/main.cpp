#include "cli/command.h"

int main(int argc, char** argv) { return corral::cli::dispatch({}, argc, argv); }
