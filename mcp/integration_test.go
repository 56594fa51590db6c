//go:build integration

package mcp_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/process"
	"github.com/steward/steward/mcp"
)

func installed(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Fatalf("%v; run .ci/install, and then: . .ci/env", err)
	}
	return path
}

func freePort(t *testing.T) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// loopbackOnly is loaded into the reference server, which would otherwise
// listen on every interface and has no option against it.
const loopbackOnly = `
const { Server } = require("node:net"), listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) { return listen.call(this, Number(port), "127.0.0.1", ...rest); };
`

// serveEverything runs the reference server on HTTP until stop is called.
func serveEverything(t *testing.T, mode string, port int) (stop func()) {
	t.Helper()
	preload := filepath.Join(t.TempDir(), "loopback.cjs")
	if err := os.WriteFile(preload, []byte(loopbackOnly), 0o600); err != nil {
		t.Fatal(err)
	}
	log := newRecorder()
	cmd := exec.Command(installed(t, "mcp-server-everything"), mode)
	cmd.Env = append(process.Environ(), fmt.Sprint("PORT=", port), fmt.Sprintf("NODE_OPTIONS=--require %q", preload))
	cmd.Stderr = log
	group, err := process.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	stop = func() { group.Stop(time.Second) }
	t.Cleanup(stop)
	log.await(t, fmt.Sprint("port ", port))
	return stop
}

func toolNamed(t *testing.T, all []steward.Tool, name string) steward.Tool {
	t.Helper()
	i := slices.IndexFunc(all, func(tool steward.Tool) bool { return tool.Name == name })
	if i < 0 {
		t.Fatalf("no %s among %s", name, names(all))
	}
	return all[i]
}

func TestRealEverything(t *testing.T) {
	t.Run("stdio", func(t *testing.T) {
		exerciseEverything(t, connect(t, mcp.Server{Name: "all", Command: installed(t, "mcp-server-everything")}))
	})
	for mode, path := range map[string]string{"streamableHttp": "/mcp", "sse": "/sse"} {
		t.Run(mode, func(t *testing.T) {
			port := freePort(t)
			stop := serveEverything(t, mode, port)
			client := connect(t, mcp.Server{Name: "all", URL: fmt.Sprintf("http://127.0.0.1:%d%s", port, path)})
			exerciseEverything(t, client)

			stop()
			serveEverything(t, mode, port)
			wantText(t, call(t, client, "echo", `{"message":"back"}`).Text, "back")
		})
	}
}

func exerciseEverything(t *testing.T, client *mcp.Client) {
	ctx := t.Context()
	wantText(t, client.Instructions(), "Everything")
	all := tools(t, client)
	wantText(t, names(all), "!sampling", "!elicitation", "!roots") // offered only to clients that claim them
	result, err := toolNamed(t, all, "all__get-sum").Run(ctx, []byte(`{"a":3,"b":5}`))
	wantEqual(t, err, nil)
	wantText(t, result.Text, "8")
	wantEqual(t, call(t, client, "get-sum", `{"a":"three"}`).IsError, true)
	wantText(t, call(t, client, "get-structured-content", `{"location":"Chicago"}`).Text, "temperature")
	wantText(t, call(t, client, "get-resource-links", `{"count":2}`).Text, "[a link to the resource demo://")
	wantText(t, call(t, client, "get-resource-reference", "").Text, "[the resource demo://")
	if images := call(t, client, "get-tiny-image", "").Images; len(images) != 1 || images[0].MediaType != "image/png" {
		t.Errorf("got the images %v, want one PNG", images)
	}

	brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	_, err = client.Call(brief, "trigger-long-running-operation", []byte(`{"duration":30}`))
	wantError(t, err, "outcome is unknown")

	prompts, err := client.Prompts(ctx)
	wantText(t, fmt.Sprint(prompts, err), "args-prompt", "city")
	for _, name := range []string{"simple-prompt", "args-prompt"} {
		if messages, err := client.Prompt(ctx, name, map[string]string{"city": "Oslo"}); err != nil || messages[0].Text() == "" {
			t.Errorf("%s: got %v, %v", name, messages, err)
		}
	}

	resources, err := client.Resources(ctx)
	if err != nil || len(resources) < 2 || resources[0].Template || !resources[len(resources)-1].Template {
		t.Fatalf("got %v, %v; want resources and then templates", resources, err)
	}
	for uri, want := range map[string]string{resources[0].URI: "#", "demo://resource/dynamic/blob/1": "Resource 1"} {
		result, err := client.ReadResource(ctx, uri)
		wantEqual(t, err, nil)
		wantText(t, result.Text, want)
	}
}

func TestRealFilesystem(t *testing.T) {
	dir := t.TempDir()
	client := connect(t, mcp.Server{Name: "fs", Command: installed(t, "mcp-server-filesystem"), Args: []string{dir}})
	all := tools(t, client)
	wantEqual(t, toolNamed(t, all, "fs__read_text_file").Effect, steward.EffectRead)
	wantEqual(t, toolNamed(t, all, "fs__write_file").Effect, steward.EffectOther)

	path := filepath.Join(dir, "note.txt")
	call(t, client, "write_file", fmt.Sprintf(`{"path":%q,"content":"héllo"}`, path))
	wantEqual(t, call(t, client, "read_text_file", fmt.Sprintf(`{"path":%q}`, path)).Text, "héllo")
	wantEqual(t, call(t, client, "read_text_file", fmt.Sprintf(`{"path":%q}`, path+".gone")).IsError, true)
	if prompts, err := client.Prompts(t.Context()); len(prompts) > 0 || err != nil {
		t.Errorf("got %v, %v; want no prompts", prompts, err)
	}

	misled := mcp.Server{Command: installed(t, "mcp-server-filesystem"), Args: []string{filepath.Join(dir, "gone")}}
	wantError(t, connectError(t, misled), "exit status 1", "gone")
}

func TestRealTime(t *testing.T) {
	client := connect(t, mcp.Server{Name: "time", Command: installed(t, "mcp-server-time")})
	toolNamed(t, tools(t, client), "time__get_current_time")
	wantText(t, call(t, client, "convert_time", `{"source_timezone":"UTC","time":"12:00","target_timezone":"Asia/Tokyo"}`).Text, "21:00")
}

func TestRealQuestion(t *testing.T) {
	client := connect(t, mcp.Server{
		Command: installed(t, "mcp-server-everything"),
		Elicit: func(_ context.Context, q mcp.Question) (mcp.Reply, error) {
			return q.Accept(map[string]string{q.Fields[0].Name: "Ann Lee"})
		},
	})
	wantText(t, call(t, client, "trigger-elicitation-request", "").Text, `"accept"`, "Ann Lee")
}
