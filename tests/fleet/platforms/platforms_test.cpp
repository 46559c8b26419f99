#include "base/text.h"
#include "fleet/fake/submissions.h"
#include "fleet/platforms/platform.h"
#include "support/support.h"

namespace corral::platforms {
namespace {

Weights on(const char* platform, const char* quantization, int gpus = 0) {
  Weights weights = test::weights_named("ash");
  weights.platform = platform;
  weights.quantization = quantization;
  weights.artifact_id = "ID";
  if (gpus > 0) weights.model.gpus["card"] = gpus;
  return weights;
}

// In a cluster, a worker outlives the server that named it.
TEST(Platforms, WorkersKeepTheirNames) {
  EXPECT_EQ(worker_id(on("native", "int8")), "native-cpu-ID");
  EXPECT_EQ(worker_id(on("native", "fp8", 1)), "native-cuda-fp8-ID");
  EXPECT_EQ(worker_id(on("vllm", "none", 1)), "vllm-ID");
  EXPECT_EQ(worker_id(on("vllm", "fp8", 1)), "vllm-fp8-ID");
  EXPECT_EQ(worker_id(on("llama-server", "q4_k_m")), "llama-server-ID");
}

TEST(Platforms, EachOtherProgramGetsItsSettingsFromItsName) {
  Settings settings = default_settings();
  EXPECT_EQ(settings.platforms.size(), all_platforms().size() - 1);
  EXPECT_EQ(settings.platforms.at("llama-server").program, "llama-server");
  apply_assignment(settings, "kubernetes.llama_server_image=mine:1");
  apply_assignment(settings, "platforms.llama_server_arguments=--mlock");
  EXPECT_EQ(settings.platforms.at("llama-server").image, "mine:1");
  const auto command_of = [&](const Weights& weights) {
    return join(launch_of(weights, settings, {}, "/m", "::1", 80).arguments, " ");
  };
  EXPECT_TRUE(command_of(on("llama-server", "gguf")).ends_with("--mlock --host ::1 --port 80"));
  EXPECT_EQ(command_of(on("vllm", "none")).find("--mlock"), std::string::npos);
}

TEST(Host, AClusterIsNotJudgedByTheServersOwnMachine) {
  Settings settings;
  settings.kubernetes.replicas = 3;
  EXPECT_EQ(describe_host(settings, {}).replicas, 1);
  EXPECT_LT(describe_host(settings, {}).memory_bytes, kUnknownMemory);
  settings.workers.runtime = "kubernetes";
  const Host cluster = describe_host(settings, {Gpu{}});
  EXPECT_EQ(std::tuple(cluster.replicas, cluster.threads, cluster.memory_bytes, cluster.has_gpus()),
            std::tuple(3, 4, kUnknownMemory, false));
}

TEST(Docs, ListEveryPlatform) {
  const std::string api = read_file(test::source_dir() / "docs/openapi.json");
  for (const std::string& name : platform_choices())
    EXPECT_NE(api.find('"' + name + '"'), std::string::npos) << name;
}

}  // namespace
}  // namespace corral::platforms
