package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// A lab is the model, and a scratch folder for the programs' homes.
type lab struct {
	dir   string
	model *model
	self  string // this program, which is also the MCP server
}

// A job is one run of a program.
type job struct {
	script
	home    string // made on first use
	session string
	mcp     bool // the MCP server is connected
	window  int  // tokens; 0 for the model's own
}

// A sample is what one process took, from its start to its exit.
type sample struct {
	wall, cpu time.Duration
	peak      int64 // bytes resident
	requests  [][]byte
}

// run times a job, and checks that all of it was done.
func (l *lab) run(ctx context.Context, p program, j job) (s sample, _ error) {
	j.home, j.session = filepath.Join(l.dir, j.home), cmp.Or(j.session, "only")
	if _, err := os.Stat(j.home); os.IsNotExist(err) {
		if err := furnish(p, j); err != nil {
			return s, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	args := p.command(j)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	var out bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = workspace(j), l.environment(j), &out, &out

	l.model.follow(j.script)
	start := time.Now()
	err := cmd.Run()
	s.wall = time.Since(start)
	if err == nil {
		s.requests, err = l.model.finish()
	}
	if err == nil && !strings.Contains(out.String(), answer) {
		err = fmt.Errorf("it did not print %q", answer)
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w\n%s", p.name, err, &out)
	}
	s.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		if s.peak = usage.Maxrss; runtime.GOOS != "darwin" {
			s.peak *= 1024
		}
	}
	return s, nil
}

func workspace(j job) string { return filepath.Join(j.home, "work") }

func furnish(p program, j job) error {
	files := p.files(j)
	for n := range notes {
		files[filepath.Join("work", noteFile(n))] = noteText(n)
	}
	for name, text := range files {
		path := filepath.Join(j.home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// environment has none of the user's keys or settings, which is what keeps tracing and telemetry off.
func (l *lab) environment(j job) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + j.home, "LANG=C.UTF-8",
		"OPENAI_BASE_URL=" + l.model.URL + "/v1", "OPENAI_API_KEY=key-for-the-benchmark",
		"http_proxy=" + l.model.URL, "https_proxy=" + l.model.URL, "no_proxy=127.0.0.1",
	}
}
