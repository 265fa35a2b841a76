weir: 1
name: try-rising
source: {plugin: files, url: people.csv}
target: {plugin: duckdb, path: out.duckdb}
defaults:
  key: id
  detect: {plugin: rising, column: updated_at}
