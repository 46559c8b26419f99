#include "inference/checkpoint/safetensors.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/fields.h"
#include "base/file_limits.h"
#include "base/text.h"

namespace corral::checkpoint {
namespace {

constexpr std::uint64_t kFormatsMaxHeaderBytes = 100'000'000;
// In all the shards. The deepest model that config.json may describe has under half as many.
constexpr std::size_t kMaxTensors = 1 << 19;
constexpr std::size_t kMaxTensorNameBytes = 256;
constexpr std::size_t kMaxDimensions = 8;
constexpr double kMaxElements = 1e15;

Error truncated(const std::string& file, std::uint64_t size, std::uint64_t needed) {
  return invalid(concat(file, " is truncated: it has ", size, " bytes and needs at least ", needed,
                        ", so upload it again."));
}

Shape whole_numbers(Fields& entry, const std::string& name) {
  const Json& list = entry.take(name);
  entry.require(list.is_array() && std::ranges::all_of(list, &Json::is_number_unsigned), name,
                "a list of whole numbers");
  entry.require(list.size() <= kMaxDimensions, name,
                concat("at most ", kMaxDimensions, " numbers"));
  auto numbers = list.get<Shape>();
  entry.require(std::ranges::all_of(numbers, [](auto n) { return n < std::uint64_t{1} << 60; }),
                name, "smaller");
  return numbers;
}

// Returns where the tensor ends. Both offsets count from the end of the header.
std::uint64_t parse_entry(Fields& entry, StoredTensor& tensor) {
  tensor.dtype_name = excerpt(entry.text("dtype", ""));
  tensor.dtype = parse_dtype(tensor.dtype_name);
  tensor.shape = whole_numbers(entry, "shape");
  const Shape offsets = whole_numbers(entry, "data_offsets");
  entry.require(offsets.size() == 2 && offsets[0] <= offsets[1], "data_offsets",
                "a start and an end");
  const double elements =
      std::accumulate(tensor.shape.begin(), tensor.shape.end(), 1.0, std::multiplies());
  entry.require(elements < kMaxElements, "shape", "smaller");
  entry.require(!tensor.dtype || element_count(tensor.shape) * byte_width(*tensor.dtype) ==
                                     offsets[1] - offsets[0],
                "data_offsets", "as far apart as its shape and type need");
  tensor.offset = offsets[0];
  return offsets[1];
}

std::string read_header(const File& file, const std::string& file_name) {
  const std::uint64_t size = file.size();
  std::uint64_t bytes = 0;
  if (size < sizeof bytes) throw truncated(file_name, size, sizeof bytes);
  file.read_at(0, std::as_writable_bytes(std::span(&bytes, 1)));
  if (bytes > kFormatsMaxHeaderBytes) {
    throw invalid(file_name + " is not a safetensors file; it may be a Git LFS pointer.");
  }
  if (bytes > kMaxSmallFileBytes) {
    throw invalid(concat("The header of ", file_name, " is larger than the limit of ",
                         human_bytes(kMaxSmallFileBytes), "."));
  }
  if (size < sizeof bytes + bytes) throw truncated(file_name, size, sizeof bytes + bytes);
  std::string text(bytes, '\0');
  file.read_at(sizeof bytes, std::as_writable_bytes(std::span(text)));
  return text;
}

using ByteRange = std::pair<std::uint64_t, std::uint64_t>;

// If tensors could overlap, a small file could describe a model of any size.
void refuse_overlaps(std::vector<ByteRange> ranges, const std::string& file_name) {
  std::ranges::sort(ranges);
  const auto overlap = [](const ByteRange& a, const ByteRange& b) { return b.first < a.second; };
  if (std::ranges::adjacent_find(ranges, overlap) == ranges.end()) return;
  throw invalid("Two tensors in " + file_name + " share their bytes, which the format forbids.");
}

}  // namespace

std::uint64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies());
}

std::string to_string(const Shape& shape) { return excerpt(dump_json(shape)); }

void StoredTensor::read_bytes(std::uint64_t first, std::span<std::byte> bytes) const {
  file->read_at(offset + first * byte_width(*dtype), bytes);
}

void StoredTensor::read_floats(std::uint64_t first, std::span<float> values) const {
  std::vector<std::byte> bytes(values.size() * byte_width(*dtype));
  read_bytes(first, bytes);
  decode(*dtype, bytes, values);
}

void open_safetensors(const fs::path& path, StoredTensors& tensors) {
  const std::string file_name = excerpt(path.filename().string());
  const auto file = std::make_shared<const File>(path, File::Mode::kRead);
  const std::string text = read_header(*file, file_name);
  const std::uint64_t data_start = sizeof(std::uint64_t) + text.size();
  const Json header = parse_json(text, "The header of " + file_name);
  if (!header.is_object()) throw invalid("The header of " + file_name + " must be a JSON object.");

  std::uint64_t needed = data_start;
  std::vector<ByteRange> ranges;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    if (name.size() > kMaxTensorNameBytes) {
      throw invalid(concat("A tensor's name in ", file_name, " is longer than ",
                           kMaxTensorNameBytes, " bytes."));
    }
    if (tensors.size() >= kMaxTensors) {
      throw invalid(concat("The checkpoint has more than ", kMaxTensors, " tensors."));
    }
    StoredTensor tensor{.name = name, .file = file};
    Fields fields(entry, concat("the entry for ", excerpt(name), " in ", file_name));
    const std::uint64_t end = parse_entry(fields, tensor);
    if (end > tensor.offset) ranges.emplace_back(tensor.offset, end);
    needed = std::max(needed, data_start + end);
    tensor.offset += data_start;
    if (!tensors.emplace(name, std::move(tensor)).second) {
      throw invalid(
          concat("The tensor ", excerpt(name), " is in ", file_name, " and in another shard too."));
    }
  }
  if (file->size() < needed) throw truncated(file_name, file->size(), needed);
  refuse_overlaps(std::move(ranges), file_name);
}

StoredTensors::iterator find_stored(StoredTensors& tensors, const std::string& name) {
  const auto found = tensors.find(name);
  const bool has_prefix = name.starts_with("model.") || name.starts_with("transformer.");
  return found == tensors.end() && has_prefix ? tensors.find(name.substr(name.find('.') + 1))
                                              : found;
}

std::string safetensors_header(const std::vector<PlannedTensor>& tensors,
                               const std::map<std::string, std::string>& metadata) {
  Json header = Json::object();
  if (!metadata.empty()) header["__metadata__"] = metadata;
  std::uint64_t offset = 0;
  for (const PlannedTensor& tensor : tensors) {
    const std::uint64_t end = offset + element_count(tensor.shape) * byte_width(tensor.dtype);
    header[tensor.name] = {{"dtype", to_string(tensor.dtype)},
                           {"shape", tensor.shape},
                           {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = dump_json(header);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const std::uint64_t length = text.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + text;
}

}  // namespace corral::checkpoint
