// Where messages come from: a tap, or a file that holds what one printed.
#pragma once

#include <weir/component.hpp>

#include "plugins/lib/formats/records.hpp"
#include "plugins/lib/process/process.hpp"
#include "plugins/lib/store/schemes.hpp"

namespace weir::stitch {

using files::Lines;

// A flag, and the content of the file that follows it.
using FileArguments = std::vector<std::pair<std::string, std::string>>;

class Tap {
 public:
  explicit Tap(const Setup& setup);

  bool is_file() const { return options_.contains("file"); }
  // Runs it with these arguments beside its config. Failures get the last lines of its log.
  void run(const std::vector<std::string>& flags, FileArguments files,
           const std::function<void(files::ByteReader, const std::string& name)>& consume,
           const std::function<void()>& on_idle) const;
  // A path from the manifest, or a URL from the tap.
  files::File find_file(const std::string& url);
  // A file that a BATCH message names, as JSON Lines whatever its format.
  files::ByteReader open_batch(const std::string& url, const Json& encoding);
  std::string read_file(const std::string& path) const;

 private:
  Context context_;
  Json options_;
  files::Stores stores_;
};

}  // namespace weir::stitch
