-- Appends `logged` to a table of changes, less those that it holds already, which are in `held`. A change
-- without a sequence gets one that sorts after all that are stored, and before the feed's next.
--
-- Example, with skips_held, has_key, last_sequence = 's1', numbered = 7, load = NULL, watermark = NULL:
--   held:     c0  c1  op  seq
--             1   a   I   s1
--   logged:   c0  c1  op  seq  arrival
--             1   a   I   s1   1
--             2   b   I   -    3
-- Result:
--   appends:  c0  seq                     time
--             2   s100000000000000000008  12:00

-- name: sequences
SELECT DISTINCT seq FROM logged WHERE seq IS NOT NULL

-- name: behind
FROM logged WHERE is_behind

-- name: keys
SELECT DISTINCT {key} FROM logged WHERE seq IS NOT NULL

-- name: appends
WITH unheld AS (
-- #if skips_held
  -- A delete is told by its key alone.
  FROM (SELECT *, struct_pack({key: @ := @}, {fed_values: @ := if(op <> 'D' OR NOT {has_key}, @, NULL)},
                              deleted := op = 'D') AS content
        FROM logged
        QUALIFY seq IS NULL OR row_number() OVER (PARTITION BY seq, content ORDER BY arrival) = 1) AS l
  -- A join on "this or that" would compare each row with every other.
  ANTI JOIN (SELECT unnest([seq] || if({skips_by_values}, [NULL], []) || if({watermark} IS NULL, [], [''])) AS seq,
                    struct_pack({key: @ := @}, {fed_values: @ := if(op <> 'D' OR NOT {has_key}, @, NULL)},
                                deleted := op = 'D') AS content
             FROM held) AS h
  -- A row behind the watermark may be held under a sequence that Weir made, so any will do.
  ON l.content IS NOT DISTINCT FROM h.content AND if(l.is_behind, '', l.seq) IS NOT DISTINCT FROM h.seq
-- #else
  FROM logged
-- #end
)
SELECT {columns}, op, coalesce(time, {now}) AS time, {load} AS load,
       coalesce(seq,
                {last_sequence} || lpad(({numbered} + sum((seq IS NULL)::INT) OVER so_far)::VARCHAR, 20, '0')) AS seq
FROM unheld
WINDOW so_far AS (ORDER BY arrival ROWS UNBOUNDED PRECEDING)
ORDER BY arrival

-- name: totals
SELECT max(seq), count(*) - count(seq) FROM logged
