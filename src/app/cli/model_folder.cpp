#include "app/cli/model_folder.h"

#include <iostream>

#include "base/text.h"
#include "fleet/artifacts/download.h"
#include "fleet/artifacts/folder_store.h"
#include "fleet/artifacts/origin.h"
#include "inference/checkpoint/inspect.h"

namespace corral::cli {
namespace {

net::Task<> download_to_cache(artifacts::Hub& hub, const Source& source, fs::path& folder) {
  folder = artifacts::user_cache_folder() / "corral" / artifacts::artifact_id(source, "source");
  fs::create_directories(folder);
  File lock(folder / ".lock", File::Mode::kAppend);
  while (!lock.try_lock()) co_await net::sleep(0.2);
  std::cerr << "Using " << human_bytes(source.bytes()) << " of " << source.location << " in "
            << folder.string() << '\n';
  co_await artifacts::download(hub, source, folder, artifacts::hub_cache(),
                               [](std::uint64_t, const SourceFile&) {});
}

net::Task<> fetch_into_cache(net::Executor executor, RepoName name, fs::path& folder) {
  net::Client client(executor);
  artifacts::Hub hub(client, {artifacts::hub_endpoint(), artifacts::operator_hub_token()});
  const artifacts::Inspection found =
      co_await artifacts::inspect(hub, name, artifacts::Wanted::kModel);
  if (found.base_name) {
    throw invalid(name.repo +
                  " is a LoRA adapter: submit it to a server, or merge its folder with " +
                  "`corral quantize BASE DIR --lora FOLDER`.");
  }
  checkpoint::summarize(found.config, found.weight_bytes);  // refuses before the weights move

  co_await download_to_cache(hub, found.source, folder);
}

}  // namespace

fs::path model_folder(const std::string& name) {
  if (fs::is_directory(name)) return name;
  if (name.starts_with('/') || name.starts_with('.') || fs::exists(name)) {
    throw invalid("There is no folder " + name + ".");
  }
  fs::path folder;
  net::run([&](net::Executor executor) {
    return fetch_into_cache(std::move(executor), parse_repo_name(name, "The model"), folder);
  });
  return folder;
}

fs::path cached_download(const Source& source) {
  fs::path folder;
  net::run([&](net::Executor executor) -> net::Task<> {
    net::Client client(executor);
    artifacts::Hub hub(client, {artifacts::hub_endpoint(), artifacts::operator_hub_token()});
    co_await download_to_cache(hub, source, folder);
  });
  return folder;
}

checkpoint::LoadOptions load_options(const Arguments& arguments, checkpoint::Device device) {
  checkpoint::LoadOptions options{.device = device};
  options.threads = static_cast<int>(arguments.integer("--threads", 1, 1024).value_or(0));
  if (arguments.has("--quantization")) {
    options.quantization = checkpoint::parse_quantization(arguments.text("--quantization"), device);
  }
  return options;
}

}  // namespace corral::cli
