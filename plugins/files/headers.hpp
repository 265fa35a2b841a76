// The headers of a folder's CSV files, each of which is read in the light of those before it.
#pragma once

#include "plugins/files/format.hpp"

namespace weir::files {

class Headers {
 public:
  // `known` has the names of all columns so far, and `last` those of the latest file.
  Headers(const std::vector<std::string>& known, std::vector<std::string> last);

  // Throws if there is no telling whether the file has a header.
  std::unique_ptr<Records> open_first_time(const File& file, const Json& options);
  // Once the file has turned out to be sound.
  void add(const std::vector<std::string>& names);
  std::unique_ptr<Records> open(const File& file, const Json& options) const;
  bool is_missing_in(const File& file) const;

  const std::set<std::string>& known() const { return known_; }
  const std::vector<std::string>& last() const { return last_; }

 private:
  // Of a file that is not read as it is.
  struct Mending {
    std::vector<std::string> names;
    bool lacks_header = false;
  };

  std::vector<std::string> as_known(std::vector<std::string> names) const;

  std::set<std::string> known_;
  std::map<std::string, std::string> by_lower_case_;
  std::vector<std::string> last_;
  std::map<std::string, Mending> mendings_;  // By file.
};

}  // namespace weir::files
