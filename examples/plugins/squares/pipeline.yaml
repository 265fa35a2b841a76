weir: 1
name: try-squares
source: {plugin: squares, up_to: 10}
target: {plugin: duckdb, path: out.duckdb}
