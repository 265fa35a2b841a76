name: weir
channels: [conda-forge, nodefaults]
dependencies:
  # Building and linting
  - gxx=14.4
  - binutils
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - pkg-config
  - clang-tools=22.1.0
  - clang-22=22.1.0
  - ruff=0.16
  - mypy=1.20
  # The host
  - libboost-devel=1.91
  - nlohmann_json=3.12
  - spdlog=1.17
  - yaml-cpp=0.8
  - xxhash=0.8
  - cpp-httplib=0.43
  # Plugins
  - libarrow=25.0
  - libparquet=25.0
  - simdjson=4.6
  - libduckdb=1.5.1
  - libadbc-driver-manager=1.10
  - unixodbc=2.3.14
  - psqlodbc=17_00_0002
  - libpq=16
  - libsqlite=3
  - aws-sdk-cpp=1.11.833
  - libcurl=8
  # Tests, the demo and benchmarks
  - doctest=2.5
  - rapidcheck=2023.4.13
  - postgresql=16
  - duckdb-cli=1.5.1
  - python=3.13
  - pytest=9.1
  - pytest-xdist=3.8
  - python-duckdb=1.5.1
  - pyarrow=25.0
  - psycopg2=2.9
  - pyiceberg=0.11.1
  - sqlalchemy=2.1
  - fastavro=1.12
  - minio-server=2025.01.20
  - seaweedfs=4.18
  - curl=8
  - selenium=4
  - jsonschema=4
  - patchelf
  - sqlglot=28
  - pytz
  - pyyaml=6
