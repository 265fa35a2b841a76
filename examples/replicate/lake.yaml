# Keeps Iceberg tables, with history, from the files in ./task, which are laid out as Qlik Replicate writes them.
# It needs no server: the tables and their catalog go into ./lake.
weir: 1
name: shop
# In production leave `settle` at its default, so that a full load is not read while Replicate still writes it.
source: {plugin: replicate, url: task, settle: 0s}
target: {plugin: iceberg, warehouse: lake}
defaults: {history: true}
