# A data mart is a pipeline of queries on what another has loaded. Try: weir serve shop.yaml mart.yaml
weir: 1
name: mart
source: {plugin: duckdb, path: shop.duckdb}
target: {plugin: duckdb, path: mart.duckdb}
schedule: {after: shop}
datasets:
  sales_by_city:
    query: |
      SELECT city, count(*) AS orders, sum(total) AS total
      FROM orders JOIN customers ON customers.id = customer_id
      GROUP BY city
