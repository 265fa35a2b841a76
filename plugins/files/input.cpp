#include "plugins/files/input.hpp"

#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/util/compression.h>
#include <iconv.h>
#include <xxhash.h>

#include <format>

#include "plugins/files/arrow_errors.hpp"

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

}  // namespace

ByteReader open_bytes(const File& file) {
  std::shared_ptr<arrow::io::InputStream> stream =
      value_of(arrow::io::ReadableFile::Open(file.path), file.name);
  std::shared_ptr<arrow::util::Codec> codec;
  if (file.gzipped) {
    codec = value_of(arrow::util::Codec::Create(arrow::Compression::GZIP), file.name);
    stream = value_of(arrow::io::CompressedInputStream::Make(codec.get(), stream), file.name);
  }
  return [codec, stream, name = file.name](char* buffer, size_t size) {
    return static_cast<size_t>(value_of(stream->Read(static_cast<int64_t>(size), buffer), name));
  };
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

std::string content_hash(const File& file) {
  File raw = file;
  raw.gzipped = false;
  const ByteReader read = open_bytes(raw);
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  XXH3_128bits_reset(state.get());
  std::string chunk(chunk_bytes, '\0');
  while (const size_t size = read(chunk.data(), chunk.size()))
    XXH3_128bits_update(state.get(), chunk.data(), size);
  const XXH128_hash_t hash = XXH3_128bits_digest(state.get());
  return std::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace weir::files
