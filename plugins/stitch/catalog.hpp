// The streams that a tap has, and the catalog that tells it which to send.
#pragma once

#include <weir/dataset.hpp>

#include <set>

#include "plugins/stitch/tap.hpp"

namespace weir::stitch {

struct CatalogStream {
  std::string name;  // The dataset's.
  std::string id;
  Json schema;
  std::vector<std::string> key;
  std::string place;      // Of its SCHEMA message, if that is what told of it.
  std::string method;     // Of replication, if the catalog names one.
  bool is_table = false;  // Of a database. Such taps insist on being told a method.
  // Properties that the tap cannot send, and those that it sends only on request.
  std::set<std::string> unsupported;
  std::set<std::string> optional;

  // The method that Weir puts into the catalog, given the dataset's options, or "".
  std::string asked_method(const Json& options) const;
  bool is_whole(const Json& options) const;
  // A tap of an API may call a stream whole that it sends only for those rows of another that have changed.
  bool is_asked_whole(const Json& options) const;

  bool is_optional(const std::string& column) const;
  bool leaves_out(const std::string& column, const Selection& wanted) const;
  // Whether the manifest leaves out none of the properties that the tap sends by default.
  bool has_all_wanted(const Selection& wanted) const;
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
