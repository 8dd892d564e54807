-- What PostgreSQL needs besides the second schema.

-- Decisions commit side by side, so their ids may become visible out of order. A writer holds this
-- lock from drawing its id until it commits. It keeps nobody out, but shows a reader whom to wait for.
DROP TRIGGER ids_in_order ON decisions;
DROP FUNCTION take_turn();
CREATE FUNCTION announce_writer() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(x'4673746c'::int, 2);
    RETURN NULL;
END $$;
CREATE TRIGGER writers_are_seen BEFORE INSERT ON decisions
    FOR EACH STATEMENT EXECUTE FUNCTION announce_writer();
CREATE TRIGGER writers_are_seen BEFORE INSERT ON ungated_calls
    FOR EACH STATEMENT EXECUTE FUNCTION announce_writer();
