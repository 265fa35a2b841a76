weir: 1
name: try-countdown
source: {plugin: countdown}
target: {plugin: duckdb, path: out.duckdb}
