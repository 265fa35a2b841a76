#include "plugins/lib/formats/input.hpp"

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/util/compression.h>
#include <iconv.h>
#include <xxhash.h>

#include <format>

#include "plugins/lib/formats/arrow_errors.hpp"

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

// Failures are thrown through Arrow, which reads on the caller's thread.
class Stream : public arrow::io::InputStream {
 public:
  explicit Stream(ByteReader read) : read_(std::move(read)) {}

  arrow::Result<int64_t> Read(int64_t size, void* out) override {
    const size_t count = read_(static_cast<char*>(out), static_cast<size_t>(size));
    bytes_read_ += count;
    return static_cast<int64_t>(count);
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    std::string bytes(static_cast<size_t>(size), '\0');
    bytes.resize(static_cast<size_t>(*Read(size, bytes.data())));
    return arrow::Buffer::FromString(std::move(bytes));
  }
  arrow::Result<int64_t> Tell() const override {
    return arrow::Status::NotImplemented("a stream has no position");
  }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  size_t bytes_read() const { return bytes_read_; }

 private:
  ByteReader read_;
  size_t bytes_read_ = 0;
};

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
  if (!file.gzipped) return raw;
  const std::shared_ptr<arrow::util::Codec> codec =
      value_of(arrow::util::Codec::Create(arrow::Compression::GZIP), file.name);
  const auto packed = std::make_shared<Stream>(std::move(raw));
  const auto stream = value_of(arrow::io::CompressedInputStream::Make(codec.get(), packed), file.name);
  return [codec, packed, stream, name = file.name, total = size_t{0}](char* buffer, size_t size) mutable {
    const auto count = static_cast<size_t>(value_of(stream->Read(static_cast<int64_t>(size), buffer), name));
    total += count;
    if (total > std::max(max_whole_bytes, packed->bytes_read() * max_expansion)) {
      throw data_error(std::format(
          "{} is past the limit of {} times its packed size; if it is what it should be, unpack it first",
          name, max_expansion));
    }
    return count;
  };
}

std::string decompressed(std::string_view bytes, const std::string& codec) {
  const std::string place = "a block of " + shown(codec);
  arrow::util::GZipCodecOptions options;
  if (codec == "deflate") options.gzip_format = arrow::util::GZipFormat::DEFLATE;
  const auto kind =
      value_of(arrow::util::Codec::GetCompressionType(codec == "deflate" ? "gzip" : codec), place);
  const auto decoder = value_of(arrow::util::Codec::Create(kind, options), place);
  const auto* const start = reinterpret_cast<const uint8_t*>(bytes.data());
  if (kind == arrow::Compression::SNAPPY) {
    // It cannot stream, but it never shrinks anything by more than this.
    std::string plain(std::min(bytes.size() * 22, max_whole_bytes), '\0');
    const auto size = decoder->Decompress(std::ssize(bytes), start, std::ssize(plain),
                                          reinterpret_cast<uint8_t*>(plain.data()));
    return plain.substr(0, static_cast<size_t>(value_of(size, place)));
  }
  // Not a stream of Arrow's, which would take what PyIceberg leaves after the end for a second member.
  const auto decompressor = value_of(decoder->MakeDecompressor(), place);
  int64_t used = 0;
  return read_all(
      [&](char* buffer, size_t size) {
        while (!decompressor->IsFinished()) {
          const auto step = value_of(
              decompressor->Decompress(std::ssize(bytes) - used, start + used, static_cast<int64_t>(size),
                                       reinterpret_cast<uint8_t*>(buffer)),
              place);
          used += step.bytes_read;
          if (step.bytes_written > 0) return static_cast<size_t>(step.bytes_written);
          if (step.bytes_read == 0 && !decompressor->IsFinished()) throw data_error(place + " is cut short");
        }
        return size_t{0};
      },
      place);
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
