#include "plugins/lib/store/schemes.hpp"

namespace weir::files {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only a lack of memory could throw
const bool s3_is_registered = register_scheme(
    {.names = {"s3", "s3a", "s3n"},
     .example = "s3://bucket/folder",
     .option = Option::object(
         "s3", "For s3://; what is left out comes from the usual AWS settings",
         {Option::text("endpoint", "Such as http://127.0.0.1:9000, if it is not AWS"),
          Option::text("region", "Such as eu-west-1"), Option::text("access_key", "The key's id").secret(),
          Option::text("secret_key", "Its secret").secret(),
          Option::text("session_token", "For a temporary key").secret()})});

}  // namespace weir::files
