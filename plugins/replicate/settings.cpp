#include "plugins/replicate/settings.hpp"

#include "plugins/lib/store/schemes.hpp"
#include "plugins/lib/store/store.hpp"

namespace weir::replicate {

std::vector<Option> replicate_options() {
  return files::with_store_options(
      {Option::text("url", "Replicate's target folder: a path, or s3://bucket/folder").required()},
      {
          Option::boolean("delete_after_ingest", "Delete each file once its rows are committed")
              .by_default(false),
          Option::duration("settle", "How long a full load's files must have been quiet").by_default("15m"),
          Option::boolean("in_order",
                          "A promise that change files appear in name order, which saves the journal")
              .by_default(false),
          Option::boolean("change_mask",
                          "In an update, a NULL that the change mask does not mark is unchanged")
              .by_default(false),
          Option::boolean("dfm",
                          "False if the task writes no .dfm files; the header lines then give the columns")
              .by_default(true),
          Option::text("suffix", "Of the change folders").by_default("__ct"),
          Option::text("prefix", "Of the header columns").by_default("header__"),
          Option::text("encoding", "The task's code page, such as windows-1252, if it is not UTF-8"),
          Option::text("delimiter", "Between fields, in place of the .dfm's; 0x0102 gives bytes in hex"),
          Option::text("record_delimiter", "The same, between records"),
          Option::text("null_text", "The same, for NULL"),
          Option::text("quote", "The same, for the character round text"),
          Option::text("escape", "The same, for the character before a quote in text"),
      });
}

Settings::Settings(const Json& options)
    : suffix(options.at("suffix")),
      prefix(lower_case(options.at("prefix").get<std::string>())),
      settle(duration_of(options.at("settle"))),
      deletes(options.at("delete_after_ingest")),
      has_dfm(options.at("dfm")),
      in_order(options.at("in_order")),
      uses_mask(options.at("change_mask")),
      encoding(options.value("encoding", "")),
      csv(Json::object()) {
  for (const auto& [own, theirs] : {std::pair{"delimiter", "fieldDelimiter"},
                                    {"record_delimiter", "recordDelimiter"},
                                    {"null_text", "nullValue"},
                                    {"quote", "quoteChar"},
                                    {"escape", "escapeChar"}}) {
    if (options.contains(own)) csv[theirs] = options.at(own);
  }
  if (suffix.empty()) throw config_error("suffix: it is empty");
}

}  // namespace weir::replicate
