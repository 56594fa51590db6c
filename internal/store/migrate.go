package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/database"
)

// A Schema is one subsystem's tables. Files has a folder "migrations" of goose
// SQL files, numbered from 1 with no gaps. A released one is never edited.
type Schema struct {
	Scope string
	Files fs.FS
}

//go:embed migrations
var migrations embed.FS

var ownSchema = Schema{Scope: "store", Files: migrations}

func (db *DB) migrate(ctx context.Context, schemas []Schema) error {
	if _, err := db.writer.ExecContext(ctx, `
		CREATE TABLE IF NOT EXISTS schema_migrations (
			scope      TEXT NOT NULL,
			version    BIGINT NOT NULL,
			applied_at TEXT NOT NULL,
			PRIMARY KEY (scope, version)
		)`); err != nil {
		return err
	}
	// Check all before changing any, and spare the usual start the cost of goose.
	var pending []Schema
	for _, schema := range schemas {
		files, err := fs.ReadDir(schema.Files, "migrations")
		if err != nil {
			return err
		}
		stored, err := versions(schema.Scope).GetLatestVersion(ctx, db.writer)
		switch known := int64(len(files)); {
		case err != nil:
			return err
		case stored > known:
			return fmt.Errorf("a newer Steward has written it (%s is at version %d, and this one knows %d); upgrade Steward",
				schema.Scope, stored, known)
		case stored < known:
			pending = append(pending, schema)
		}
	}
	for _, schema := range pending {
		if err := db.apply(ctx, schema); err != nil {
			return fmt.Errorf("migrating %s: %w", schema.Scope, err)
		}
	}
	return nil
}

func (db *DB) apply(ctx context.Context, schema Schema) error {
	files, err := fs.Sub(schema.Files, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectCustom, db.writer, files,
		goose.WithStore(versions(schema.Scope)), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// versions shows goose one scope of schema_migrations as if it were the whole
// table. Goose expects a version 0, which is implied and not stored.
type versions string

func (versions) Tablename() string { return "schema_migrations" }

func (versions) TableExists(context.Context, database.DBTxConn) (bool, error) { return true, nil }

func (versions) CreateVersionTable(context.Context, database.DBTxConn) error { return nil }

func (v versions) Insert(ctx context.Context, db database.DBTxConn, req database.InsertRequest) error {
	_, err := db.ExecContext(ctx, `INSERT INTO schema_migrations (scope, version, applied_at) VALUES ($1, $2, $3)`,
		string(v), req.Version, Now())
	return err
}

func (versions) Delete(context.Context, database.DBTxConn, int64) error {
	return errors.New("migrations only go forward")
}

func (v versions) GetLatestVersion(ctx context.Context, db database.DBTxConn) (int64, error) {
	return First(ctx, db, Column[int64], `SELECT coalesce(max(version), 0) FROM schema_migrations WHERE scope = $1`, string(v))
}

func (v versions) GetMigration(ctx context.Context, db database.DBTxConn, version int64) (*database.GetMigrationResult, error) {
	latest, err := v.GetLatestVersion(ctx, db)
	if err == nil && version > latest {
		err = database.ErrVersionNotFound
	}
	return &database.GetMigrationResult{IsApplied: err == nil}, err
}

func (v versions) ListMigrations(ctx context.Context, db database.DBTxConn) ([]*database.ListMigrationsResult, error) {
	latest, err := v.GetLatestVersion(ctx, db)
	var applied []*database.ListMigrationsResult
	for version := latest; version >= 0; version-- {
		applied = append(applied, &database.ListMigrationsResult{Version: version, IsApplied: true})
	}
	return applied, err
}
