-- Has the target run write_next_changes.sql. Rows that need no gathering go there as they come, into `pushed`, and
-- this stands in for that file's `incoming`. The rows that it leaves are `returned` to the spool.
--
-- Example, with has_times, wanted = true:
--   pushed:    c0  c1  id  deleted  time
--              1   a   0   false    10:00
--              2   -   1   true     -
-- Result:
--   incoming:  c0  arrival  since  seq
--              1   0        10:00  -
--              2   1        12:00  -
--   returned:  c0  op  time   id
--              1   -   10:00  0
--              2   D   -      1

-- name: incoming
SELECT {columns}, id, id AS arrival, deleted, false AS is_partial,
       seq,                                                             -- #if has_sequences
       CAST(NULL AS text) AS seq,                                       -- #if not has_sequences
       coalesce(time, {now}) AS time, coalesce(time, {now}) AS since    -- #if has_times
       {now} AS time, {now} AS since                                    -- #if not has_times
FROM {pushed}

-- name: returned
SELECT {columns}, id, CASE WHEN deleted THEN 'D' END AS op
       , seq    -- #if has_sequences
       , time   -- #if has_times
FROM {pushed} WHERE {wanted}
