// Evals asks a model everyday requests with Steward's own prompt and tools, and
// judges the tools that it chooses. No tool is run. See docs/evals.md.
//
//	go run ./evals [-model MODEL] [-record DIR] [-run REGEXP]
//	go run ./evals -replay DIR [-run REGEXP]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/terminal"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

type options struct {
	model, record, replay, cases string
	only                         regexp.Regexp
}

// run returns 0 if every case passes, 1 if some do not, and 2 if the suite could not be run.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var o options
	flags := flag.NewFlagSet("evals", flag.ContinueOnError)
	flags.SetOutput(stderr)
	folder := func(into *string) func(string) error {
		return func(path string) (err error) { *into, err = userfile.Abs(path); return err }
	}
	flags.StringVar(&o.model, "model", "", "the `model`, as in STEWARD_MODEL")
	flags.Func("record", "write a cassette for each case to this `folder`", folder(&o.record))
	flags.Func("replay", "judge the cassettes in this `folder`, with no model", folder(&o.replay))
	flags.Func("cases", "use the cases in this `file` instead", folder(&o.cases))
	flags.TextVar(&o.only, "run", regexp.MustCompile(""), "take only the cases whose names match this `regexp`")
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}
	if flags.NArg() > 0 || o.replay != "" && o.record+o.model != "" {
		fmt.Fprintln(stderr, "evals: it takes only flags, and -replay goes with neither -record nor -model")
		return 2
	}
	switch passed, err := evaluate(ctx, o, stdout); {
	case err != nil:
		fmt.Fprintln(stderr, "evals:", terminal.Safe(err.Error()))
		return 2
	case !passed:
		return 1
	}
	return 0
}

func evaluate(ctx context.Context, o options, out io.Writer) (allPassed bool, err error) {
	cases, err := loadCases(o.cases)
	if err != nil {
		return false, err
	}
	if cases = slices.DeleteFunc(cases, func(c Case) bool { return !o.only.MatchString(c.Name) }); len(cases) == 0 {
		return false, fmt.Errorf("no case matches %s", &o.only)
	}
	scratch, err := os.MkdirTemp("", "steward-evals-")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(scratch)
	trials, err := stage(ctx, scratch, cases)
	if err != nil {
		return false, err
	}

	try := func(_ context.Context, t trial) (verdict, cassette, error) { return t.replay(o.replay) }
	if o.replay == "" {
		live, err := openLive(scratch, o.model, o.record)
		if err != nil {
			return false, err
		}
		try = live.try
	}
	var s score
	for _, t := range trials {
		v, tape, err := try(ctx, t)
		if err != nil {
			return false, fmt.Errorf("%s: %w", t.Name, err)
		}
		s.add(v, tape)
		fmt.Fprintln(out, strings.TrimSpace(fmt.Sprintf("%-7s %-22s %s", v.status, t.Name, terminal.Line(v.why, 300))))
	}
	fmt.Fprintln(out, terminal.Safe(s.String()))
	return s.count(pass) == len(trials), nil
}
