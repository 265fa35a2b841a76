// The certificates that HTTPS trusts. The libraries would use only those that were packaged with them.
#pragma once

#include <filesystem>
#include <weir/error.hpp>

namespace weir {

// It is "" where the machine has no such file.
inline std::string trusted_certificates(bool for_aws) {
  for (const char* variable :
       {for_aws ? "AWS_CA_BUNDLE" : "CURL_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    std::string file = string_or_empty(std::getenv(variable));
    if (file.empty()) continue;
    if (!std::filesystem::is_regular_file(file))
      throw config_error(variable + (" names " + file) + ", which is no file");
    return file;
  }
  for (const char* file :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (std::filesystem::is_regular_file(file)) return file;
  }
  return "";
}

inline constexpr const char* certificate_advice =
    "; if its certificate is from your own authority, name that in SSL_CERT_FILE";

}  // namespace weir
