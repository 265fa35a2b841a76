// One run of a tap, or one reading of its saved messages.
#pragma once

#include <list>

#include "plugins/stitch/bookmark.hpp"
#include "plugins/stitch/stream.hpp"

namespace weir::stitch {

class Sync {
 public:
  Sync(Tap& tap, const StreamCatalog& catalog, const Read& read, const Setup& setup, Output out);
  void run();

 private:
  struct Member {
    const CatalogStream& listed;
    Stream stream;
    Progress loaded;  // The start of the file that it has already.
  };
  struct Message {
    std::string_view type;
    std::string_view stream;
    std::string version;
    std::string_view record;  // Or a STATE's value.
    bool record_is_read = false;
  };

  void find_what_is_loaded(const files::File& file);
  void consume(files::ByteReader bytes, const std::string& name);
  Message parse(std::string_view line);
  void take(std::string_view line, const Lines& lines);
  // Null if the stream is not selected.
  Member* member_for(std::string_view stream);
  bool is_new_to(const Member* member) const {
    return member != nullptr && progress_.lines > member->loaded.lines;
  }
  void take_record(Stream& stream, std::string_view record);
  void take_batch(Stream& stream, const Json& message, const std::string& version);
  void take_state(std::string_view value, const Lines& lines);
  void checkpoint();
  void emit_checkpoint(uint32_t flags);

  Tap& tap_;
  const StreamCatalog& catalog_;
  const Read& read_;
  const Setup& setup_;
  Output out_;
  Bookmark bookmark_;
  std::list<Member> members_;
  std::map<std::string, Member*, std::less<>> by_name_;
  simdjson::ondemand::parser parser_;
  simdjson::ondemand::parser record_parser_;
  std::string last_stream_;
  Progress progress_;
  bool at_state_ = false;  // The last message was a STATE, and it has not been passed on.
  std::chrono::steady_clock::time_point last_checkpoint_;
};

}  // namespace weir::stitch
