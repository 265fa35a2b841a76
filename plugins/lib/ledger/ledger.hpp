// The files that a dataset has loaded, by name and content. Times alone would miss a file that comes late.
#pragma once

#include "plugins/lib/formats/input.hpp"

namespace weir::files {

// From the least known to the best.
enum class FileStatus : uint8_t {
  unknown,
  changed,
  touched,  // Written again, with the same content.
  same,
};

// What it is told takes effect with the next checkpoint.
class Ledger {
 public:
  struct Entry {
    std::string stamp;  // Its size and time.
    std::string content;
    std::string remark;
    int64_t status_changed = 0;

    int64_t size() const;
  };

  explicit Ledger(const Context& context);

  FileStatus status(const File& file);
  void note(const File& file, const std::string& remark = "");
  void set_remark(const std::string& name, std::string remark);
  void rename(const std::string& former, const std::string& name);
  void forget(const std::string& name);

  bool knows(const std::string& name) const { return entries_.contains(name); }
  std::string remark(const std::string& name) const { return knows(name) ? entries_.at(name).remark : ""; }
  std::vector<std::string> names() const;
  const std::map<std::string, Entry>& entries() const { return entries_; }

  // As an entry would have them.
  static std::string stamp_of(const File& file);
  const std::string& content_of(const File& file);

 private:
  void put(const std::string& name);

  Context context_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, std::string> contents_;
};

}  // namespace weir::files
