//go:build integration

package cli_test

const usualKills, usualSoakKills, usualSoakEvents = 12, 5, 200
