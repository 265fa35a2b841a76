-- Keys do not depend on each other, so a large commit goes in partitions that DuckDB can sort and join in
-- memory. Each table is sorted once, so that a partition reads only its own stretch of what has spilled.
--
-- Example, with table = changes:
--   changes:         c0  c1
--                    1   a
-- Result:
--   sorted_changes:  c0  part
--                    1   0
--   changes:         c0  c1
--                    1   a

-- name: sort
CREATE OR REPLACE TEMP TABLE sorted_{table} AS
SELECT *, hash({key}) % {partitions} AS part FROM {table} ORDER BY part;
DROP TABLE {table};

-- name: select
CREATE OR REPLACE TEMP TABLE {table} AS SELECT * EXCLUDE (part) FROM sorted_{table} WHERE part = {partition}
