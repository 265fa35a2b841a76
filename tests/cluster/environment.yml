name: weir-cluster
channels: [conda-forge, nodefaults]
dependencies:
  - trino-server=434
