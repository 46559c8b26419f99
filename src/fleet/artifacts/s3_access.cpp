#include "fleet/artifacts/s3_access.h"

#include <aws/auth/credentials.h>
#include <aws/common/string.h>
#include <aws/common/uri.h>
#include <aws/io/channel_bootstrap.h>
#include <aws/io/event_loop.h>
#include <aws/io/tls_channel_handler.h>
#include <aws/sdkutils/aws_profile.h>

#include <boost/scope/scope_exit.hpp>
#include <future>
#include <pugixml.hpp>

#include "base/clock.h"
#include "base/files.h"
#include "base/net/url.h"
#include "base/system.h"
#include "base/text.h"

namespace corral::artifacts {
namespace {

aws_allocator* const kHeap = aws_default_allocator();
constexpr std::int64_t kRenewEveryS = 120;  // so that a change of role shows

template <typename T, typename Release>
std::unique_ptr<T, Release> owned(T* object, Release release) {
  return {object, release};
}

auto aws_text(const std::string& text) {
  return owned(aws_string_new_from_c_str(kHeap, text.c_str()), aws_string_destroy);
}

aws_byte_cursor cursor_of(const std::string& text) {
  return aws_byte_cursor_from_c_str(text.c_str());
}

std::string string_of(aws_byte_cursor text) { return {text.ptr, text.ptr + text.len}; }

// A value of the chosen profile, from the credentials file or else the config file.
std::optional<std::string> profile_value(const char* name) {
  for (const auto& [variable, file, kind] :
       {std::tuple("AWS_SHARED_CREDENTIALS_FILE", "credentials", AWS_PST_CREDENTIALS),
        std::tuple("AWS_CONFIG_FILE", "config", AWS_PST_CONFIG)}) {
    const auto path = aws_text(env(variable).value_or(env("HOME").value_or("") + "/.aws/" + file));
    const auto profiles = owned(aws_profile_collection_new_from_file(kHeap, path.get(), kind),
                                aws_profile_collection_release);
    if (!profiles) continue;
    const aws_profile* profile = aws_profile_collection_get_profile(
        profiles.get(), aws_text(env("AWS_PROFILE").value_or("default")).get());
    if (profile == nullptr) continue;
    if (const auto* property = aws_profile_get_property(profile, aws_text(name).get()))
      return aws_string_c_str(aws_profile_property_get_value(property));
  }
  return std::nullopt;
}

std::string first_given(std::initializer_list<std::optional<std::string>> choices) {
  for (const auto& choice : choices) {
    if (choice && !choice->empty()) return *choice;
  }
  return "";
}

Error no_credentials(const std::string& cause) {
  return unavailable("Could not get temporary S3 credentials: " + cause +
                     (cause.ends_with('.') ? "" : "."));
}

template <typename T>
T* checked(T* made) {
  if (made == nullptr) throw no_credentials(aws_error_str(aws_last_error()));
  return made;
}

// The library's own thread and resolver, which last as long as the process.
aws_client_bootstrap* aws_bootstrap() {
  static aws_client_bootstrap* const kBootstrap = [] {
    aws_auth_library_init(kHeap);
    aws_event_loop_group* loop = checked(aws_event_loop_group_new_default(kHeap, 1, nullptr));
    const aws_host_resolver_default_options names{.max_entries = 4, .el_group = loop};
    const aws_client_bootstrap_options options{
        loop, checked(aws_host_resolver_new_default(kHeap, &names))};
    return checked(aws_client_bootstrap_new(kHeap, &options));
  }();
  return kBootstrap;
}

auto aws_tls() {
  aws_tls_ctx_options options{};
  aws_tls_ctx_options_init_default_client(&options, kHeap);
  const boost::scope::scope_exit clean_up([&] { aws_tls_ctx_options_clean_up(&options); });
  if (const auto& bundle = net::certificate_bundle())
    aws_tls_ctx_options_override_default_trust_store_from_path(&options, nullptr, bundle->c_str());
  return owned(checked(aws_tls_client_ctx_new(kHeap, &options)), aws_tls_ctx_release);
}

// Not the library's default chain, which would ask the metadata service without being told to.
aws_credentials_provider* new_role_provider(const S3Options& s3) {
  aws_client_bootstrap* const bootstrap = aws_bootstrap();
  if (!s3.metadata_url.empty()) {
    const aws_credentials_provider_imds_options options{
        .bootstrap = bootstrap,
        .ec2_metadata_v1_disabled = true,
        .imds_endpoint = cursor_of(s3.metadata_url)};
    return aws_credentials_provider_new_imds(kHeap, &options);
  }
  const auto tls = aws_tls();
  const aws_byte_cursor text = cursor_of(s3.container_url);
  aws_uri url{};
  if (aws_uri_init_parse(&url, kHeap, &text) != 0) throw no_credentials("the URI is malformed");
  const boost::scope::scope_exit clean_up([&] { aws_uri_clean_up(&url); });
  const aws_credentials_provider_ecs_options options{
      .bootstrap = bootstrap,
      .host = url.host_name,
      .path_and_query = url.path_and_query,
      .auth_token_file_path = cursor_of(s3.container_token_file),
      .tls_ctx = s3.container_url.starts_with("https:") ? tls.get() : nullptr,
      .port = url.port};
  return aws_credentials_provider_new_ecs(kHeap, &options);
}

// Runs on any thread, perhaps after the caller has been cancelled, so it owns the promise.
void on_credentials(aws_credentials* found, int error, void* promise) {
  const std::unique_ptr<std::promise<S3Credentials>> answer(
      static_cast<std::promise<S3Credentials>*>(promise));
  if (found == nullptr)
    return answer->set_exception(std::make_exception_ptr(no_credentials(aws_error_str(error))));
  // At the latest, five minutes before they expire.
  const std::uint64_t renew_s =
      std::min<std::uint64_t>(now_ms() / 1000 + kRenewEveryS,
                              aws_credentials_get_expiration_timepoint_seconds(found) - 300);
  answer->set_value({string_of(aws_credentials_get_access_key_id(found)),
                     string_of(aws_credentials_get_secret_access_key(found)),
                     string_of(aws_credentials_get_session_token(found)),
                     1000 * static_cast<std::int64_t>(renew_s)});
}

// Blocks on files. The library's caching provider is no use: it hangs if a token file is missing.
std::future<S3Credentials> request_credentials(const S3Options& s3) {
  const auto provider = owned(checked(new_role_provider(s3)), aws_credentials_provider_release);
  auto* promise = new std::promise<S3Credentials>;
  std::future<S3Credentials> answer = promise->get_future();
  if (aws_credentials_provider_get_credentials(provider.get(), on_credentials, promise) != 0)
    on_credentials(nullptr, aws_last_error(), promise);
  return answer;
}

// The library's provider takes no address but a host's port 443, and hides why STS refuses.
net::Task<S3Credentials> assume_role(net::Client& client, const S3Options& s3, double timeout_s) {
  net::Call call{.method = "POST", .url = s3.sts_url, .timeout_s = timeout_s};
  call.headers["Content-Type"] = "application/x-www-form-urlencoded";
  std::string token;
  net::Reply reply;
  try {
    // The kubelet replaces it before it expires.
    token = trim(co_await net::blocking([&] { return read_file(s3.web_identity_token_file); }));
    call.body = concat("Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleSessionName=corral",
                       "&RoleArn=", net::url_encode(s3.role_arn),
                       "&WebIdentityToken=", net::url_encode(token));
    reply = co_await client.send(call);
  } catch (const Error& error) {
    throw no_credentials(error.what());
  }
  pugi::xml_document answer;
  answer.load_buffer(reply.body.data(), reply.body.size());
  const auto text = [&](const std::string& path) -> std::string {
    return answer.select_node(("//" + path).c_str()).node().child_value();
  };
  // They last an hour.
  const S3Credentials found{text("Credentials/AccessKeyId"), text("Credentials/SecretAccessKey"),
                            text("Credentials/SessionToken"), now_ms() + 1000 * kRenewEveryS};
  if (reply.ok() && !found.access_key.empty()) co_return found;
  throw no_credentials(concat("STS answered ", reply.status, " for the role ", s3.role_arn, ". ",
                              printable_line(replaced(text("Error/Message"), token, "[token]"))));
}

}  // namespace

std::optional<S3Options> s3_options(const Settings& settings, const std::string& arena) {
  constexpr std::string_view kScheme = "s3://";
  const auto& storage = settings.storage;
  if (storage.url.empty()) return std::nullopt;
  std::vector<std::string> path;
  if (storage.url.starts_with(kScheme)) path = split(storage.url.substr(kScheme.size()), '/');
  std::erase(path, "");
  if (path.empty())
    throw invalid("storage.url must be like s3://bucket/prefix, not '" + storage.url + "'.");
  S3Options options{.bucket = path.front(),
                    .part_bytes = static_cast<std::uint64_t>(storage.part_mb) << 20,
                    .parallel = storage.parallel};
  path.erase(path.begin());
  path.push_back(arena);
  options.prefix = join(path, "/") + "/";

  options.region = first_given({storage.region, env("AWS_REGION"), env("AWS_DEFAULT_REGION"),
                                profile_value("region"), "us-east-1"});
  options.endpoint = first_given({storage.endpoint, env("AWS_ENDPOINT_URL_S3"),
                                  env("AWS_ENDPOINT_URL"), profile_value("endpoint_url")});
  if (options.endpoint.ends_with('/')) options.endpoint.pop_back();
  const auto key_part = [](const char* name) {
    return (env("AWS_ACCESS_KEY_ID") ? env(name) : profile_value(ascii_lower(name).c_str()))
        .value_or("");
  };
  options.access_key = key_part("AWS_ACCESS_KEY_ID");
  if (!options.access_key.empty()) {
    options.secret_key = key_part("AWS_SECRET_ACCESS_KEY");
    options.session_token = key_part("AWS_SESSION_TOKEN");
  } else if (storage.use_metadata) {
    options.metadata_url =
        env("AWS_EC2_METADATA_SERVICE_ENDPOINT").value_or("http://169.254.169.254");
    // The library would take a malformed address for the default one.
    if (!net::parse_url(options.metadata_url))
      throw invalid("AWS_EC2_METADATA_SERVICE_ENDPOINT must be an http URL.");
  } else if (const auto file = env("AWS_WEB_IDENTITY_TOKEN_FILE"), role = env("AWS_ROLE_ARN");
             file && role) {
    options.web_identity_token_file = *file;
    options.role_arn = *role;
    options.sts_url = first_given({env("AWS_ENDPOINT_URL_STS"), env("AWS_ENDPOINT_URL"),
                                   concat("https://sts.", options.region, ".amazonaws.com",
                                          options.region.starts_with("cn-") ? ".cn" : "")});
  } else if (const auto url = env("AWS_CONTAINER_CREDENTIALS_FULL_URI")) {
    options.container_url = *url;
    options.container_token_file = env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE").value_or("");
  } else {
    throw invalid(
        "There are no S3 credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, fill in "
        "~/.aws/credentials, give the pod an IAM role, or turn on storage.use_metadata.");
  }
  return options;
}

net::Task<S3Credentials> s3_credentials(net::Client& client, const S3Options& options) {
  constexpr double kTimeoutS = 15;
  if (!options.access_key.empty())
    co_return S3Credentials{options.access_key, options.secret_key, options.session_token};
  if (!options.sts_url.empty()) co_return co_await assume_role(client, options, kTimeoutS);
  auto answer = co_await net::blocking([&] { return request_credentials(options); });
  // Polled, so that this wait can be cancelled although the library's request cannot.
  for (const Stopwatch waited; waited.seconds() < kTimeoutS;) {
    if (answer.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
      co_return answer.get();
    co_await net::sleep(0.01);
  }
  throw no_credentials(concat("there was no answer in ", kTimeoutS, " s"));
}

}  // namespace corral::artifacts
