#include "cli/command.h"
#include "cli/quantize_command.h"
#include "cli/rate_command.h"
#include "cli/worker_command.h"

int main(int argc, char** argv) {
  using namespace corral::cli;
  return dispatch({quantize_command(), rate_command(), worker_command()}, argc, argv);
}
