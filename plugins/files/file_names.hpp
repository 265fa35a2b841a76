// What the names of a folder's files say of their order, and of their being one another's copies.
#pragma once

#include <string>
#include <vector>

namespace weir::files {

// The name without the folders that only put a file away: `t/1.csv`, for `t/archive/1.csv`.
std::string unarchived(const std::string& name);

// Such folders do not count, and numbers count by their values, so 9.csv comes before 10.csv.
struct NameOrder {
  bool operator()(const std::string& a, const std::string& b) const;
};

// Equal for names that differ only in numbers that put them in order; "" if a name has no such number.
std::string series_of(const std::string& name);

// Whether it has a number that starts as a year does, so that it is hardly given to another day's file.
bool is_dated(const std::string& name);

// The names that this one may have been given as a copy of: `t/1.csv`, for `t/1 (1).csv`, `t/1.csv.gz` or
// `t/old/1.csv`.
std::vector<std::string> originals_of(const std::string& name);

// Whether it is the same name in another folder. That of a folder with digits, such as a day's, is part of
// it.
bool is_same_name_elsewhere(const std::string& former, const std::string& name);

}  // namespace weir::files
