# Start the service first: python3 ../../singer/server.py ../../singer/tickets.json 8765
weir: 1
name: try-rest
source: {plugin: rest, url: "http://127.0.0.1:8765"}
target: {plugin: duckdb, path: out.duckdb}
