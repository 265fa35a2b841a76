weir: 1
name: shop
description: Orders and customers, with the customers' history
source: {plugin: files, url: exports}
target: {plugin: duckdb, path: shop.duckdb}
schedule: {every: 15m}
defaults: {key: id, detect: compare}
datasets:
  customers: {history: true}
  orders:
    transform: {check: "${total} >= 0", action: reject}
