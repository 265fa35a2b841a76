weir: 1
name: try-redact
source: {plugin: files, url: people.csv}
target: {plugin: duckdb, path: out.duckdb}
defaults:
  transform: {plugin: redact, columns: card, keep: 4}
