-- What PostgreSQL needs besides the first schema.

-- Readers page through the log by id, so ids must become visible in order. A writer holds this
-- lock from drawing its id until it commits.
CREATE FUNCTION take_turn() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(x'4673746c'::int, 2);
    RETURN NULL;
END $$;
CREATE TRIGGER ids_in_order BEFORE INSERT ON decisions
    FOR EACH STATEMENT EXECUTE FUNCTION take_turn();

CREATE TABLE forestall_version (version BIGINT NOT NULL);
INSERT INTO forestall_version VALUES (0);
