// Tells which of a folder's files the ledger knows, also under another name.
#pragma once

#include "plugins/files/listing.hpp"
#include "plugins/lib/ledger/ledger.hpp"

namespace weir::files {

// What the ledger remarks of a file.
struct Remark {
  int64_t rank = 0;
  std::string label;
  bool has_rows = true;
  bool is_copy = false;
  bool is_gone = false;  // An earlier run has found it missing or empty.

  static Remark of(const std::string& name, const Ledger& ledger) {
    const Json stored = parse_object(ledger.remark(name));
    return {stored.value("rank", int64_t{0}), stored.value("label", name), stored.value("rows", true),
            stored.value("copy", false), stored.value("gone", false)};
  }

  std::string text(const std::string& name) const {
    Json stored{{"rank", rank}};
    if (label != name) stored["label"] = label;
    if (!has_rows) stored["rows"] = false;
    if (is_copy) stored["copy"] = true;
    if (is_gone) stored["gone"] = true;
    return stored.dump();
  }
};

// By their present names, which the ledger has too by now.
struct RecognisedFiles {
  std::map<std::string, const File*> unchanged;
  std::map<std::string, const File*> changed;
  std::vector<const File*> unknown;
  std::set<std::string> blank;
};

RecognisedFiles recognise_files(const Entry& entry, Ledger& ledger, const Context& context);

// Of the ledger's names, one whose whole content the file starts with, or "".
std::string start_of(const File& file, const std::vector<std::string>& names, const Ledger& ledger);

}  // namespace weir::files
