//go:build integration && (amd64 || arm64)

package sandbox

import "testing"

func init() { unavailable = (*testing.T).Fatal }
