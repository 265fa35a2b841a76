name: weir-mysql-9
channels: [conda-forge, nodefaults]
dependencies:
  - mysql-server=9.6
