"""Triggers that hold the candidate at its write or at its COMMIT, and count the commits of the contested row."""

from pytest_sdd.database.sql import literal

# Advisory locks. The candidate stops at one for as long as the judge holds it.
AT_WRITE = 0x5DD_0000_0001
AT_COMMIT = 0x5DD_0000_0002

COUNT_COMMITS = "SELECT count(*) FROM sdd_race.commits"


def trigger_statements(table: str, alias: str, where: str, role: str) -> str:
    """Give the SQL that installs the triggers. `table` and `alias` are quoted already."""
    after_write = f"""
        #variable_conflict use_column
        BEGIN
            IF EXISTS (SELECT FROM (SELECT NEW.*) {alias} WHERE ({where}\n))
                AND NOT EXISTS (SELECT FROM (SELECT OLD.*) {alias} WHERE TG_OP = 'UPDATE' AND ({where}\n))
            THEN
                PERFORM pg_advisory_xact_lock_shared({AT_WRITE});
                SET CONSTRAINTS sdd_race.at_commit DEFERRED;
                INSERT INTO sdd_race.pending VALUES (false);
            END IF;
            RETURN NULL;
        END
    """
    # SET CONSTRAINTS ALL IMMEDIATE fires a deferred trigger before the COMMIT. A probe row tells the two
    # apart: its own trigger removes it at once only in that mode. The trigger then defers itself again.
    at_commit = f"""
        #variable_conflict use_column
        BEGIN
            IF NEW.probe THEN
                DELETE FROM sdd_race.pending WHERE id = NEW.id;
                RETURN NULL;
            END IF;
            INSERT INTO sdd_race.pending VALUES (true, -NEW.id);
            IF NOT EXISTS (SELECT FROM sdd_race.pending WHERE id = -NEW.id) THEN
                SET CONSTRAINTS sdd_race.at_commit DEFERRED;
                INSERT INTO sdd_race.pending VALUES (false);
            ELSIF EXISTS (SELECT FROM {table} WHERE ({where}\n)) THEN
                PERFORM pg_advisory_xact_lock_shared({AT_COMMIT});
                INSERT INTO sdd_race.commits VALUES (pg_current_xact_id()) ON CONFLICT DO NOTHING;
            END IF;
            RETURN NULL;
        END
    """
    function = "RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS"
    return f"""
        CREATE SCHEMA sdd_race;
        CREATE TABLE sdd_race.pending (probe boolean, id serial);
        CREATE TABLE sdd_race.commits (transaction text UNIQUE);
        CREATE FUNCTION sdd_race.after_write() {function} {literal(after_write)};
        CREATE FUNCTION sdd_race.at_commit() {function} {literal(at_commit)};
        CREATE TRIGGER sdd_race AFTER INSERT OR UPDATE ON {table}
            FOR EACH ROW WHEN (session_user = {literal(role)}) EXECUTE FUNCTION sdd_race.after_write();
        CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON sdd_race.pending
            INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION sdd_race.at_commit();
    """
