// Lets a pipeline's follower make a run that was asked of another process, since the two would get in each
// other's way. The request and the answer pass through the follower's record.
#pragma once

#include "core/engine/runner.hpp"

namespace weir::core {

// Gives the run's JSON. Without a follower it makes the run itself.
Json run_or_hand_over(Session& session, const Filter& filter, const RunOptions& options);

struct Request {
  std::string id;
  Filter filter;
  RunOptions options;
};
Request parse_request(const Json& stored);
// Adds the JSON of a run to that of an earlier one, which may be null.
void add_part(Json& run, const Json& part);

}  // namespace weir::core
