package mcp_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/steward/steward/mcp"
)

func logged(server mcp.Server) (mcp.Server, *recorder) {
	log := newRecorder()
	server.Stderr = log
	return server, log
}

func TestHowAServerMeetsTheProbe(t *testing.T) {
	t.Parallel()
	// The cases only wait, so they all run at once, as t.Parallel would not let them.
	var cases sync.WaitGroup
	defer cases.Wait()
	for _, tt := range []struct {
		quirk, era string
		starts     int
	}{
		{"refuses", "legacy", 1},
		{"answers emptily", "legacy", 1},
		{"answers without id", "legacy", 1},
		{"ignores", "legacy", 1},
		{"cold", "legacy", 1},
		{"exits", "legacy", 2},
		{"sulks", "legacy", 2},
		{"goes deaf", "legacy", 2},
		{"modern", "modern", 1},
		{"cold modern", "modern", 2},
	} {
		cases.Go(func() {
			t.Run(tt.quirk, func(t *testing.T) {
				server, log := logged(overStdio(tt.quirk))
				if tt.quirk == "goes deaf" {
					server.StartTimeout = 14 * time.Second // the spare starts at half time
				}
				client := connect(t, server)
				wantEqual(t, client.Instructions(), tt.era)
				wantEqual(t, call(t, client, "echo", "").Text, "{}")
				client.Close()
				wantEqual(t, log.count("started"), tt.starts)
			})
		})
	}
}

func TestOfferedRevisions(t *testing.T) {
	wantEqual(t, call(t, connect(t, overStdio("offers older")), "revision", "").Text, "2025-06-18")

	server, log := logged(overStdio("offers newer"))
	wantError(t, connectError(t, server), "2099-01-01", "2026-07-28")
	wantEqual(t, log.count("got initialize"), 0)
}

func TestOddOutput(t *testing.T) {
	server, log := logged(overStdio("noisy"))
	client := connect(t, server)
	wantEqual(t, len(call(t, client, "big", "").Text), 6<<20)
	wantEqual(t, call(t, client, "batch", "").Text, "batched")
	log.await(t, "Ready!")
	wantError(t, callError(t, client, "endless"), "more than 64 MB")
	call(t, client, "echo", "")
}

func TestAnAnswerNestedTooDeeplyFailsAtOnce(t *testing.T) {
	wantError(t, callError(t, connect(t, overStdio("noisy")), "deeper"), "more than 10000 deep")
}

func TestStartFailures(t *testing.T) {
	dir := t.TempDir()
	text := filepath.Join(dir, "notes.txt")
	if err := os.WriteFile(text, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	broken, mute := overStdio("broken"), overStdio("mute")
	broken.Env["API_KEY"] = "hunter2"
	mute.StartTimeout = 200 * time.Millisecond

	wantError(t, connectError(t, mcp.Server{Name: "ghost", Command: "no-such-program"}), `"ghost"`, "no-such-program", "install it")
	wantError(t, connectError(t, mcp.Server{Command: "no-such-program --stdio"}), "move the rest to the arguments")
	wantError(t, connectError(t, mcp.Server{Command: text}), "notes.txt", "a program that you may run")
	wantError(t, connectError(t, mcp.Server{Command: mute.Command, Dir: filepath.Join(dir, "gone")}), "working folder", "gone")
	wantError(t, connectError(t, broken), "exit status 3", "fatal: bad key", "in a terminal", "!hunter2", "!started")

	err := connectError(t, mute)
	wantError(t, err, "not ready after 200ms", "raise its start timeout")
	wantEqual(t, errors.Is(err, context.DeadlineExceeded), true)
}

func TestConnectingCanBeCancelled(t *testing.T) {
	server, log := logged(overStdio("mute"))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := mcp.Connect(ctx, server)
		done <- err
	}()
	log.await(t, "got server/discover")
	cancel()
	wantEqual(t, errors.Is(receive(t, done), context.Canceled), true)
	wantEqual(t, log.count("started"), 1)
}

func TestEnvironment(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("ANTHROPIC_API_KEY", "ours")
	server := overStdio("plain")
	server.Dir = "~"
	server.Env["PATH"], server.Command = filepath.Split(server.Command)
	server.Env["TOKEN"] = "theirs"
	wantText(t, call(t, connect(t, server), "environment", "").Text, "TOKEN=theirs", "HOME="+home, "dir="+home, "!ANTHROPIC")
}

func TestServerRequestsAreAnswered(t *testing.T) {
	client := connect(t, overStdio("plain"))
	wantEqual(t, call(t, client, "capabilities", "").Text, "{}")
	for request, want := range map[string]string{
		`{"method":"ping"}`:       "{}",
		`{"method":"roots/list"}`: `"roots":[]`,
		`{"method":"elicitation/create","params":{"message":"Sure?"}}`: `"decline"`,
		`{"method":"sampling/createMessage","params":{"messages":[]}}`: `"code"`,
		`{"method":"never/heard"}`:                                     "-32601",
	} {
		wantText(t, call(t, client, "ask", request).Text, want)
	}
}

func TestDeathDuringACall(t *testing.T) {
	server, log := logged(overStdio("plain"))
	changed := make(chan struct{}, 1)
	server.OnToolsChanged = func() { changed <- struct{}{} }
	client := connect(t, server)
	first := call(t, client, "pid", "").Text

	bystander := callAside(t.Context(), client, "stall")
	log.await(t, "stall")
	wantError(t, callError(t, client, "die"), "outcome is unknown", "exit status 9", "out of memory")
	wantError(t, receive(t, bystander), "outcome is unknown")

	var calls []<-chan error
	for range 5 {
		calls = append(calls, callAside(t.Context(), client, "echo"))
	}
	for _, done := range calls {
		wantEqual(t, receive(t, done), nil)
	}
	wantEqual(t, call(t, client, "pid", "").Text == first, false)
	receive(t, changed)
	client.Close()
	wantEqual(t, [3]int{log.count("started"), log.count("die"), log.count("stall")}, [3]int{2, 1, 1})
}

func TestAnAnswerJustBeforeExitArrives(t *testing.T) {
	wantEqual(t, call(t, connect(t, overStdio("plain")), "last words", "").Text, "farewell")
}

func TestGivingUpCancelsTheCall(t *testing.T) {
	server, log := logged(overStdio("plain"))
	client := connect(t, server)
	ctx, cancel := context.WithCancel(t.Context())
	done := callAside(ctx, client, "stall")
	log.await(t, "stall")
	cancel()

	err := receive(t, done)
	wantError(t, err, "outcome is unknown")
	wantEqual(t, errors.Is(err, context.Canceled), true)
	log.await(t, "notifications/cancelled")
	call(t, client, "echo", "")
	wantEqual(t, log.count("started"), 1)
}

func TestAHungServerIsReplaced(t *testing.T) {
	t.Parallel()
	server, log := logged(overStdio("plain"))
	server.StartTimeout = 6 * time.Second
	client := connect(t, server)
	hung := callAside(t.Context(), client, "hang")
	log.await(t, "hang")

	// This is more than a pipe holds, so not even the sending ends.
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	_, err := client.Call(ctx, "echo", []byte(`{"text":"`+strings.Repeat("x", 200<<10)+`"}`))
	wantEqual(t, errors.Is(err, context.DeadlineExceeded), true)

	wantError(t, receive(t, hung), "answered nothing for 6s")
	call(t, client, "echo", "")
}
