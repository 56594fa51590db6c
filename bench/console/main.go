// Console measures every page of the web console on a large home.
//
//	go run ./bench/console [-n 100000] FOLDER
//
// It fills FOLDER on first use, and serves it on loopback. No action fires and
// no model is asked. It fails if a page's median is over the limit.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/web"
)

const rounds = 9

var pages = []string{
	"/", "/chat", "/chat?session=long", "/inbox",
	"/runs", "/runs?status=failed", "/runs?kind=workflow", "/runs?session=s1", "/runs?q=nowhere", "/runs?q=nowhere&status=done&kind=ask", "/runs/r1",
	"/actions", "/actions/action-3", "/actions/action-3/edit",
	"/memory", "/memory?page=1000", "/memory?q=deploy+checkout", "/memory?type=lesson_learned&past=1",
	"/memory/fact?id=fact-0", "/memory/graph", "/memory/graph?q=deploy+checkout", "/memory/graph?id=fact-0",
	"/reports", "/reports/notes-1.md", "/reports/runs.csv?page=500", "/reports/runs.jsonl?page=500",
	"/usage", "/usage?days=365",
}

func main() {
	n := flag.Int("n", 100_000, "runs, and memories")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("usage: console [-n N] FOLDER [PAGE...]")
	}
	if flag.NArg() > 1 {
		pages = flag.Args()[1:]
	}
	if *profile != "" {
		file, err := os.Create(*profile)
		if err != nil || pprof.StartCPUProfile(file) != nil {
			log.Fatal("cannot profile: ", err)
		}
	}
	err := run(context.Background(), os.Stdout, flag.Arg(0), *n, 200*time.Millisecond)
	if pprof.StopCPUProfile(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, dir string, n int, limit time.Duration) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		if err := with(ctx, dir, func(a *assistant.Assistant) error { return seed(ctx, a, n) }); err != nil {
			return err
		}
	}
	return with(ctx, dir, func(a *assistant.Assistant) error {
		server, err := web.Listen(ctx, a, web.Address{HostPort: "127.0.0.1:0"})
		if err != nil {
			return err
		}
		ctx, stop := context.WithCancel(ctx)
		served := make(chan error)
		go func() { served <- server.Serve(ctx) }()
		err = measure(ctx, out, server, limit)
		stop()
		return errors.Join(err, <-served)
	})
}

// with opens the home in dir, with none of the user's own settings.
func with(ctx context.Context, dir string, use func(*assistant.Assistant) error) error {
	var errs []error
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "STEWARD_") {
			errs = append(errs, os.Unsetenv(name))
		}
	}
	errs = append(errs, os.Setenv("STEWARD_HOME", dir), os.Setenv("STEWARD_REPORTS_DIR", filepath.Join(dir, "reports")), os.Setenv("STEWARD_EMBEDDING_MODEL", "none"))
	h, err := home.Open("")
	if err := errors.Join(append(errs, err)...); err != nil {
		return err
	}
	a, err := assistant.Open(ctx, h, slog.Default())
	if err != nil {
		return err
	}
	return errors.Join(use(a), a.Close())
}

func measure(ctx context.Context, out io.Writer, server *web.Server, limit time.Duration) error {
	var errs []error
	fmt.Fprintln(out, "| Page | First, ms | Median, ms | CPU, ms |\n|---|--:|--:|--:|")
	for _, path := range pages {
		var wall, cpu []time.Duration
		for range 1 + rounds {
			began, used := time.Now(), cpuTime()
			if err := get(ctx, server, path); err != nil {
				errs = append(errs, err)
				break
			}
			wall, cpu = append(wall, time.Since(began)), append(cpu, cpuTime()-used)
		}
		if len(wall) <= rounds {
			continue
		}
		fmt.Fprintf(out, "| `%s` | %.0f | %.0f | %.0f |\n", path, wall[0].Seconds()*1e3, median(wall[1:]).Seconds()*1e3, median(cpu[1:]).Seconds()*1e3)
		if median(wall[1:]) > limit {
			errs = append(errs, fmt.Errorf("%s takes more than %v", path, limit))
		}
	}
	return errors.Join(errs...)
}

func get(ctx context.Context, server *web.Server, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+server.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", path, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// cpuTime is that of the whole process, so it includes the client and the collector.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
