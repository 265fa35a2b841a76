name: weir-mysql-8
channels: [conda-forge, nodefaults]
dependencies:
  - mysql-server=8.4
