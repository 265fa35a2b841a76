#include "plugins/lib/formats/input.hpp"

#include <iconv.h>
#include <xxhash.h>

#include <format>

#include "plugins/lib/formats/with_arrow.hpp"

namespace weir::files {
namespace {

constexpr size_t chunk_bytes = size_t{1} << 18U;

std::shared_ptr<void> open_converter(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1)
    throw config_error("encoding: " + shown(encoding) +
                       " is unknown; use a name such as windows-1252 or utf-16");
  return {converter, iconv_close};
}

class ContentHash {
 public:
  ContentHash() { XXH3_128bits_reset(state_.get()); }

  void add(std::string_view bytes) { XXH3_128bits_update(state_.get(), bytes.data(), bytes.size()); }
  std::string text() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
    return std::format("{:016x}{:016x}", hash.high64, hash.low64);
  }

 private:
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_{XXH3_createState(), XXH3_freeState};
};

}  // namespace

void expect(const std::vector<File>& files) {
  std::vector<Object> objects;
  std::ranges::transform(files, std::back_inserter(objects), &File::object);
  if (!files.empty()) files.front().store->expect(std::move(objects));
}

ByteReader open_bytes(const File& file) {
  ByteReader raw = file.store->stream(file.object);
  return file.gzipped ? with_arrow().gunzipped(std::move(raw), file.name) : raw;
}

void check_encoding(const std::string& encoding) { open_converter(encoding); }

ByteReader decoded(ByteReader bytes, const std::string& encoding, const std::string& file_name) {
  return [bytes = std::move(bytes), converter = open_converter(encoding), encoding, file_name,
          pending = std::string()](char* buffer, size_t size) mutable {
    char* out = buffer;
    for (bool ended = false; out == buffer && !(ended && pending.empty());) {
      if (const size_t held = pending.size(); held < chunk_bytes) {
        pending.resize(held + chunk_bytes);
        pending.resize(held + bytes(&pending[held], chunk_bytes));
        ended = pending.size() == held;
      }
      char* in = pending.data();
      size_t left = pending.size();
      const bool stopped = iconv(converter.get(), &in, &left, &out, &size) == static_cast<size_t>(-1);
      if (stopped && (errno == EILSEQ || (errno == EINVAL && ended)))
        throw data_error(file_name + " is not valid " + encoding + "; check 'encoding'");
      pending.erase(0, pending.size() - left);
    }
    return static_cast<size_t>(out - buffer);
  };
}

std::string content_hash(const ByteReader& read) {
  ContentHash hash;
  each_chunk(read, [&](std::string_view chunk) { hash.add(chunk); });
  return hash.text();
}

std::map<int64_t, std::string> hashes_of_starts(const File& file, const std::set<int64_t>& sizes) {
  const ByteReader read = file.store->stream(file.object);
  std::string chunk(chunk_bytes, '\0');
  std::map<int64_t, std::string> hashes;
  ContentHash hash;
  int64_t done = 0;
  for (const int64_t size : sizes) {
    if (size > file.object.size) break;
    while (done < size) {
      const size_t count =
          read(chunk.data(), static_cast<size_t>(std::min<int64_t>(size - done, std::ssize(chunk))));
      if (count == 0) return hashes;
      hash.add(std::string_view(chunk).substr(0, count));
      done += static_cast<int64_t>(count);
    }
    hashes[size] = hash.text();
  }
  return hashes;
}

}  // namespace weir::files
