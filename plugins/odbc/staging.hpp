// Loads rows through files that the database reads itself.
#pragma once

#include "plugins/lib/sql_target/link.hpp"
#include "plugins/lib/store/store.hpp"

namespace weir::odbc {

class Staging {
 public:
  static Option option();
  // `settings` are that option's.
  Staging(const Json& settings, const sql::Dialect& dialect, const Context& context);

  bool is_csv() const { return format_ == "csv"; }
  std::unique_ptr<sql::Loader> loader(sql::Link& link, const sql::Load& load);

 private:
  class FileLoader;

  std::string url_;
  std::string pipeline_;
  std::string format_;
  std::string statement_;
  int64_t file_bytes_;
  std::unique_ptr<files::Store> store_;
  std::set<std::string> swept_;
};

}  // namespace weir::odbc
