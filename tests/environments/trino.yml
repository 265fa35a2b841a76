name: weir-trino
channels: [conda-forge, nodefaults]
dependencies:
  - trino-server=434
