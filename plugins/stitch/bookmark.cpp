#include "plugins/stitch/bookmark.hpp"

#include "plugins/lib/columns/row_hash.hpp"

namespace weir::stitch {
namespace {

bool is_ours(const Json& checkpoint) { return checkpoint.contains("tap_state"); }

// What `weir state set` was given: a tap's own state, as Stitch has it, or Meltano's wrapping of one.
std::string imported(Json state) {
  for (const char* wrapper : {"completed", "singer_state"}) {
    if (state.contains(wrapper)) state = Json(state.at(wrapper));
  }
  return state.dump();
}

// Bookmarks are mostly kept by stream, under "bookmarks" or at the top.
Json& bookmarks_in(Json& state) {
  return state.is_object() && state.contains("bookmarks") ? state.at("bookmarks") : state;
}

}  // namespace

void Progress::add(std::string_view line) {
  ++lines;
  hash = std::rotl(hash, 5) + (hash * 31) + hash_text(line)[0];
}

Bookmark::Bookmark(const Read& read, const StreamCatalog& catalog) {
  std::optional<std::string> given;
  for (const Selection& member : read.datasets) {
    const Json checkpoint = parse_object(member.checkpoint);
    if (!is_ours(checkpoint) && !member.checkpoint.empty() && !member.is(WEIR_SELECTION_INACTIVE))
      given = imported(checkpoint);
    if (!is_ours(checkpoint) || parse_checkpoint(member.checkpoint, 1).at("number").get<int64_t>() < number_)
      continue;
    checkpoint.at("number").get_to(number_);
    checkpoint.at("tap_state").get_to(state_);
  }
  if (given) set_state(*given);

  Json state = Json::parse(state_, nullptr, false);
  Json& bookmarks = bookmarks_in(state);
  size_t forgotten = 0;
  for (const Selection& member : read.datasets) {
    const CatalogStream* stream = catalog.find(member.name);
    if (member.checkpoint.empty() && stream != nullptr && bookmarks.is_object())
      forgotten += bookmarks.erase(stream->id) + bookmarks.erase(stream->name);
  }
  if (forgotten > 0) set_state(state.dump());
}

void Bookmark::set_state(std::string_view state) {
  if (state_ != state) ++number_;
  state_ = state;
}

std::string Bookmark::checkpoint_of(const CatalogStream& stream, const Progress& progress) const {
  Json checkpoint{{"version", 1}, {"number", number_}, {"tap_state", state_}};
  Json state = Json::parse(state_, nullptr, false);
  if (const Json& bookmarks = bookmarks_in(state); bookmarks.is_object() && bookmarks.contains(stream.id))
    checkpoint["position"] = bookmarks.at(stream.id).dump();
  if (progress.lines > 0) checkpoint["file"] = {progress.lines, progress.hash};
  return checkpoint.dump();
}

Progress Bookmark::progress_in(const std::string& checkpoint) {
  const Json stored = parse_object(checkpoint);
  return is_ours(stored) && stored.contains("file")
             ? Progress{stored.at("file").at(0), stored.at("file").at(1)}
             : Progress();
}

}  // namespace weir::stitch
