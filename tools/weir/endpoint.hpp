// A source or a target as the command line names it: by a URL, or a file's name.
#pragma once

#include "tools/weir/command.hpp"

namespace weir::cli {

inline bool is_url(const std::string& place) { return place.find("://") != std::string::npos; }
// As in a manifest, with the options that --source-option or --target-option give. `side` says which.
Json endpoint_at(const std::string& place, const std::string& side, Invocation& invocation);
// The files target's options for a name such as out.csv.gz; empty if the name tells no format.
Json format_by_name(const std::string& name);
// Text that a manifest takes as it is.
std::string literally(const std::string& text);

}  // namespace weir::cli
