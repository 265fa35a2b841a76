// A manifest as it was written: untyped, with the place of every value.
#pragma once

#include <filesystem>
#include <optional>

#include "core/manifest/problems.hpp"

namespace weir::core {

struct Node {
  enum class Shape : uint8_t { null, scalar, list, map };

  Shape shape = Shape::null;
  Location at;
  std::string key;  // In a map.
  std::string text;
  bool bare = false;                            // Written without quotes.
  bool unresolved = false;                      // A reference in it failed, which has been reported.
  std::vector<std::string> substituted_values;  // By ${env:} and ${file:}.
  std::vector<Node> children;

  const Node* find(std::string_view name) const;
  // Removes the member and returns it.
  std::optional<Node> extract(std::string_view name);
};

std::string read_file(const std::filesystem::path& file);

// Reads a manifest over the files that it extends, and substitutes its references. `text` stands
// for the file's own.
Node read_manifest_tree(const std::filesystem::path& file, Problems& problems,
                        const std::optional<std::string>& text = {});

}  // namespace weir::core
