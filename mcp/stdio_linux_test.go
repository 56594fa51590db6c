package mcp_test

import (
	"os"
	"strings"
	"testing"
	"time"
)

// wantGone waits for a process to end. One that is not our child can only be
// polled, and may linger as a zombie. Its pipes close with its last thread.
func wantGone(t *testing.T, pid string) {
	t.Helper()
	deadline := time.Now().Add(30 * time.Second)
	for now := range time.Tick(5 * time.Millisecond) {
		status, err := os.ReadFile("/proc/" + pid + "/status")
		if err != nil || strings.Contains(string(status), "(zombie)") && strings.Contains(string(status), "Threads:\t1\n") {
			return
		}
		if now.After(deadline) {
			t.Fatalf("process %s is alive", pid)
		}
	}
}

func TestCloseEndsTheWholeGroup(t *testing.T) {
	for quirk, limit := range map[string]time.Duration{"plain": 450 * time.Millisecond, "stubborn": 2 * time.Second} {
		t.Run(quirk, func(t *testing.T) {
			// A busy machine may hold up one attempt. A needless wait would hold up all.
			for range 10 {
				client := connect(t, overStdio(quirk))
				server, descendant := call(t, client, "pid", "").Text, call(t, client, "descend", "").Text
				start := time.Now()
				client.Close()
				took := time.Since(start)
				wantGone(t, server)
				wantGone(t, descendant)
				if t.Log(took); took <= limit {
					return
				}
			}
			t.Errorf("Close always took more than %s", limit)
		})
	}
}

func TestDeathIsNoticedThoughADescendantHoldsTheOutput(t *testing.T) {
	client := connect(t, overStdio("plain"))
	descendant := call(t, client, "descend", "").Text
	wantError(t, callError(t, client, "die"), "exit status 9")
	wantGone(t, descendant)
}

func TestDeathBetweenCallsCostsNoCall(t *testing.T) {
	client := connect(t, overStdio("plain"))
	pid := call(t, client, "pid", "").Text
	call(t, client, "last words", "")
	wantGone(t, pid)
	call(t, client, "echo", "")
}
