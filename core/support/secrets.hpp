// Keeps secrets out of messages. Every text that is shown or stored as a message goes through `masked`.
#pragma once

#include <string>
#include <string_view>

namespace weir::core {

void add_secret(std::string_view value);
// Adds the passwords that URLs and connection strings in `text` hold.
void add_passwords_in(std::string_view text);
// `with` is a reference such as ${env:NAME}. Passwords that are references already stay.
std::string replace_passwords(const std::string& text, const std::string& with);

std::string masked(std::string text);

}  // namespace weir::core
