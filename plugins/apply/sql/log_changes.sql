-- Gathers in `logged` the new entries that the change table should get. An entry with a sequence is always a
-- change. One that only says how things are is a change if they were otherwise. So is a row that turns up behind
-- `watermark`, and it gives up its sequence, with which it would sort among the old changes.
--
-- Example, with watermark = NULL:
--   timeline:  c0  c1  pos  arrival  is_new
--              1   a   1    0        false
--              1   a   2    1        true
--              1   b   3    3        true
--              2   c   1    5        true
-- Result:
--   logged:    c0  c1  op
--              1   b   U
--              2   c   I

INSERT INTO logged BY NAME
WITH entries AS (
  SELECT *, rowid AS id, coalesce(is_new AND op IS NULL AND given_seq <= {watermark}, false) AS is_behind
  FROM timeline
)
SELECT {columns: e.@}, e.arrival, e.own_seq AS seq, CASE WHEN e.time_given THEN e.time END AS time,
       e.is_behind AND NOT is_state AS is_behind,
       coalesce(e.op, CASE WHEN e.follows_row THEN 'U'
                           WHEN {new_only} AND before_id IS NULL AND is_stored AND {any live: @differs(e, s)} THEN 'U'   -- #if reloads
                           ELSE 'I' END) AS op
FROM (SELECT *, NOT lag(deleted) OVER in_order AS follows_row,
             -- Of the rows that are read again, only a key's last says how things are now.
             is_behind AND NOT lead(is_behind, 1, false) OVER in_order
               AND ({may_repeat} OR NOT lag(is_behind, 1, false) OVER in_order) AS is_state,
             CASE WHEN NOT is_state THEN given_seq END AS own_seq,
             CASE WHEN is_state THEN lag(if(is_behind, NULL, id) IGNORE NULLS) OVER in_order
                  ELSE lag(id) OVER in_order END AS before_id
      FROM entries WINDOW in_order AS (PARTITION BY {key} ORDER BY pos)) AS e
LEFT JOIN timeline AS before ON before.rowid = before_id
-- #if reloads
LEFT JOIN (SELECT *, true AS is_stored FROM stored WHERE deleted_at IS NULL) AS s ON {all key: e.@ = s.@}
-- #end
WHERE e.is_new AND e.arrival >= 0
  -- A reload logs the feed's own changes first, and its net difference afterwards.
  AND (e.own_seq IS NOT NULL) = {new_only}                 -- #if reloads
  -- The rows of a first load, before a feed with sequences begins, are not among its changes.
  AND (e.given_seq IS NOT NULL OR e.op IS NOT NULL)        -- #if has_sequences, not fed_before, not reloads
  AND (e.own_seq IS NOT NULL
       OR CASE WHEN e.deleted THEN before.deleted IS FALSE
               ELSE before.deleted IS NOT FALSE OR (e.op IS NOT NULL AND NOT {may_repeat})
                    OR {any live: @differs(e, before)} END);
-- #if ignores_deletes, not reloads
INSERT INTO logged BY NAME
SELECT {columns}, arrival, op, seq, time FROM changes WHERE deleted AND NOT rekeyed AND NOT inferred
  -- A filter turns a backfill's rows into deletes too.
  AND seq IS NOT NULL   -- #if mends
;
-- #end
