find_package(aws-cpp-sdk-core CONFIG QUIET)
find_package(aws-cpp-sdk-s3 CONFIG QUIET)
weir_store(aws-cpp-sdk-s3 aws-cpp-sdk-core)
