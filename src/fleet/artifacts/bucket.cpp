#include "fleet/artifacts/bucket.h"

#include <pugixml.hpp>
#include <sstream>

#include "base/clock.h"
#include "base/hash.h"
#include "base/net/url.h"
#include "base/text.h"

namespace corral::artifacts {
namespace {

constexpr const char* kHashHeader = "x-amz-meta-sha256";

class S3Answer {
 public:
  explicit S3Answer(const net::Reply& reply) {
    document_.load_buffer(reply.body.data(), reply.body.size());
  }

  [[nodiscard]] pugi::xml_node root() const { return document_.document_element(); }
  [[nodiscard]] std::string text(const char* name) const { return root().child_value(name); }
  [[nodiscard]] bool has_more() const { return text("IsTruncated") == "true"; }

 private:
  pugi::xml_document document_;
};

std::string object_url(const S3Options& options, const std::string& key) {
  std::string url = options.endpoint + "/" + options.bucket;
  if (options.endpoint.empty()) {
    // A dot in the name would not match the certificate of a bucket's own host.
    const std::string host = "s3." + options.region + ".amazonaws.com";
    url = options.bucket.find('.') == std::string::npos
              ? concat("https://", options.bucket, ".", host)
              : concat("https://", host, "/", options.bucket);
  }
  if (key.empty()) return url + "/";
  for (const std::string& segment : split(options.prefix + key, '/'))
    url += "/" + net::url_encode(segment);
  return url;
}

net::Call call_with_body(const char* method, std::string body) {
  net::Call call{.method = method, .body = std::move(body)};
  call.headers["Content-Type"] = "application/octet-stream";
  call.headers["Content-MD5"] = to_base64(md5_bytes(call.body));
  return call;
}

std::string upload_query(const Bucket::Upload& upload) {
  return "uploadId=" + net::url_encode(upload.id);
}

}  // namespace

net::Task<std::vector<std::string>> Bucket::list(std::string prefix) {
  const std::string first = "list-type=2&prefix=" + net::url_encode(options_.prefix + prefix);
  std::vector<std::string> keys;
  for (std::string query = first;;) {
    const S3Answer answer(co_await send("", query, {}));
    for (const pugi::xml_node entry : answer.root().children("Contents")) {
      keys.push_back(std::string(entry.child_value("Key")).substr(options_.prefix.size()));
    }
    if (!answer.has_more()) co_return keys;
    query = concat("continuation-token=", net::url_encode(answer.text("NextContinuationToken")),
                   "&", first);
  }
}

net::Task<std::optional<Bucket::Stored>> Bucket::look_at(std::string key) {
  const net::Call call{.method = "HEAD"};
  const net::Reply reply = co_await send(key, "", call);
  if (!reply.ok()) co_return std::nullopt;
  const std::string length = net::lookup(reply.headers, "content-length");
  Stored stored{.sha256 = net::lookup(reply.headers, kHashHeader)};
  if (!length.empty()) stored.bytes = std::strtoull(length.c_str(), nullptr, 10);
  co_return stored;
}

net::Task<std::string> Bucket::get(std::string key, std::uint64_t offset, std::uint64_t bytes) {
  net::Call call;
  if (bytes > 0) {
    call.headers["Range"] = concat("bytes=", offset, "-", offset + bytes - 1);
    call.max_reply_bytes += bytes;
  }
  net::Reply reply = co_await send(key, "", call);
  if (bytes > 0 && reply.body.size() != bytes) throw invalid(key + " in the bucket is cut short.");
  co_return std::move(reply.body);
}

net::Task<> Bucket::put(std::string key, std::string body) {
  net::Call call = call_with_body("PUT", std::move(body));
  call.headers[kHashHeader] = sha256(call.body);
  co_await send(key, "", std::move(call));
}

net::Task<> Bucket::remove(std::string key) {
  const net::Call call{.method = "DELETE"};
  co_await send(key, "", call);
}

net::Task<std::vector<Bucket::Upload>> Bucket::unfinished_uploads(std::string prefix) {
  const std::string whole = options_.prefix + prefix;
  // One page is enough: any others show once these are finished or aborted.
  const S3Answer answer(co_await send("", "prefix=" + net::url_encode(whole) + "&uploads=", {}));
  std::vector<Upload> uploads;
  for (const pugi::xml_node entry : answer.root().children("Upload")) {
    const std::string key = entry.child_value("Key");
    if (key.starts_with(whole))
      uploads.push_back({key.substr(options_.prefix.size()), entry.child_value("UploadId")});
  }
  co_return uploads;
}

net::Task<Bucket::Upload> Bucket::begin_upload(std::string key, std::string sha256) {
  net::Call call = call_with_body("POST", "");
  call.headers[kHashHeader] = sha256;
  const S3Answer answer(co_await send(key, "uploads=", call));
  co_return Upload{key, answer.text("UploadId")};
}

net::Task<Bucket::Parts> Bucket::uploaded_parts(Upload upload) {
  Parts parts;
  for (std::string after = "0";;) {
    const S3Answer answer(co_await send(
        upload.key, concat("part-number-marker=", after, "&", upload_query(upload)), {}));
    for (const pugi::xml_node part : answer.root().children("Part")) {
      parts[part.child("PartNumber").text().as_int()] = part.child_value("ETag");
    }
    if (!answer.has_more()) co_return parts;
    after = answer.text("NextPartNumberMarker");
  }
}

net::Task<std::string> Bucket::put_part(Upload upload, int number, std::string body) {
  const net::Reply reply =
      co_await send(upload.key, concat("partNumber=", number, "&", upload_query(upload)),
                    call_with_body("PUT", std::move(body)));
  co_return net::lookup(reply.headers, "etag");
}

net::Task<> Bucket::finish_upload(Upload upload, Parts parts) {
  pugi::xml_document document;
  pugi::xml_node list = document.append_child("CompleteMultipartUpload");
  for (const auto& entry : parts) {
    pugi::xml_node part = list.append_child("Part");
    part.append_child("PartNumber").text() = entry.first;
    part.append_child("ETag").text() = entry.second.c_str();
  }
  std::ostringstream body;
  document.save(body, "", pugi::format_raw);
  const S3Answer answer(
      co_await send(upload.key, upload_query(upload), call_with_body("POST", body.str())));
  // This call can fail after it has answered 200.
  if (!answer.text("Code").empty())
    throw unavailable("S3 could not join the parts: " + answer.text("Message"));
}

net::Task<> Bucket::abort_upload(Upload upload) {
  const net::Call call{.method = "DELETE"};
  co_await send(upload.key, upload_query(upload), call);
}

net::Task<net::Reply> Bucket::send(std::string key, std::string query, net::Call call) {
  constexpr int kTries = 4;
  call.url = object_url(options_, key) + (query.empty() ? "" : "?") + query;
  call.timeout_s = 0;
  call.stall_s = 60;
  for (int tries = 1;; ++tries) {
    try {
      if (now_ms() >= credentials_.renew_ms)
        credentials_ = co_await s3_credentials(client_, options_);
      call.signature = {options_.region, credentials_.access_key, credentials_.secret_key};
      if (!credentials_.session_token.empty())
        call.headers["x-amz-security-token"] = credentials_.session_token;
      net::Reply reply = co_await client_.send(call);
      const bool may_be_absent = call.method == "HEAD" || call.method == "DELETE";
      if (reply.ok() || (reply.status == 404 && may_be_absent)) co_return reply;
      const S3Answer answer(reply);
      const std::string code = answer.text("Code");
      const bool is_transient = reply.status >= 500 || reply.status == 429 ||
                                code == "RequestTimeout" || code == "BadDigest" ||
                                code == "NoSuchUpload";
      throw Error(is_transient ? ErrorKind::kUnavailable : ErrorKind::kInvalid,
                  concat("The bucket ", options_.bucket, " answered ", reply.status,
                         code.empty() ? "." : " " + code + ": ",
                         replaced(answer.text("Message"),
                                  net::lookup(call.headers, "x-amz-security-token"), "[key]")));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnavailable || tries == kTries) throw;
    }
    co_await net::sleep(0.1 * (1 << tries));
  }
}

}  // namespace corral::artifacts
