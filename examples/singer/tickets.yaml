# Start the service first: python3 server.py tickets.json 8765
weir: 1
name: tickets
source:
  plugin: stitch
  command: [python3, tap.py]
  config: {url: "http://127.0.0.1:8765"}
target: {plugin: duckdb, path: tickets.duckdb}
defaults: {history: true}
