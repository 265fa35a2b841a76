-- Weir's guard. PostgreSQL refuses to update or delete the rows of a published table that has no usable
-- replica identity. So when a statement leaves a table in that state, this takes the table out of the
-- publications that Weir made, in the same transaction. A superuser installs it, once for each database.
CREATE SCHEMA weir_guard;

-- Whether the table, or a partition of it, has no replica identity, or one with a generated column.
-- PostgreSQL objects to the latter only from version 18 on, but an upgrade runs no trigger.
-- A partitioned table is judged by its primary key, which is all that a new partition inherits.
CREATE FUNCTION weir_guard.breaks_writes(oid) RETURNS boolean LANGUAGE sql STABLE AS $rule$
  WITH RECURSIVE tree AS (
    SELECT $1::oid AS id
    UNION ALL
    SELECT c.oid FROM tree JOIN pg_inherits ON inhparent = id JOIN pg_class c ON c.oid = inhrelid AND relispartition)
  SELECT EXISTS (
    SELECT FROM tree, LATERAL (SELECT relkind, relreplident FROM pg_class WHERE oid = id OFFSET 0) c
    WHERE relkind IN ('r', 'p') AND (
      SELECT coalesce(bool_or(attgenerated <> ''), true) FROM pg_attribute
      WHERE attrelid = id AND attnum > 0 AND NOT attisdropped AND (
        (relkind = 'r' AND relreplident = 'f') OR EXISTS (
          SELECT FROM pg_index
          WHERE indrelid = id AND indimmediate AND indisvalid AND attnum = ANY ((indkey::int2[])[0 : indnkeyatts - 1])
            AND CASE WHEN relkind = 'p' OR relreplident = 'd' THEN indisprimary
                     WHEN relreplident = 'i' THEN indisreplident END))))
$rule$;

CREATE FUNCTION weir_guard.withdraw_tables() RETURNS event_trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  member record;
BEGIN
  -- The transaction's locks tell which tables it changed, also by way of a parent, an index or a cascade.
  FOR member IN
    WITH changed AS MATERIALIZED (
      SELECT relation FROM pg_locks
      WHERE pid = pg_backend_pid() AND locktype = 'relation' AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock'))
    SELECT pubname, prrelid::regclass AS name
    FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid
    WHERE obj_description(p.oid, 'pg_publication') = 'Made by Weir, and removed by ''weir drop'''
      AND prrelid IN (SELECT relation FROM changed UNION SELECT relid FROM changed, pg_partition_ancestors(relation))
  LOOP
    CONTINUE WHEN NOT weir_guard.breaks_writes(member.name);
    EXECUTE format('ALTER PUBLICATION %I DROP TABLE ONLY %s', member.pubname, member.name);
    RAISE NOTICE 'Weir took % out of the publication %, where its updates would fail', member.name, member.pubname;
  END LOOP;
EXCEPTION WHEN OTHERS THEN
  RAISE WARNING 'Weir''s guard failed: %', SQLERRM;
END $$;

CREATE EVENT TRIGGER weir_guard ON ddl_command_end
  WHEN TAG IN ('ALTER TABLE', 'ALTER TYPE', 'DROP COLLATION', 'DROP DOMAIN', 'DROP EXTENSION', 'DROP FUNCTION',
               'DROP INDEX', 'DROP OWNED', 'DROP SCHEMA', 'DROP TYPE')
  EXECUTE FUNCTION weir_guard.withdraw_tables();
-- Migration tools may set session_replication_role.
ALTER EVENT TRIGGER weir_guard ENABLE ALWAYS;
