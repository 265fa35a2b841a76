-- The usual key needs no timeline: its changes are whole rows, and each comes after all that is stored and after
-- the one before. This writes those keys' changes, and leaves the others. It runs in the scratch database or in
-- the target, so apart from `incoming` and `remove` it keeps to the SQL of WeirWork in plugin.h.
-- The smaller or narrower side of a join stands on its right, and no inner join has a grouping on its left, where
-- DuckDB's join filters can lose rows.
--
-- Example, with has_history, has_times, compares:
--   all_versions:     c0  c1  valid_from  valid_to
--                     1   a   08:00       -
--                     2   b   11:00       -
--   changes:          c0  c1  time   arrival
--                     1   x   09:00  1
--                     1   y   10:00  3
--                     2   z   10:00  5
-- Result:
--   upserts:          c0  c1
--                     1   y
--   new_versions:     c0  c1  valid_from  valid_to
--                     1   x   09:00       10:00
--                     1   y   10:00       -
--   closed_versions:  c0  valid_from  valid_to
--                     1   08:00       09:00
--   changes:          c0  c1
--                     2   z

-- name: incoming
-- `since` is when history takes the change.
SELECT {columns}, rowid AS id, arrival, deleted, seq, coalesce(time, {now}) AS time,
       {version_start: coalesce(time, {now})} AS since, {any inheriting: rekeyed OR inherits_@} AS is_partial
FROM changes

-- name: matched
-- Compares each change with its key's stored row `s`, and with the end of its journal.
WITH
-- #if compares
past AS NOT MATERIALIZED (
  SELECT {columns}, valid_from, valid_to FROM {all_versions} AS v                              -- #if has_history
  SELECT {columns}, to_timestamp(0) AS valid_from, deleted_at AS valid_to FROM {all_stored} AS v   -- #if not has_history
), closed AS (
  SELECT {key}, max(valid_to) AS until FROM past WHERE valid_to IS NOT NULL GROUP BY {key}
),
-- #end
-- #if has_journal
journaled AS (
  SELECT {key}, max(pos) AS entries, max(seq COLLATE "C") AS seq, max(time) AS until
  FROM {all_journal} AS j GROUP BY {key}
),
-- #end
matched AS (
  SELECT {key: c.@}, c.id, c.arrival, c.deleted, c.seq COLLATE "C" AS seq, c.since,
         c.time,                     -- #if soft_deletes
         j.entries AS journaled,     -- #if has_journal
-- #if compares
         s.valid_from, s.valid_from IS NOT NULL AS was_live,
         s.valid_from IS NULL OR c.deleted OR {any versioned: @differs(c, s)} AS begins,
         {any unversioned: @differs(c, s)} AS differs_otherwise,
-- #else
         true AS was_live, true AS begins, false AS differs_otherwise,
-- #end
         NOT c.is_partial
         AND coalesce(c.since > greatest(s.valid_from, closed.until), true)                 -- #if has_history
         AND coalesce(c.since > j.until, true)                                              -- #if has_history, has_journal
         AND c.seq IS NOT NULL AND coalesce(c.seq COLLATE "C" > j.seq, true)                -- #if has_journal
         -- A key that was deleted before the journal knew it would need two anchors.
         AND (j.entries IS NOT NULL OR s.valid_from IS NOT NULL OR closed.until IS NULL)    -- #if has_journal, compares
-- #if doubts_main
         AND ({all key: m.@ IS NULL}) = (s.valid_from IS NULL) AND NOT {any live: @differs(m, s)}
-- #end
         AS follows_stored
  FROM {incoming} AS c
  LEFT JOIN (SELECT * FROM past WHERE valid_to IS NULL) AS s ON {all key: c.@ = s.@}   -- #if compares
-- #if doubts_main
  LEFT JOIN (SELECT * FROM {all_stored} AS v
             WHERE deleted_at IS NULL   -- #if marks_deletes
            ) AS m ON {all key: c.@ = m.@}
-- #end
  LEFT JOIN closed ON {all key: c.@ = closed.@}                                        -- #if compares
  LEFT JOIN journaled AS j ON {all key: c.@ = j.@}                                     -- #if has_journal
)
SELECT * FROM matched

-- name: entries
-- One for each change, with what is to be written of it.
WITH ordered AS (
  SELECT *, begins OR differs_otherwise AS changed,
         row_number() OVER in_order AS pos, lead(id) OVER in_order IS NULL AS is_last,
         lead(time) OVER in_order AS next_time,       -- #if soft_deletes
         lead(since) OVER in_order AS next_since,     -- #if has_history
         -- The last change of an earlier instant, which is the one that history keeps of those.
         rank() OVER (PARTITION BY {key} ORDER BY since) - 1 AS before_pos,   -- #if has_history, has_times
         0 AS before_pos,                                                     -- #if has_history, not has_times
         lag(id) OVER in_order IS NULL OR coalesce(seq > lag(seq) OVER in_order, false)
         OR (seq IS NOT DISTINCT FROM lag(seq) OVER in_order AND arrival > lag(arrival) OVER in_order)   -- #if not has_journal
         AS follows_last
  FROM {matched} AS m
  WINDOW in_order AS (PARTITION BY {key} ORDER BY
                        since,   -- #if has_history, has_times
                        seq,     -- #if has_sequences
                        arrival)
), unusual AS (
  SELECT {key} FROM ordered WHERE NOT (follows_stored AND follows_last)
-- #if has_history
     -- Though a later change of its instant overrules it, it gives its values to the stored version.
     OR (before_pos = 0 AND next_since = since AND changed AND NOT begins)
-- #end
-- #if has_history, has_times
  UNION ALL
  -- Two of its changes make one version.
  SELECT {key: c.@}
  FROM {incoming} AS c JOIN (
    SELECT b.*, pair.id AS next_id FROM {incoming} AS b JOIN (
      SELECT e.id, p.id AS before_id FROM ordered AS e JOIN ordered AS p ON {all key: e.@ = p.@} AND p.pos = e.before_pos
      WHERE e.before_pos > 0 AND NOT p.is_last AND NOT e.deleted AND NOT p.deleted) AS pair ON b.id = pair.before_id
  ) AS b ON c.id = b.next_id
  WHERE NOT {any versioned: @differs(c, b)}
-- #end
), settled AS (
  SELECT e.*, {all key: u.@ IS NULL} AS is_usual,
         next_since IS DISTINCT FROM since AS is_kept,                                 -- #if has_history
         max(pos) FILTER (WHERE NOT deleted) OVER (PARTITION BY {key: e.@}) AS row_pos   -- #if soft_deletes
         CASE WHEN is_last THEN pos END AS row_pos                                     -- #if not soft_deletes
  FROM ordered AS e LEFT JOIN (SELECT DISTINCT {key} FROM unusual) AS u ON {all key: e.@ = u.@}
)
SELECT {key}, id, is_usual,
       is_usual AND is_last AND NOT deleted AND NOT was_live AS inserts,
       is_usual AND is_last AND NOT deleted AND was_live AND changed AS updates,
       is_usual AND is_last AND deleted AND was_live AS removes,
-- #if soft_deletes
       is_usual AND pos = row_pos AND (changed OR NOT is_last) AS upserts, next_time AS deleted_at,
       CASE WHEN is_usual AND row_pos IS NULL AND pos = 1 AND was_live THEN time END AS marked_at
-- #else
       is_usual AND is_last AND NOT deleted AND changed AS upserts
-- #end
-- #if has_history
       , is_usual AND is_kept AND NOT deleted AND (begins OR before_pos > 0) AS opens,
       is_usual AND is_kept AND before_pos = 0 AND changed AND NOT begins AS rewrites,
       CASE WHEN is_usual AND is_kept AND before_pos = 0 AND was_live
            THEN CASE WHEN begins THEN since WHEN NOT changed THEN next_since END END AS closes_at,
       valid_from, next_since
-- #end
-- #if has_journal
       -- The journal keeps every change with history, and otherwise those from the last row or hard delete on.
       , CASE WHEN NOT is_usual THEN NULL
              WHEN {has_history} OR ({soft_deletes} AND row_pos IS NULL)
              THEN coalesce(journaled, CAST(was_live AS integer)) + pos
              WHEN pos >= row_pos THEN pos - row_pos + 1 END AS entry,
       is_usual AND pos = 1 AND was_live AND journaled IS NULL
         AND ({has_history} OR ({soft_deletes} AND row_pos IS NULL)) AS anchors,
       is_usual AND is_last AND NOT {has_history} AND journaled > pos - row_pos + 1 AS resets
-- #end
FROM settled

-- name: counts
-- Those of the main table's rows, and then the sizes of the sections that follow.
SELECT count(*) FILTER (WHERE inserts) AS inserted, count(*) FILTER (WHERE updates) AS updated,
       count(*) FILTER (WHERE removes) AS deleted, count(*) FILTER (WHERE NOT is_usual) AS others,
       count(*) FILTER (WHERE removes) AS deletes,   -- #if not soft_deletes
       count(*) FILTER (WHERE upserts) AS upserts
       , count(marked_at) AS marks                   -- #if soft_deletes
-- #if has_history
       , count(*) FILTER (WHERE opens) AS new_versions, count(*) FILTER (WHERE rewrites) AS rewritten_versions,
       count(closes_at) AS closed_versions
-- #end
-- #if has_journal
       , count(*) FILTER (WHERE resets) AS forgotten_entries, count(*) FILTER (WHERE anchors) AS anchors,
       count(entry) AS new_entries
-- #end
FROM {entries} AS e

-- name: deletes
SELECT {key} FROM {entries} AS e WHERE removes

-- name: upserts
-- Most changes are written as they came, so here and in `new_versions` the join holds only the others.
-- #if soft_deletes
SELECT {columns: c.@}, e.deleted_at
FROM {incoming} AS c LEFT JOIN (SELECT * FROM {entries} AS e WHERE upserts IS NOT TRUE OR deleted_at IS NOT NULL) AS e
-- #else
SELECT {columns: c.@}, NULL AS deleted_at
FROM {incoming} AS c LEFT JOIN (SELECT * FROM {entries} AS e WHERE upserts IS NOT TRUE) AS e
-- #end
ON e.id = c.id WHERE e.id IS NULL OR upserts

-- name: marks
SELECT {key}, marked_at AS deleted_at FROM {entries} AS e WHERE marked_at IS NOT NULL   -- #if soft_deletes

-- name: new_versions
SELECT {columns: c.@}, c.since AS valid_from, next_since AS valid_to
FROM {incoming} AS c LEFT JOIN (SELECT * FROM {entries} AS e WHERE opens IS NOT TRUE OR next_since IS NOT NULL) AS e
ON e.id = c.id WHERE e.id IS NULL OR opens

-- name: rewritten_versions
-- Only columns that make no version have changed.
SELECT {columns: c.@}, valid_from, next_since AS valid_to
FROM {incoming} AS c JOIN {entries} AS e ON e.id = c.id WHERE rewrites

-- name: closed_versions
SELECT {key}, valid_from, closes_at AS valid_to FROM {entries} AS e WHERE closes_at IS NOT NULL

-- name: forgotten_entries
SELECT {key} FROM {entries} AS e WHERE resets   -- #if has_journal

-- name: anchors
-- #if has_journal
SELECT 1 AS pos, NULL AS seq, false AS deleted, true AS anchor, NULL AS inherits,
-- #if has_history
       {columns: s.@}, s.valid_from AS time
FROM {all_versions} AS s JOIN {entries} AS e ON {all key: e.@ = s.@} WHERE anchors AND s.valid_to IS NULL
-- #else
       {key}, to_timestamp(0) AS time
FROM {entries} AS e WHERE anchors
-- #end
-- #end

-- name: new_entries
-- #if has_journal
SELECT entry AS pos, c.seq, c.deleted, false AS anchor, NULL AS inherits, {columns: c.@}, c.time
FROM {incoming} AS c JOIN {entries} AS e ON e.id = c.id WHERE entry IS NOT NULL
-- #end

-- name: others
SELECT id FROM {entries} AS e WHERE NOT is_usual

-- name: remove
CREATE OR REPLACE TEMP TABLE changes AS FROM changes WHERE rowid IN (FROM {others})
