#include "cli/command.h"
#include "cli/rate_command.h"

int main(int argc, char** argv) {
  return corral::cli::dispatch({corral::cli::rate_command()}, argc, argv);
}
