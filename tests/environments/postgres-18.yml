name: weir-postgres-18
channels: [conda-forge, nodefaults]
dependencies:
  - postgresql=18
