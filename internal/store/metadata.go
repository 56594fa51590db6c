package store

import (
	"context"
	"database/sql"
	"errors"
)

// Metadata returns a small value that belongs to no table, or "".
func (db *DB) Metadata(ctx context.Context, key string) (string, error) {
	return MetadataIn(ctx, db, key)
}

// MetadataIn is [DB.Metadata] in the caller's transaction.
func MetadataIn(ctx context.Context, q Querier, key string) (string, error) {
	value, err := First(ctx, q, Column[string], `SELECT value FROM metadata WHERE key = $1`, key)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return value, err
}

// SetMetadata stores a value for [DB.Metadata].
func (db *DB) SetMetadata(ctx context.Context, key, value string) error {
	return db.Write(ctx, func(tx *sql.Tx) error { return SetMetadataIn(ctx, tx, key, value) })
}

// SetMetadataIn is [DB.SetMetadata] in the caller's transaction.
func SetMetadataIn(ctx context.Context, tx *sql.Tx, key, value string) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO metadata (key, value, updated_at) VALUES ($1, $2, $3)
		ON CONFLICT (key) DO UPDATE SET value = excluded.value, updated_at = excluded.updated_at`, key, value, Now())
	return err
}

// SettleMetadata stores a value unless the key has one, and returns the one that it has now.
func (db *DB) SettleMetadata(ctx context.Context, key, value string) (string, error) {
	if _, err := db.Exec(ctx, `INSERT INTO metadata (key, value, updated_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, key, value, Now()); err != nil {
		return "", err
	}
	return db.Metadata(ctx, key)
}
