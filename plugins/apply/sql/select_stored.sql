-- Narrows what was loaded to the keys in `changes`. It makes `stored`, which has the main table's rows,
-- `versions`, which has the history's with their `place` and the start of the next, and `journal`.
--
-- Example, with has_history, loaded_others:
--   changes:       c0
--                  1
--   all_versions:  c0  c1  valid_from  valid_to
--                  1   a   08:00       09:00
--                  1   b   10:00       -
--                  2   c   08:00       -
-- Result:
--   versions:      c1  place  next_from
--                  a   1      10:00
--                  b   2      -
--   stored:        c0  c1  deleted_at
--                  1   b   -

-- #if has_history
CREATE OR REPLACE TEMP TABLE versions AS
SELECT *, lead(valid_from) OVER of_key AS next_from, row_number() OVER of_key AS place
FROM all_versions
SEMI JOIN changes USING ({key})   -- #if loaded_others
WINDOW of_key AS (PARTITION BY {key} ORDER BY valid_from);
-- #end
-- #if has_journal
CREATE OR REPLACE TEMP TABLE journal AS FROM all_journal
SEMI JOIN changes USING ({key})   -- #if loaded_others
;
-- #end
-- #if reads_main
CREATE OR REPLACE TEMP TABLE stored_rows AS FROM all_stored
SEMI JOIN changes USING ({key})   -- #if loaded_others
;
CREATE OR REPLACE TEMP VIEW stored AS FROM stored_rows;
-- #else
CREATE OR REPLACE TEMP VIEW stored AS SELECT *, NULL::TIMESTAMPTZ AS deleted_at FROM versions WHERE valid_to IS NULL;
-- #end
