// Where a bucket is, and what may read and write it.
#pragma once

#include <optional>
#include <string>

#include "base/net/client.h"
#include "domain/settings.h"

namespace corral::artifacts {

// All that a job needs, so it travels in the job's request. Of the sources of credentials, the
// first that is set is used. With any but the keys, each process fetches and renews its own.
struct S3Options {
  std::string bucket;
  std::string prefix;    // ends in a slash
  std::string endpoint;  // empty for Amazon's
  std::string region;
  std::string access_key, secret_key, session_token;
  std::string metadata_url;                                // the instance's role, by IMDSv2
  std::string sts_url, role_arn, web_identity_token_file;  // EKS's web identity
  std::string container_url, container_token_file;         // EKS Pod Identity
  std::uint64_t part_bytes = 0;
  int parallel = 1;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(S3Options, bucket, prefix, endpoint, region,
                                                access_key, secret_key, session_token, metadata_url,
                                                sts_url, role_arn, web_identity_token_file,
                                                container_url, container_token_file, part_bytes,
                                                parallel)

// From the settings, then the AWS_ variables, then ~/.aws. Nothing if storage.url is unset. `arena`
// goes in the prefix, so that two arenas in one bucket never delete each other's files. Throws a
// kInvalid Error if there is no source of credentials.
std::optional<S3Options> s3_options(const Settings& settings, const std::string& arena);

struct S3Credentials {
  std::string access_key, secret_key, session_token;
  std::int64_t renew_ms = 0;  // the time at which to ask for them again
};

// `options` must outlive the task. Throws a kUnavailable Error if the source refuses or is silent.
net::Task<S3Credentials> s3_credentials(net::Client& client, const S3Options& options);

}  // namespace corral::artifacts
