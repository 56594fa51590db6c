// Package surface has only tests. They hold what users rely on to the records
// in testdata, and docs/commands.md to the commands, so that no change to
// either lands unnoticed. To accept a change:
//
//	go test ./internal/surface -update
//
// They also run, load or compile the manual's examples, and follow its links.
package surface
