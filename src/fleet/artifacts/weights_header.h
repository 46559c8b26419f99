// Reads the header of a safetensors file where it lives, without the tensors.
#pragma once

#include "fleet/artifacts/hub.h"

namespace corral::artifacts {

// Null if the file does not start with one; the job that opens it then names the fault.
net::Task<Json> read_weights_header(Hub& hub, const Source& source, const SourceFile& file);

}  // namespace corral::artifacts
