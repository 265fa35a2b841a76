weir: 1
name: shop
source: {plugin: duckdb, path: shop.duckdb}
target: {plugin: duckdb, path: warehouse.duckdb}
datasets:
  main.orders:
    detect: {plugin: watermark, column: updated_at}
  main.addresses:
    key: [customer]
    detect: {plugin: watermark, column: entered_at}
    history: {from: moved_in}
