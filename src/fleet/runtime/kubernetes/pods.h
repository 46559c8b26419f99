// What a pod's status means.
#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "base/json.h"

namespace corral::runtime {

struct PodState {
  std::string name;
  bool is_leaving = false;
  bool has_ended = false;
  bool is_unschedulable = false;
  std::string ready_at;          // its address, if it is ready
  std::string waiting;           // why it has not started, where Kubernetes says
  std::optional<Error> failure;  // its image cannot be pulled, or a container has died
  // Of a container that died with no error in Corral's own form: how it ended, and the query that
  // selects its log. Kubernetes keeps only that log's last lines in the status.
  std::string death;
  std::string log_query;
};

PodState read_pod(const Json& pod);

// Why a Deployment, Job or InferenceService has no pod, such as a quota; empty if it does not say.
std::string complaint_of(const Json& owner);

bool is_being_deleted(const Json& object);

}  // namespace corral::runtime
