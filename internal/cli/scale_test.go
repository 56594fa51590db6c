//go:build !integration

package cli_test

// The crash and soak tests are brief here, and thorough with the tag integration.
const usualKills, usualSoakKills, usualSoakEvents = 4, 2, 40
