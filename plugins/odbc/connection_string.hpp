// An ODBC connection string, and the driver that it leads to.
#pragma once

#include <weir/json.hpp>
#include <weir/options.hpp>

#include <optional>
#include <string>
#include <vector>

namespace weir::odbc {

class ConnectionString {
 public:
  explicit ConnectionString(std::string_view text);

  // Keywords match in any letter case. Values are given without their braces.
  std::optional<std::string> get(std::string_view keyword) const;
  void set(const std::string& keyword, const std::string& value);
  void set_if_absent(const std::string& keyword, const std::string& value);
  std::string text() const;

 private:
  std::vector<std::pair<std::string, std::string>> settings_;  // Values as they were written.
};

Option password_option();
// From the options `connection` and `password`.
ConnectionString connection_of(const Json& options);
void check_connection(const std::string& text);

// The file name of the driver's library, as far as the registry tells; "" if it does not.
std::string driver_library(const ConnectionString& connection);
// For a message: what `Driver=` and `DSN=` can name here.
std::string drivers_present();

}  // namespace weir::odbc
