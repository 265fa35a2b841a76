#include "plugins/stitch/catalog.hpp"

namespace weir::stitch {
namespace {

// The metadata of a stream, or of one of its properties. It is made if it is missing.
Json& metadata_at(Json& entry, const Json& breadcrumb) {
  for (Json& one : entry["metadata"]) {
    if (one.value("breadcrumb", Json::array()) == breadcrumb) return one["metadata"];
  }
  entry["metadata"].push_back({{"breadcrumb", breadcrumb}, {"metadata", Json::object()}});
  return entry["metadata"].back()["metadata"];
}

CatalogStream stream_of(Json entry) {
  const Json own = metadata_at(entry, Json::array());
  CatalogStream stream{entry.value("stream", entry.value("tap_stream_id", "")), "", entry.at("schema")};
  stream.id = entry.value("tap_stream_id", stream.name);
  for (const Json& key : {own.value("table-key-properties", Json()), own.value("view-key-properties", Json()),
                          entry.value("key_properties", Json())}) {
    if (stream.key.empty()) stream.key = names_in(key);
  }
  const Json method = own.value("forced-replication-method",
                                own.value("replication-method", entry.value("replication_method", Json())));
  if (method.is_string()) stream.method = method;
  stream.is_table = own.contains("schema-name") || own.contains("database-name");
  for (const Json& one : entry.at("metadata")) {
    const auto breadcrumb = names_in(one.value("breadcrumb", Json()));
    const Json about = one.value("metadata", Json::object());
    if (breadcrumb.size() != 2 || std::ranges::count(stream.key, breadcrumb[1]) > 0) continue;
    const Json inclusion = about.value("inclusion", Json());
    if (inclusion == "unsupported") {
      stream.unsupported.insert(breadcrumb[1]);
    } else if (inclusion != "automatic" && about.value("selected", Json()) != true &&
               about.value("selected-by-default", Json()) == false) {
      stream.optional.insert(breadcrumb[1]);
    }
  }
  return stream;
}

bool comes_from(const std::string& column, const std::string& property) {
  return column == property || column.starts_with(property + "__");
}

bool comes_from_any(const std::string& column, const std::set<std::string>& properties) {
  return std::ranges::any_of(properties, std::bind_front(comes_from, column));
}

bool is_wanted(const std::string& property, const Selection& wanted) {
  return wanted.columns.empty() || std::ranges::any_of(wanted.columns, [&](const std::string& column) {
           return comes_from(column, property);
         });
}

void select_properties(Json& entry, const CatalogStream& stream, const Selection& wanted) {
  const Json properties = entry.at("schema").value("properties", Json::object());
  for (const auto& property : properties.items()) {
    metadata_at(entry, Json::array({"properties", property.key()}))["selected"] =
        is_wanted(property.key(), wanted) && !stream.unsupported.contains(property.key());
  }
}

void choose_method(Json& entry, const CatalogStream& stream, const Json& options) {
  // A copy, since an object's members move when it gains one.
  Json own = metadata_at(entry, Json::array());
  if (options.contains("replication_key"))
    own["replication-key"] = entry["replication_key"] = options.at("replication_key");
  if (const std::string method = stream.asked_method(options); !method.empty())
    own["replication-method"] = entry["replication_method"] = method;
  metadata_at(entry, Json::array()) = std::move(own);
}

}  // namespace

std::string CatalogStream::asked_method(const Json& options) const {
  if (options.contains("replication_method")) return options.at("replication_method");
  if (options.contains("replication_key")) return "INCREMENTAL";
  if (!is_table) return "";
  return method.empty() ? "FULL_TABLE" : method;
}

bool CatalogStream::is_asked_whole(const Json& options) const {
  return asked_method(options) == "FULL_TABLE";
}

bool CatalogStream::is_whole(const Json& options) const {
  return is_asked_whole(options) || (asked_method(options).empty() && method == "FULL_TABLE");
}

bool CatalogStream::is_optional(const std::string& column) const { return comes_from_any(column, optional); }

bool CatalogStream::leaves_out(const std::string& column, const Selection& wanted) const {
  return comes_from_any(column, unsupported) || (is_optional(column) && !is_wanted(column, wanted));
}

bool CatalogStream::has_all_wanted(const Selection& wanted) const {
  if (wanted.columns.empty()) return true;
  const Json properties = schema.value("properties", Json::object());
  return !optional.empty() && std::ranges::all_of(properties.items(), [&](const auto& property) {
    return is_wanted(property.key(), wanted) || leaves_out(property.key(), wanted);
  });
}

std::vector<std::string> names_in(const Json& value) {
  std::vector<std::string> names;
  for (const Json& name : value) {
    if (name.is_string()) names.push_back(name);
  }
  return names;
}

StreamCatalog StreamCatalog::from_text(const std::string& text) try {
  StreamCatalog catalog;
  catalog.document_ = parse_foreign(text);
  std::map<std::string, int> uses;
  for (const Json& entry : catalog.document_.at("streams"))
    ++uses[catalog.streams_.emplace_back(stream_of(entry)).name];
  for (CatalogStream& stream : catalog.streams_) {
    if (uses.at(stream.name) > 1) stream.name = stream.id;
  }
  return catalog;
} catch (const Json::exception& error) {
  // The rest of its message quotes the text, which may hold a secret.
  const std::string cause = error.what();
  throw data_error("the catalog is not JSON with a list of 'streams': " +
                   cause.substr(0, cause.find("; last read")));
}

StreamCatalog StreamCatalog::from_output(Lines& lines) {
  auto line = lines.next();
  if (!line) throw data_error("the tap printed no catalog; set 'discover: false' if it has no discovery");
  if (const Json first = parse_foreign(*line, false); first.is_object() && first.contains("type")) {
    StreamCatalog catalog;
    for (; line; line = lines.next()) catalog.add_message(*line, lines);
    return catalog;
  }
  std::string text;
  for (; line; line = lines.next()) {
    if (text.append(*line).append("\n").size() > max_whole_bytes)
      throw too_large("the catalog", max_whole_bytes);
  }
  return from_text(text);
}

StreamCatalog StreamCatalog::from_messages(Lines& lines) {
  StreamCatalog catalog;
  while (const auto line = lines.next()) catalog.add_message(*line, lines);
  return catalog;
}

// What is wrong with a line is left for the read to say.
void StreamCatalog::add_message(std::string_view line, const Lines& lines) {
  const bool surely_a_record =
      line.starts_with(R"({"type": "RECORD")") || line.starts_with(R"({"type":"RECORD")");
  if (!streams_.empty() && (surely_a_record || line.find("\"schema\"") == std::string_view::npos)) return;
  const Json message = parse_foreign(line, false);
  if (!message.is_object() && streams_.empty()) throw data_error("it is not JSON").at(lines.place());
  if (!message.is_object() || !message.value("stream", Json()).is_string() ||
      !message.value("type", Json()).is_string())
    return;
  const std::string name = message.at("stream");
  const bool has_schema = lower_case(message.at("type").get<std::string>()) == "schema";
  const auto known = std::ranges::find(streams_, name, &CatalogStream::name);
  if (known != streams_.end() && !has_schema) return;
  CatalogStream& stream = known != streams_.end() ? *known : streams_.emplace_back();
  stream.name = stream.id = name;
  stream.schema = message.value("schema", Json());
  stream.key = names_in(message.value("key_properties", Json()));
  stream.place = lines.place();
}

const CatalogStream* StreamCatalog::find(std::string_view name) const {
  auto found = std::ranges::find(streams_, name, &CatalogStream::name);
  if (found == streams_.end()) found = std::ranges::find(streams_, name, &CatalogStream::id);
  return found != streams_.end() ? &*found : nullptr;
}

std::optional<std::string> StreamCatalog::selecting(const Read& read) const {
  if (document_.is_null()) return std::nullopt;
  Json document = document_;
  for (size_t i = 0; i < streams_.size(); ++i) {
    Json& entry = document.at("streams").at(i);
    const auto wanted = std::ranges::find(read.datasets, streams_[i].name, &Selection::name);
    const bool selected = wanted != read.datasets.end() && !wanted->is(WEIR_SELECTION_INACTIVE);
    metadata_at(entry, Json::array())["selected"] = selected;
    // Where the oldest taps look.
    if (entry.at("schema").is_object()) entry["schema"]["selected"] = selected;
    if (!selected) continue;
    select_properties(entry, streams_[i], *wanted);
    choose_method(entry, streams_[i], parse_object(wanted->options));
  }
  return document.dump();
}

}  // namespace weir::stitch
