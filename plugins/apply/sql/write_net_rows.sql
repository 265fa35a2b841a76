-- Without a key, equal rows are counted. A delete in the target removes all the rows that it matches, so those
-- that are to stay are written again.
--
-- Example, with since = 0, content = c0 || c1:
--   changes:   c0  c1  deleted  arrival
--              1   a   true     1
--              2   b   false    3
--              3   c   false    5
--              3   c   true     7
--   matched:   c0  c1
--              1   a
--              1   a
--              1   z
-- Result:
--   missing:   c0
--   appends:   c0  c1
--              1   a
--              1   z
--              2   b

-- name: count
-- Rows are equal if their `content` is. Each has a `copy`, which numbers it among its equals, the deletes apart from
-- the inserts.
CREATE OR REPLACE TEMP TABLE net AS
SELECT {columns}, content, deleted, copy - inserts AS copy
FROM (SELECT *, row_number() OVER (PARTITION BY content, deleted) AS copy,
             count(*) FILTER (NOT deleted) OVER (PARTITION BY content) AS inserts,
             count(*) FILTER (deleted) OVER (PARTITION BY content) AS deletes
      FROM (SELECT *, {content} AS content FROM changes WHERE arrival > {since}))
WHERE copy > if(deleted, inserts, deletes)

-- name: unmatchable
-- The stub of a long value starts with this character.
SELECT {fed: count(*) FILTER (@ IS NULL OR starts_with(@::VARCHAR, chr(1)))} FROM net WHERE deleted

-- name: pair
CREATE OR REPLACE TEMP TABLE found AS
SELECT *, row_number() OVER (PARTITION BY content) AS copy FROM (SELECT *, {content} AS content FROM matched)

-- name: missing
FROM net AS n ANTI JOIN found AS f ON n.content IS NOT DISTINCT FROM f.content AND n.copy = f.copy WHERE deleted

-- name: appends
SELECT {columns} FROM found AS f
ANTI JOIN (FROM net WHERE deleted) AS n ON n.content IS NOT DISTINCT FROM f.content AND n.copy = f.copy
UNION ALL
SELECT {columns} FROM net WHERE NOT deleted
