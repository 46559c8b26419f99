// The work that reads strangers' files. It runs as `corral job`, in a process of its own with no
// database and none of the server's secrets.
//
// A request is one JSON object: `kind` (hash, fetch, quantize or store), `source`, `store` (the
// root of the artifacts), `artifact_id`, `quantization` (empty for a tokenizer alone) and, to
// fetch, `hub`. Each line out is one of {"log"}, {"progress", "detail"}, and last {"result"} or
// {"error", "may_pass"}. Every job is safe to repeat.
#pragma once

#include <ostream>
#include <string_view>

namespace corral::jobs {

void run_job(std::string_view request, std::ostream& out);

}  // namespace corral::jobs
