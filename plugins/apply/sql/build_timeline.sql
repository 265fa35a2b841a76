-- Puts each key's stored past and its new changes in the one order that counts. With `new_only` it leaves the
-- past out. `timeline` has the columns that collect_changes.sql explains, and:
--
--   pos            the order within the key, which may have gaps
--   is_new         it came in this commit
--   anchor         it stands for a stored row or version, from before the journal knew the key
--   blank          its values are unknown
--   given_seq      the feed's own sequence. In `seq`, a NULL has become the key's highest so far
--   time_given     whether the feed gave a time. `time` is never NULL
--   history_time   when history takes it
--   changed_at     the time of a new entry's change, whatever date its row has
--
-- Example, with has_history, has_sequences:
--   versions:  c0  c1  valid_from  place
--              1   a   08:00       1
--   changes:   c0  c1  arrival  seq  time
--              1   c   1        s2   -
--              1   b   3        s1   10:00
-- Result:
--   timeline:  pos  c1  time   is_new  anchor  time_given
--              1    a   08:00  false   true    true
--              2    b   10:00  true    false   true
--              3    c   12:00  true    false   false

CREATE OR REPLACE TEMP TABLE timeline AS
WITH entries AS (
  SELECT * REPLACE (
           coalesce(
             CASE WHEN NOT deleted THEN {row_date} END,   -- #if dated
-- #if history_is_empty, has_times, not dated, not new_only
             -- Nothing says since when the rows that come before a feed's first change have been there.
             CASE WHEN NOT deleted AND seq IS NULL
                   AND arrival < (SELECT coalesce(min(arrival), 1e18) FROM changes WHERE time IS NOT NULL)
                  THEN to_timestamp(0) END,
-- #end
             time, {now}) AS time),
         time IS NOT NULL OR ({dated} AND NOT deleted) AS time_given, seq AS given_seq,
         coalesce(time, {now}) AS changed_at, true AS is_new, false AS anchor, false AS blank
  FROM changes
  WHERE NOT deleted OR rekeyed OR inferred   -- #if ignores_deletes
-- #if not new_only
  UNION ALL BY NAME
  SELECT *, {inheriting: false AS inherits_@, false AS requires_@},
         true AS time_given, false AS is_new, true AS anchor, false AS blank
  FROM (
-- #if has_history
    -- A sequence puts a change after all that is stored, but a backdated row may land anywhere in it.
    -- A version gives an entry for its start, and a delete just after it if no version follows on.
    SELECT {columns}, false AS deleted, valid_from AS time, 2 * place AS arrival
    FROM versions WHERE {dated} OR next_from IS NULL
    UNION ALL BY NAME
    SELECT {key}, true AS deleted, valid_to AS time, 2 * place + 1 AS arrival
    FROM versions WHERE ({dated} OR next_from IS NULL) AND valid_to IS NOT NULL AND valid_to IS DISTINCT FROM next_from
-- #else
    SELECT {columns}, false AS deleted, to_timestamp(0) AS time, 0 AS arrival FROM stored
-- #if marks_deletes
    UNION ALL BY NAME
    SELECT {key}, true AS deleted, deleted_at AS time, 1 AS arrival FROM stored WHERE deleted_at IS NOT NULL
-- #end
-- #end
  )
-- #if trusts_journal
  ANTI JOIN journal USING ({key})
  UNION ALL BY NAME
  SELECT {columns: j.@}, false AS blank,                                -- #if has_history
  -- Whichever entry last set a value, the main table has it.
  SELECT {key: j.@}, {values: s.@}, {all key: s.@ IS NULL} AS blank,    -- #if not has_history
         {inheriting: coalesce(list_contains(from_json(j.inherits, '["VARCHAR"]'), @name), false) AS inherits_@},
         {inheriting: false AS requires_@},
         j.deleted, j.seq, j.time, j.pos AS arrival, j.anchor, true AS time_given, false AS is_new
  FROM journal AS j
  LEFT JOIN stored AS s ON {all key: j.@ = s.@}                         -- #if not has_history
-- #end
-- #end
), settled AS (
-- #if sequenced
  SELECT * REPLACE (
           -- A delete without a time takes the run's, but not one so early that its row would outlast it.
           CASE WHEN time_given THEN time ELSE max(time) OVER so_far END AS time,   -- #if dated
           CASE WHEN is_new AND seq IS NULL THEN max(seq) OVER so_far ELSE seq END AS seq)
  FROM entries WINDOW so_far AS (PARTITION BY {key} ORDER BY is_new, arrival)
-- #else
  FROM entries
-- #end
), capped AS (
-- #if orders_by_feed
  -- What is still dated in the future when its key is deleted never takes effect.
  SELECT * REPLACE (least(time, min(greatest(changed_at, {now})) FILTER (is_new AND deleted) OVER (
                      PARTITION BY {key} ORDER BY seq DESC NULLS LAST, is_new DESC, arrival DESC)) AS time)
-- #end
  FROM settled
)
SELECT *, time AS history_time,
       row_number() OVER (PARTITION BY {key} ORDER BY
                            time,   -- #if dated
                            seq NULLS FIRST, is_new, arrival) AS pos
FROM capped
