#include "fleet/runtime/kubernetes/pods.h"

#include "base/text.h"

namespace corral::runtime {
namespace {

Json part_at(const Json& object, const char* pointer) {
  return object.value(Json::json_pointer(pointer), Json());
}

std::string text_at(const Json& object, const char* pointer) {
  const Json found = part_at(object, pointer);
  return found.is_string() ? found.get<std::string>() : "";
}

void read_death(const Json& terminated, const std::string& log_query, PodState& state) {
  const std::string message = text_at(terminated, "/message");
  const std::vector<std::string> lines = split(trim(message), '\n');
  const std::string last = lines.empty() ? "" : lines.back();
  const Json event = parse_json_or_null(last);  // a job's last line holds its error
  const int code = terminated.value("exitCode", 0);
  const std::string death =
      concat("The pod's container ",
             text_at(terminated, "/reason") == "OOMKilled" ? "ran out of memory"
                                                           : concat("exited with code ", code),
             ". ");
  if (last.starts_with("corral: ") && code == 2) {
    state.failure = invalid(last.substr(8));
  } else if (event.contains("error")) {
    state.failure = unavailable(death + text_at(event, "/error"));
  } else {
    state.failure = unavailable(death + last);
    state.death = death;
    state.log_query = log_query;
  }
}

void read_container(const Json& status, PodState& state) {
  const std::string reason = text_at(status, "/state/waiting/reason");
  const std::string message = text_at(status, "/state/waiting/message");
  const std::string log_query = "?tailLines=2000&container=" + text_at(status, "/name");
  if (reason.find("Image") != reason.npos) {
    state.failure = unavailable(
        concat("The image ", text_at(status, "/image"), " cannot be pulled: ", message));
  } else if (const Json last = part_at(status, "/lastState/terminated");
             !reason.empty() && last.is_object()) {
    read_death(last, log_query + "&previous=true", state);
  } else if (const Json now = part_at(status, "/state/terminated");
             now.is_object() && now.value("exitCode", 0) != 0) {
    read_death(now, log_query, state);
  } else if (!message.empty()) {
    state.waiting = message;
  }
}

}  // namespace

PodState read_pod(const Json& pod) {
  const std::string phase = text_at(pod, "/status/phase");
  PodState state{.name = text_at(pod, "/metadata/name"),
                 .is_leaving = is_being_deleted(pod),
                 .has_ended = phase == "Succeeded" || phase == "Failed",
                 .waiting = text_at(pod, "/status/message")};
  for (const Json& condition : part_at(pod, "/status/conditions")) {
    if (text_at(condition, "/type") == "Ready" && text_at(condition, "/status") == "True") {
      state.ready_at = text_at(pod, "/status/podIP");
    } else if (text_at(condition, "/reason") == "Unschedulable") {
      state.is_unschedulable = true;
      state.waiting = text_at(condition, "/message");
    }
  }
  for (const char* list : {"/status/containerStatuses", "/status/initContainerStatuses"}) {
    for (const Json& status : part_at(pod, list)) read_container(status, state);
  }
  return state;
}

std::string complaint_of(const Json& owner) {
  std::string complaint;
  for (const Json& condition : part_at(owner, "/status/conditions")) {
    const std::string type = text_at(condition, "/type");
    const bool holds = text_at(condition, "/status") == "True";
    if (holds ? type == "ReplicaFailure" || type == "Failed" : type == "Ready")
      complaint = text_at(condition, "/message");
  }
  return complaint;
}

bool is_being_deleted(const Json& object) {
  return !part_at(object, "/metadata/deletionTimestamp").is_null();
}

}  // namespace corral::runtime
