// A file's bytes, unzipped and as UTF-8.
#pragma once

#include <functional>

#include "plugins/files/listing.hpp"

namespace weir::files {

// Fills some of the buffer and says how much; 0 at the end.
using ByteReader = std::function<size_t(char* buffer, size_t size)>;

ByteReader open_bytes(const File& file);
// `encoding` is a name that iconv knows.
ByteReader decoded(ByteReader bytes, const std::string& encoding, const std::string& file_name);
void check_encoding(const std::string& encoding);
// Of the file's content.
std::string content_hash(const File& file);

}  // namespace weir::files
