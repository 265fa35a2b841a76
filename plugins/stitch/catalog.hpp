// The streams that a tap has, and the catalog that tells it which to send.
#pragma once

#include <weir/dataset.hpp>

#include "plugins/stitch/tap.hpp"

namespace weir::stitch {

struct CatalogStream {
  std::string name;  // The dataset's.
  std::string id;
  Json schema;
  std::vector<std::string> key;
  bool always_whole = false;  // The tap sends all its rows each time.
  std::string place;          // Of its SCHEMA message, if that is what told of it.
};

class StreamCatalog {
 public:
  // From what `--discover` prints: a catalog, or the messages of a tap that has no discovery.
  static StreamCatalog from_output(Lines& lines);
  static StreamCatalog from_messages(Lines& lines);
  static StreamCatalog from_text(const std::string& text);

  const std::vector<CatalogStream>& streams() const { return streams_; }
  // By either of its names.
  const CatalogStream* find(std::string_view name) const;
  // Nothing if the tap takes no catalog.
  std::optional<std::string> selecting(const Read& read) const;

 private:
  void add_message(std::string_view line, const Lines& lines);

  Json document_;
  std::vector<CatalogStream> streams_;
};

// A list of names, or one.
std::vector<std::string> names_in(const Json& value);

}  // namespace weir::stitch
